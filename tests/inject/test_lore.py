import pytest

from tests.support.campaign import SMALL_CONTEXT_SETTINGS, CampaignDriver
from tests.support.client import has_request_prefix


async def add_entry(campaign, title, content="It is old.", **settings):
    await campaign.set_record("rp_lore", title=title, content=content, **settings)


@pytest.mark.parametrize(
    ("key", "message", "should_match"),
    [
        ("mill", "To the Mill!", True),
        ("AI", "We sail to Maine", False),
        ("客栈", "我走进客栈大堂", True),
        ("/drag(on|ons)/gi", "A Dragon lands", True),
        ("{{user}}", "Player waves", True),
    ],
)
async def test_a_key_in_the_first_message_activates_lore_in_that_request(campaign, key, message, should_match):
    await add_entry(campaign, "Entry", keys=[key])
    assert await campaign.play_turn(message) == ({"Entry": "It is old."} if should_match else {})


async def test_changing_active_lore_preserves_the_request_prefix(campaign, model):
    for title in ("Mill", "Ford", "Tower"):
        await add_entry(campaign, title)
    for title in ("Mill", "Ford", "Tower"):
        assert list(await campaign.play_turn(f"To the {title}.")) == [title]
    assert has_request_prefix(model.requests[1], model.requests[0]) and has_request_prefix(
        model.requests[2], model.requests[1]
    )


async def test_narration_activates_lore_and_is_given_as_the_reason(campaign, model):
    await add_entry(campaign, "Mill")
    model.script = ["A mill looms."]
    await campaign.game.say("I look around.")
    assert list(await campaign.play_turn()) == ["Mill"]
    assert (await campaign.inspect_last_step()).blocks[0].reason == 'key "Mill" in a recent message'


async def test_entries_in_context_are_updated_once_even_when_not_activated(campaign):
    for title in ("Mill", "Ford", "Tower", "Well"):
        await add_entry(campaign, title)
    for message in ("Mill, ford, tower and well.", "We wait.", "We wait."):
        await campaign.play_turn(message)
    await add_entry(campaign, "Mill", "It burned.")
    await campaign.game.call_tool("rp_lore", action="remove", title="Ford")
    await campaign.set_record("rp_lore", title="Tower", disabled=True)
    withdrawal_text = "No longer applies. Disregard the copy above."
    assert await campaign.play_turn() == {"Mill": "It burned.", "Ford": withdrawal_text, "Tower": withdrawal_text}
    assert await campaign.play_turn() == {}
    await campaign.set_record("rp_lore", title="Tower", disabled=False)
    assert (await campaign.play_turn("The tower again."))["Tower"] == "It is old."


async def test_a_changed_macro_corrects_the_entries_that_use_it(campaign):
    await add_entry(campaign, "Mill", "{{user}} owns it.")
    await campaign.play_turn("The mill.")
    await campaign.set_record("rp_session", macro_name="user", macro_value="Kira")
    assert await campaign.play_turn() == {"Mill": "Kira owns it."}


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_entries_over_budget_are_reported_to_the_dm_and_the_inspector(campaign):
    await add_entry(campaign, "Mill", "grind " * 400, order=1)
    await add_entry(campaign, "Ford", "wade " * 400, order=2)
    blocks = await campaign.play_turn("The mill by the ford.")
    assert blocks == {"Ford": ("wade " * 400).strip(), "Left out for space": "Mill. Read with rp_lore."}
    [omitted] = (await campaign.inspect_last_step()).cut
    assert omitted.title == "Mill" and "in the input, but past the lore budget" in omitted.reason


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_an_edit_too_long_to_send_marks_the_old_copy_as_out_of_date(campaign):
    await add_entry(campaign, "Mill")
    await campaign.play_turn("The mill.")
    await add_entry(campaign, "Mill", "grind " * 2000)
    assert (await campaign.play_turn())["Mill"] == "Changed since the copy above. Read it with rp_lore."


async def test_probabilistic_activation_is_stable_across_regenerate(campaign, rpd, model):
    for number in range(24):
        await add_entry(campaign, f"Omen {number}", keys=["sky"], prob=50)
    activated = await campaign.play_turn("I watch the sky.")
    await campaign.game.regenerate()
    assert 0 < len(activated) < 24 and model.requests[-1]["messages"] == campaign.request["messages"]
    assert await CampaignDriver(await rpd.new_game(), model).play_turn("I watch the sky.") == {}
