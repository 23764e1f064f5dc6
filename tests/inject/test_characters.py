import pytest

from tests.support.campaign import SMALL_CONTEXT_SETTINGS


async def test_a_card_is_sent_when_named_present_always_or_played(campaign):
    await campaign.set_record("rp_character", name="Mara Venn", aliases="the captain", speech="Clipped")
    for name, flags in {"Odo": {}, "Cat": {"always": True}, "Kira": {"player": True}, "Al": {}}.items():
        await campaign.set_record("rp_character", name=name, speech="Soft", **flags)
    await campaign.set_record("rp_state", present="Odo")
    blocks = await campaign.play_turn("I call the Captain.")
    assert blocks["Character: Mara Venn"] == "Also called: the captain\nSpeech: Clipped"
    assert {block.title: block.reason for block in (await campaign.inspect_last_step()).blocks} == {
        "Scene": "the state of play",
        "Character: Mara Venn": '"the captain" is named in the input',
        "Character: Cat": "marked always",
        "Character: Kira": "a player's character",
        "Character: Odo": "present in the scene",
    }
    assert await campaign.play_turn("Mara Venn, then.") == {}


async def test_a_chinese_name_in_the_narration_injects_the_card(campaign, model):
    await campaign.set_record("rp_character", name="林掌柜", personality="精明")
    model.script = ["只见林掌柜走了出来。"]
    await campaign.game.say("我走进客栈")
    assert await campaign.play_turn() == {"Character: 林掌柜": "Personality: 精明"}


async def test_a_card_in_context_is_updated_after_the_character_leaves_the_scene(campaign):
    await campaign.set_record("rp_character", name="Odo", speech="Soft")
    for message in ("Odo?", "We wait.", "We wait."):
        await campaign.play_turn(message)
    await campaign.set_record("rp_character", name="Odo", speech="Loud")
    assert await campaign.play_turn() == {"Character: Odo": "Speech: Loud"}
    await campaign.game.call_tool("rp_character", action="remove", name="Odo")
    assert "No longer applies" in (await campaign.play_turn())["Character: Odo"]


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_a_large_card_is_truncated_and_not_resent_when_the_budget_is_shared(campaign):
    await campaign.set_record("rp_character", name="Odo", description="salt " * 20_000, speech="Soft", always=True)
    await campaign.set_record("rp_character", name="Mara", description="tar " * 300)
    card = (await campaign.play_turn())["Character: Odo"]
    assert card.startswith("Speech: Soft") and card.endswith("(clipped; rp_character get reads the rest)")
    assert "clipped from" in (await campaign.inspect_last_step()).blocks[0].reason
    assert list(await campaign.play_turn("Mara!")) == ["Character: Mara"]
