"""State and map changes of a whispered turn are visible to that player alone until they are revealed."""

import json
import re

import pytest

from rpd.loop import replay
from tests.support.bundles import download_export, restore_bundle
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player, set_rules

THEFT = {
    "items": [{"name": "stolen purse", "to": "Kira"}],
    "counters": [{"name": "Gold", "character": "Kira", "add": 50}],
}
TUNNEL = {"links": [{"from": "Gate", "to": "Tunnel"}], "move": "Tunnel"}


@pytest.fixture
async def ana(game):
    gold = {"name": "Gold", "value": 10, "min": 0}
    await game.call_tool("rp_state", action="set", party=[{"character": "Kira", "counters": [gold]}])
    return await invite_player(game, "Ana")


@pytest.fixture
async def ben(game, ana):
    return await invite_player(game, "Ben")


async def play_turn(player, model, arguments, *, tool="rp_state", whisper=False):
    action = {"action": "set"} if tool == "rp_state" else {}
    model.script = [build_tool_call(tool, action | arguments), "Done."]
    await player.say("I act.", whisper=whisper)


async def get_sheet(viewer):
    """Returns Kira's gold and the names of her items."""
    (row,) = (await viewer.call_tool("rp_state", action="get"))["party"]
    return row["counters"][0]["value"], [item["name"] for item in row["inventory"]]


async def get_panel(viewer, section):
    async with viewer.rpd.request_raw("GET", f"/play/{viewer.id}/panel/{section}") as response:
        assert response.status == 200
        return await response.text()


async def get_last_changes(viewer):
    results = [item for item in await viewer.get_story() if item.get("tool") == "rp_state"]
    return [(change["name"], change["old"], change["new"]) for change in results[-1]["value"]["changed"]]


async def get_private_ids(game):
    return re.findall(r'"reveal": \["(.*?)"\]', await get_panel(game, "seats"))


async def test_whispered_state_is_visible_to_its_player_and_the_host(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    assert await get_sheet(ana) == await get_sheet(game) == (60, ["stolen purse"])
    assert await get_sheet(ben) == (10, [])
    assert "stolen purse" in await get_panel(ana, "party")
    assert "purse" not in await get_panel(ben, "party") + await get_panel(ben, "seats")


async def test_a_host_who_hides_spoilers_sees_the_public_values(game, ana, model):
    await game.call_tool("map", **CASTLE_MAP)
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ana, model, TUNNEL, tool="map", whisper=True)
    await set_rules(game, hide_spoilers=True)
    assert await get_sheet(game) == (10, [])
    assert "purse" not in await get_panel(game, "party") + await get_panel(game, "seats")
    assert "Tunnel" not in await get_panel(game, "map") + json.dumps(await game.call_tool("map"))
    result = await game.call_tool("rp_state", action="set", counters=[{"name": "Gold", "character": "Kira", "add": 1}])
    assert [(change["old"], change["new"]) for change in result["changed"]] == [(10, 11)]


async def test_a_public_change_shows_others_only_its_own_difference(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    async with ben.open_event_stream() as events:
        await play_turn(ben, model, {"counters": [{"name": "Gold", "character": "Kira", "add": -5}]})
        streamed = await events.wait_for_event("turn_ended")
    assert "changed_by_audience" not in json.dumps(streamed)
    assert await get_last_changes(ben) == [("Gold", 10, 5)]
    assert await get_last_changes(ana) == [("Gold", 60, 55)]
    await play_turn(ben, model, {"items": [{"name": "stolen purse", "from": "Kira"}]})
    assert "purse" not in json.dumps(await ben.get_story())
    assert (await get_sheet(ben), await get_sheet(ana)) == ((5, []), (55, []))


async def test_a_second_whisper_does_not_disclose_the_first(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ben, model, {"counters": [{"name": "Gold", "character": "Kira", "add": -2}]}, whisper=True)
    assert await get_last_changes(ben) == [("Gold", 10, 8)]
    assert [(await get_sheet(viewer))[0] for viewer in (ana, ben, game)] == [60, 8, 58]


async def test_a_creature_hidden_in_a_whisper_hides_its_later_public_facts(ana, ben, model):
    await play_turn(ana, model, {"present": ["Assassin (hidden)"]}, whisper=True)
    await play_turn(ben, model, {"counters": [{"name": "HP", "character": "Assassin", "value": 9}]})
    assert "Assassin" not in json.dumps([await ben.call_tool("rp_state", action="get"), await ben.get_story()])


async def test_the_dm_receives_each_facts_audience_and_can_reveal_one(ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ben, model, {"action": "get"})
    gold_line = "Gold: known only to Ana. Actual: Gold 60. Others see: Gold 10"
    assert gold_line in get_prompt_text(model.requests[-2])
    state_text = model.requests[-1]["messages"][-1]["content"]
    assert gold_line in state_text
    await play_turn(ben, model, {"reveal": re.findall(r"^(.*purse) \|", state_text, re.MULTILINE)})
    assert await get_sheet(ben) == (10, ["stolen purse"])
    assert await get_last_changes(ben) == [("stolen purse", None, 1)]


async def test_a_reveal_in_a_whisper_reaches_only_that_player(game, ana, ben, model):
    cleo = await invite_player(game, "Cleo")
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ben, model, {"reveal": await get_private_ids(game)}, whisper=True)
    assert (await get_sheet(ben), await get_sheet(cleo)) == ((60, ["stolen purse"]), (10, []))


async def test_an_unknown_id_is_rejected_and_players_cannot_reveal(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    record_ids = await get_private_ids(game)
    error = await expect_api_error(game.call_tool("rp_state", action="set", reveal=[*record_ids, "purse"]))
    assert error.code == "private_fact_not_found"
    assert (await expect_api_error(ben.call_tool("rp_state", action="set", reveal=record_ids))).code == "host_only"
    assert await get_sheet(ben) == (10, [])


async def test_private_facts_follow_rewind_fork_and_checkpoints(game, ana, ben, model, monkeypatch):
    monkeypatch.setattr(replay, "EVENTS_PER_CHECKPOINT", 2)
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ben, model, {"reveal": await get_private_ids(game)})
    assert await get_sheet(ben) == (60, ["stolen purse"])
    assert await get_sheet(await invite_player(await game.fork(1), "Cleo")) == (10, [])
    await game.rewind(1)
    await game.rpd.restart()
    assert (await get_sheet(ben), await get_sheet(ana)) == ((10, []), (60, ["stolen purse"]))
    await game.rewind(0)
    assert await get_sheet(ana) == (10, [])


async def test_a_whispered_place_is_private_until_the_party_enters_it(game, ana, ben, model):
    await game.call_tool("map", **CASTLE_MAP)
    public_map = await get_panel(ben, "map")
    await play_turn(ana, model, TUNNEL, tool="map", whisper=True)
    assert "Tunnel" in await get_panel(ana, "map")
    assert await get_panel(ben, "map") == public_map
    assert (await ben.call_tool("rp_state", action="get"))["location"] == "Gate"
    await play_turn(ben, model, {"move": "Hall"}, tool="map")
    assert (await ben.call_tool("rp_state", action="get"))["location"] == "Hall"
    assert "Tunnel" not in await get_panel(ben, "map")
    for place in ("Gate", "Tunnel", "Gate"):
        await play_turn(ben, model, {"move": place}, tool="map")
    assert await get_panel(ben, "map") == await get_panel(ana, "map")


async def test_a_whispered_rename_is_private(game, ana, ben, model):
    await game.call_tool("rp_character", action="set", name="Kira")
    await play_turn(
        ana,
        model,
        {"action": "set", "name": "Kira", "new_name": "Duchess"},
        tool="rp_character",
        whisper=True,
    )
    await play_turn(ben, model, {"counters": [{"name": "Gold", "character": "Duchess", "add": 1}]})
    assert "Duchess" in await get_panel(ana, "party")
    assert await get_sheet(ben) == (11, [])
    assert "Duchess" not in await get_panel(ben, "party") + json.dumps(await ben.get_story())


async def test_a_public_condition_does_not_disclose_a_whispered_one(game, ana, ben, model):
    await play_turn(ana, model, {"party": [{"character": "Kira", "conditions": "poisoned"}]}, whisper=True)
    await play_turn(ben, model, {"party": [{"character": "Kira", "conditions": "poisoned, prone"}]})
    assert await get_last_changes(ben) == [("", None, "prone")]
    assert (await ben.call_tool("rp_state", action="get"))["party"][0]["conditions"] == "prone"
    assert (await ana.call_tool("rp_state", action="get"))["party"][0]["conditions"] == "poisoned, prone"


async def test_a_creature_unhidden_in_a_whisper_stays_hidden_from_others(game, ana, ben, model):
    hit_points = {"name": "HP", "character": "Assassin"}
    await game.call_tool("rp_state", action="set", present=["Assassin (hidden)"], counters=[hit_points | {"value": 9}])
    await play_turn(ana, model, {"present": ["Assassin (public)"]}, whisper=True)
    await play_turn(ben, model, {"counters": [hit_points | {"add": -1}], "items": [{"name": "vial", "to": "Assassin"}]})
    assert "Assassin" in await get_panel(ana, "party")
    assert "Assassin" not in json.dumps([await ben.call_tool("rp_state", action="get"), await ben.get_story()])


async def undo_latest_edit(game):
    await game.post(f"/edits/{(await game.get('/edits'))['edits'][0]['id']}/undo")


async def dump_visible_data(viewer):
    """Returns the state and the story that `viewer` receives, as JSON."""
    return json.dumps([await viewer.call_tool("rp_state", action="get"), await viewer.get_story()], ensure_ascii=False)


@pytest.mark.parametrize(
    ("whispered", "edit"),
    [
        (
            {"party": [{"character": "Kira", "goal": "Keep the purse"}]},
            {"party": [{"character": "Kira", "goal": "Rest"}]},
        ),
        (THEFT, {"items": [{"name": "stolen purse", "from": "Kira"}]}),
        (THEFT, {"counters": [{"name": "Gold", "character": "Kira", "add": -60}]}),
    ],
)
async def test_undo_restores_the_private_versions(rpd, game, ana, ben, model, whispered, edit):
    async def get_states(*viewers):
        return [(await viewer.call_tool("rp_state", action="get"))["party"] for viewer in viewers]

    await play_turn(ana, model, whispered, whisper=True)
    expected = await get_states(ana, ben)
    await ben.say("I wait.")
    await game.call_tool("rp_state", action="set", **edit)
    await undo_latest_edit(game)
    assert await get_states(ana, ben) == expected
    await game.regenerate()
    await rpd.restart()
    assert await get_states(ana, ben) == expected
    restored = await restore_bundle(rpd, await download_export(game))
    assert await get_states(await invite_player(restored, "Cleo")) == expected[1:]


async def test_a_carried_undo_does_not_publish_what_the_discarded_turn_revealed(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    await play_turn(ben, model, {"reveal": await get_private_ids(game)})
    await game.call_tool("rp_state", action="set", items=[{"name": "stolen purse", "from": "Kira"}])
    await undo_latest_edit(game)
    await game.regenerate()
    assert (await get_sheet(ben), await get_sheet(ana)) == ((10, []), (60, ["stolen purse"]))


async def test_regenerate_drops_the_reveal_of_a_discarded_fact(game, ana, ben, model):
    await play_turn(ana, model, THEFT, whisper=True)
    await game.call_tool("rp_state", action="set", reveal=await get_private_ids(game))
    await game.regenerate()
    assert "purse" not in await dump_visible_data(ben) + get_prompt_text(model.requests[-1])


async def test_a_carried_item_is_hidden_with_its_owner(game, ana, ben, model):
    await game.call_tool("rp_state", action="set", present=["Assassin (hidden)"])
    await play_turn(ana, model, {"present": ["Assassin (public)"]})
    await game.call_tool("rp_state", action="set", items=[{"name": "poison", "to": "Assassin"}])
    await game.regenerate()
    assert not re.search("poison|Assassin", await dump_visible_data(ben))
    await play_turn(ana, model, {"present": ["Mara"]})
    assert not re.search("poison|Assassin", await dump_visible_data(ben))
    assert "poison" in json.dumps(await game.call_tool("rp_state", action="get"))


async def test_a_public_entry_does_not_disclose_a_whispered_chinese_list(ana, ben, model):
    await play_turn(ana, model, {"party": [{"character": "Kira", "abilities": "剑术、暗杀"}]}, whisper=True)
    await play_turn(ben, model, {"party": [{"character": "Kira", "abilities": "剑术、暗杀、游泳"}]})
    assert re.findall("剑术|暗杀|游泳", await dump_visible_data(ben)) == ["游泳", "游泳"]


async def test_a_public_condition_can_be_removed_while_a_whispered_one_remains(ana, ben, model):
    await play_turn(ana, model, {"party": [{"character": "Kira", "add_conditions": ["poisoned"]}]}, whisper=True)
    for field in ("add_conditions", "remove_conditions"):
        await play_turn(ben, model, {"party": [{"character": "Kira", field: ["prone"]}]})
    states = [await viewer.call_tool("rp_state", action="get") for viewer in (ana, ben)]
    assert [state["party"][0]["conditions"] for state in states] == ["poisoned", ""]
