import pytest

from rpd.text import estimate_tokens
from tests.support.campaign import SMALL_CONTEXT_SETTINGS
from tests.support.client import get_prompt_text, has_request_prefix
from tests.support.model_server import build_tool_call

HP = {"name": "HP", "character": "Kira"}


async def test_a_change_of_hit_points_resends_one_row_and_no_lore(campaign):
    await campaign.set_record("rp_lore", title="Mill", content="It burned.")
    party = [{"character": "Kira", "inventory": "rope"}, {"character": "Odo", "status": "Calm"}]
    await campaign.set_record("rp_state", location="Ford", party=party, counters=HP | {"value": 12, "max": 12})
    damage_call = build_tool_call("rp_state", {"action": "set", "counters": [HP | {"add": -5}]})
    assert list(await campaign.play_turn("To the mill.", damage_call)) == ["Scene", "Party: Kira", "Party: Odo", "Mill"]
    before = campaign.model.requests[-1]
    assert before["messages"][-1]["content"] == "Kira HP: 12 → 7/12"
    assert await campaign.play_turn("Into the mill.") == {"Party: Kira": "HP 7/12\ninventory: rope"}
    assert has_request_prefix(campaign.request, before)
    assert await campaign.play_turn() == {}


async def test_the_dm_is_told_what_is_hidden(campaign):
    await campaign.set_record("rp_state", present="Odo, Spy (hidden)", flags={"bell_rung": True})
    assert await campaign.play_turn() == {
        "Scene": "present: Odo, Spy (hidden)",
        "Flags": "bell_rung = true (hidden)",
    }


async def test_a_removed_row_is_withdrawn_once(campaign):
    await campaign.set_record("rp_state", party={"character": "Odo"})
    await campaign.play_turn()
    await campaign.set_record("rp_state", party={"character": "Odo", "remove": True})
    assert "No longer applies" in (await campaign.play_turn())["Party: Odo"]
    assert await campaign.play_turn() == {}


async def test_each_run_of_turns_without_state_changes_gets_one_reminder(campaign):
    update = [build_tool_call("rp_state", {"action": "set", "time": "Dawn"})]
    turns = [await campaign.play_turn("We wait.", *update * (turn == 8)) for turn in range(1, 16)]
    assert [turn for turn, blocks in enumerate(turns, 1) if "Reminder" in blocks] == [6, 14]


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_a_large_state_is_truncated_to_its_budget_with_a_retrieval_hint(campaign):
    await campaign.set_record("rp_state", time="Dusk", clues=[f"Footprint number {index}" for index in range(300)])
    await campaign.set_record("rp_state", party={"character": "Kira", "goal": "Find the bell. " * 25})
    await campaign.set_record(
        "rp_state", counters=[HP | {"character": f"Rat {index}", "value": 1} for index in range(200)]
    )
    blocks = await campaign.play_turn()
    assert blocks["Party: Kira"].count("bell") == 25
    assert blocks["Clues, newest first"].startswith("Footprint number 299")
    assert blocks["Clues, newest first"].endswith("(clipped; rp_state get reads the rest)")
    assert "more. Read with rp_state get." in blocks["Left out for space"]
    assert estimate_tokens(campaign.request["messages"][-1]["content"]) < 900
    assert await campaign.play_turn() == {}


async def test_regenerate_keeps_a_users_item_and_drops_the_dms(campaign):
    await campaign.play_turn(
        "I search.", build_tool_call("rp_state", {"action": "set", "items": {"name": "gem", "to": "Kira"}})
    )
    await campaign.set_record("rp_state", items={"name": "rope", "to": "Kira"})
    await campaign.game.regenerate()
    request = get_prompt_text(campaign.model.requests[-1])
    assert "inventory: rope" in request and "gem" not in request.partition("I search.")[2]


async def test_a_rename_survives_a_rewind_with_the_row_of_that_turn(campaign):
    await campaign.set_record("rp_character", name="Kira", player=True)
    await campaign.set_record("rp_state", counters=HP | {"value": 12})
    await campaign.play_turn()
    await campaign.play_turn("I fall.", build_tool_call("rp_state", {"action": "set", "counters": HP | {"add": -5}}))
    await campaign.set_record("rp_character", name="Kira", new_name="Kira Vale")
    await campaign.game.rewind(1)
    assert (await campaign.play_turn())["Party: Kira Vale"] == "(Replaces [Party: Kira].)\nHP 12"


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_state_cards_lore_and_pins_are_in_every_request_across_compactions(campaign, model):
    await campaign.set_record("rp_lore", title="Mill", content="It burned.")
    await campaign.set_record("rp_character", name="Odo", speech="Stammers")
    await campaign.set_record("rp_state", location="Ford", present="Odo")
    await campaign.play_turn("We swear.", build_tool_call("rp_session", {"action": "set", "pin": "Never by water"}))
    for _ in range(8):
        await campaign.play_turn("We circle the mill. " * 130)
        assert all(text in get_prompt_text(campaign.request) for text in ("It burned.", "Stammers", "location: Ford"))
        await campaign.game.wait_until_idle()
    assert "Summary so far" in get_prompt_text(campaign.request) and "Never by water" in campaign.system_prompt
