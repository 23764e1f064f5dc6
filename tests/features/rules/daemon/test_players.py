import json

import pytest

from tests.support.bundles import download_export
from tests.support.client import expect_api_error
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.rules import (
    ATTACK,
    END_TURN,
    capture_fight,
    create_campaign,
    fix_dice,
    get_hit_points,
    resolve_actions,
    seat_player,
    start_fight,
)

WIZARD = {"class": "wizard", "level": 10, "spells": ["Shield", "Fire Bolt"], "equipment": ["Dagger"]}


@pytest.fixture
async def table(rpd):
    """A fight in which it is the turn of Brann, whom Ana plays. Ben plays Mira."""
    game = await create_campaign(rpd, "Brann", "Mira")
    await fix_dice(game)
    ana, ben = await seat_player(game, "Ana", "Brann"), await seat_player(game, "Ben", "Mira")
    await start_fight(game)
    return game, ana, ben


async def test_a_player_acts_for_their_own_character_on_their_turn(table, model):
    game, ana, ben = table
    assert (await expect_api_error(ben.say("", actions=[END_TURN]))).code == "not_your_turn"
    assert (
        await expect_api_error(ben.say("", actions=[{"type": "check", "skill": "Stealth"}]))
    ).code == "not_your_turn"
    assert (await expect_api_error(ben.say("", actions=[ATTACK]))).code == "not_your_character"
    assert (await expect_api_error(ana.say("", actions=[END_TURN] * 2))).code == "invalid_actions"
    assert (await expect_api_error(ana.call_tool("resolve_actions", actions=[ATTACK]))).code == "host_only"
    assert (await ana.say("", actions=[ATTACK | {"actor": "brann"}, END_TURN]))["status"] == "completed"
    assert len(model.requests) == 1
    assert (await game.call_tool("update_encounter", action="get"))["current"] == "Mira"


async def test_a_player_cannot_send_what_the_dm_decides(table):
    game, ana, _ = table
    before = await capture_fight(game)
    for action in [
        {"type": "Damage", "target": "Ogre 1", "amount": 50},
        {"type": "heal", "target": "Brann", "amount": 50},
        {"type": "add condition", "target": "Ogre 1", "condition": "stunned"},
        {"type": "remove-condition", "target": "Brann", "condition": "prone"},
        ATTACK | {"advantage": True},
        ATTACK | {"cover": "half"},
        ATTACK | {"options": {"modifier": 9}},
        {"type": "check", "skill": "Stealth", "dc": 0},
        {"type": "check", "skill": "Stealth", "ability": "str"},
        {"type": "buy", "item": "Plate Armor", "amount": 0},
    ]:
        assert (await expect_api_error(ana.say("", actions=[action]))).code == "dm_only", action
    for fields in [{"level": 20}, {"equipment": ["Plate Armor"]}, {"gold": 9}, {"overrides": {}}, {"tactic": "manual"}]:
        assert (await expect_api_error(ana.call_tool("update_sheet", character="Brann", **fields))).code == "dm_only"
    assert (await expect_api_error(ana.call_tool("update_sheet", character="Mira"))).code == "not_your_character"
    assert (await expect_api_error(ana.call_tool("update_encounter", action="end"))).code == "host_only"
    assert (await expect_api_error(ana.call_tool("create_sheet", character="Zed"))).code == "host_only"
    assert await capture_fight(game) == before
    sheet = await ana.call_tool("update_sheet", character="Brann", reactions={"*": "auto"})
    assert sheet["reactions"] == {"*": "auto"}


async def test_a_player_equips_only_their_own_items_and_only_on_their_turn(table):
    _, ana, ben = table
    assert (await ana.call_tool("update_sheet", character="Brann", unequip=["Longsword"]))["equipped"] == ["Chain Mail"]
    assert (await expect_api_error(ana.call_tool("update_sheet", character="Brann", equip=["Shield"]))).status == 400
    error = await expect_api_error(ben.call_tool("update_sheet", character="Mira", unequip=["Longsword"]))
    assert error.code == "not_your_turn"
    error = await expect_api_error(ana.call_tool("update_sheet", character="Brann", improvement={"str": 2}))
    assert error.code == "encounter_in_progress"


async def test_queued_actions_are_checked_again_and_only_their_sender_is_told(table, model):
    game, ana, ben = table
    model.script = [pause := StreamPause("The")]
    await game.post("/messages", {"text": "Go on."})
    await pause.reached.wait()
    await ben.send_message("", actions=[END_TURN])
    pause.release.set()
    await game.wait_until_idle()
    assert (await game.call_tool("update_encounter", action="get"))["current"] == "Brann"
    assert "It is the turn of Brann" in json.dumps(await ben.get_story())
    assert "It is the turn" not in json.dumps(await ana.get_story())


async def test_no_interface_shows_a_player_the_numbers_of_a_foe(table, model):
    game, ana, _ = table
    async with ana.open_event_stream() as stream:
        await game.say("", actions=[{"type": "damage", "target": "Ogre 1", "amount": 30}])
        model.script = [build_tool_call("get_sheet", {"character": "Ogre 1"}), "It reels."]
        await ana.say("", actions=[ATTACK, END_TURN])
        await stream.wait_for_event("turn_ended", lambda event: event["turn"] == 2)
    assert await ana.call_tool("get_sheet", character="ogre 2") == {
        "name": "Ogre 2",
        "side": "foes",
        "zone": "melee",
        "health": "unhurt",
        "conditions": [],
    }
    state = await ana.call_tool("rp_state", action="get")
    assert {row["character"]: row["status"] for row in state["others"]}["Ogre 1"] == "bloodied"
    async with ana.rpd.request_raw("GET", f"/play/{game.id}/story") as response:
        page = await response.text()
    views = [stream.received, await ana.get_story(), state, await ana.call_tool("update_encounter", action="get")]
    texts = [*map(json.dumps, views), page, (await download_export(game, "story")).decode()]
    texts.append(json.dumps(await ana.call_tool("lookup_rule", query="Ogre")))
    for secret in ("/59", "AC 11", "dice_sequence"):
        assert secret in json.dumps(await game.get_story())
        assert not [text for text in texts if secret in text]
    assert "Ogre 1 takes 30 damage" in page
    results = [result for item in await ana.get_tool_results("resolve_actions") for result in item["value"]["results"]]
    assert {roll["actor"] for result in results for roll in result["rolls"]} == {"Brann"}


async def test_a_story_card_is_translated(table):
    game, ana, _ = table
    await resolve_actions(game, {"type": "damage", "target": "Ogre 1", "amount": 3})
    async with ana.rpd.request_raw("GET", f"/play/{game.id}/story", headers={"Accept-Language": "zh"}) as response:
        assert "食人魔 1受到 3 点伤害" in (await response.json())["html"]


async def test_a_private_turn_cannot_change_an_encounter(table):
    game, ana, _ = table
    before = await capture_fight(game)
    await ana.say("Quietly.", actions=[ATTACK], whisper=True)
    assert await capture_fight(game) == before
    assert (await ana.get_tool_results("resolve_actions"))[-1]["error"]["code"] == "private_turn"


async def create_ambush(rpd):
    """Return a fight in which eight foes attack a wizard who has Shield ready, once her turn ends."""
    game = await create_campaign(rpd)
    await fix_dice(game)
    await game.call_tool("create_sheet", character="Mira", **WIZARD)
    await game.call_tool(
        "update_encounter", action="start", monsters=[{"name": "Guard", "count": 8}], surprised=["foes"]
    )
    return game


async def wait_for_prompt(stream):
    return (await stream.wait_for_event("waiting", lambda event: event["prompts"]))["prompts"][0]


async def test_a_reaction_prompts_one_player_survives_a_restart_and_replays_the_same_dice(rpd, model):
    game = await create_ambush(rpd)
    ana, ben = await seat_player(game, "Ana", "Mira"), await seat_player(game, "Ben", "Tom")
    before = await capture_fight(game)
    async with ana.open_event_stream() as stream:
        await game.post("/messages", {"actions": [END_TURN] * 2})
        prompt = await wait_for_prompt(stream)
    assert prompt["text"] == "Mira can use Shield."
    assert (await capture_fight(game), model.requests) == (before, [])
    assert (await ben.get("/prompts"))["prompts"] == []
    assert (await expect_api_error(ben.post(f"/prompts/{prompt['id']}", {"accept": True}))).status == 404
    await rpd.restart()
    assert (await ana.get("/prompts"))["prompts"] == [prompt]
    await ana.call_tool("update_sheet", character="Mira", reactions={"Opportunity Attack": "never"})
    await ana.update_seat(away=True)
    await ana.post(f"/prompts/{prompt['id']}", {"accept": True})
    await game.wait_until_idle()
    assert len(model.requests) == 1
    assert model.requests[0]["messages"][-1]["content"].count("Mira uses Shield") == 1
    result = (await ana.get_tool_results("resolve_actions"))[-1]["value"]
    assert set(prompt["context"]) <= {line for entry in result["results"] for line in entry["lines"]}


async def test_a_reaction_is_declined_when_nobody_can_answer(rpd):
    game = await create_ambush(rpd)
    maximum = await get_hit_points(game, "Mira")
    assert (await game.say("", actions=[END_TURN] * 2))["status"] == "completed"
    assert await get_hit_points(game, "Mira") < maximum
    assert "uses Shield" not in json.dumps(await game.get_story())


async def test_a_call_outside_a_turn_takes_its_reactions_as_an_argument(rpd):
    game = await create_ambush(rpd)
    value = await game.call_tool("resolve_actions", actions=[END_TURN] * 2, reactions=[False, True])
    assert json.dumps([result["lines"] for result in value["results"]]).count("Mira uses Shield") == 1
