import pytest

from tests.support.bundles import download_export
from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call
from tests.support.rules import create_campaign, seat_player, start_fight, verify_bundle


@pytest.fixture
async def table(rpd):
    game = await create_campaign(rpd, "Brann", "Mira")
    return game, await seat_player(game, "Ana", "Brann"), await seat_player(game, "Ben", "Mira")


async def wait_for_check(stream, dice):
    event = await stream.wait_for_event("table", lambda event: event["check"] and event["check"]["dice"] == dice)
    return event["check"]


async def test_rp_random_resolves_sheet_references(rpd, model, tmp_path):
    """Stealth is Dexterity +2, and +2 from Remarkable Athlete."""
    game = await create_campaign(rpd, "Brann")
    modifiers = {"d20+STR": 3, "d20 + INT": -1, "d20-INT": 1, "athletics": 7, "Animal Handling": 1, "d20+stealth": 4}
    for dice, modifier in modifiers.items():
        roll = await game.call_tool("rp_random", dice=dice)
        assert roll["total"] - roll["groups"][0]["total"] == modifier, dice
    assert (await expect_api_error(game.call_tool("rp_random", dice="d20+LUCK"))).status == 400
    await start_fight(game)
    model.script = [build_tool_call("rp_random", {"dice": "d20+STR", "character": "Ogre 1"}), "It heaves."]
    await game.say("I watch.")
    assert "(secret): d20 [" in model.requests[1]["messages"][-1]["content"]
    assert (await verify_bundle(tmp_path, await download_export(game))).exit_code == 0


async def test_a_player_rolls_only_from_their_own_sheet(table):
    _, ana, _ = table
    assert (await ana.call_tool("rp_random", dice="athletics"))["by"] == "Brann (Ana)"
    assert (await expect_api_error(ana.call_tool("rp_random", dice="d20+STR", character="Mira"))).status == 403


async def test_a_friend_gives_advantage_to_a_requested_skill_roll(table, model, tmp_path):
    game, ana, ben = table
    model.script = [build_tool_call("ask_roll", {"player": "Brann", "skill": "Athletics", "target": 15}), "It opens."]
    async with ana.open_event_stream() as stream:
        await ana.send_message("I force the door.")
        path = f"{game.path}/checks/{(await wait_for_check(stream, 'd20+7'))['id']}"
        assert (await expect_api_error(ana.rpd.request_json("PATCH", path, {"advantage": True}))).status == 403
        assert (await expect_api_error(ben.rpd.request_json("PATCH", path, {"target": 1}))).status == 403
        await ben.rpd.request_json("PATCH", path, {"advantage": True})
        await ana.post(f"/checks/{(await wait_for_check(stream, '2d20kh1+7'))['id']}")
        await stream.wait_for_event("turn_ended")
    assert "Athletics: 2d20kh1 [" in model.requests[1]["messages"][-1]["content"]
    assert (await verify_bundle(tmp_path, await download_export(game))).output.endswith("Verified 1 of 1 roll.\n")


async def test_a_requested_roll_needs_no_target(table, model):
    _, ana, _ = table
    model.script = [build_tool_call("ask_roll", {"player": "Brann", "dice": "2d6+STR"}), "Ouch."]
    async with ana.open_event_stream() as stream:
        await ana.send_message("I smash it.")
        await ana.post(f"/checks/{(await wait_for_check(stream, '2d6+3'))['id']}")
        result = await stream.wait_for_event("tool")
    assert "success" not in result["value"]
    assert 5 <= result["value"]["total"] <= 15


async def test_ask_user_offers_its_choices_to_one_player(table, model):
    _, ana, ben = table
    model.script = [build_tool_call("ask_user", {"question": "Which way?", "choices": ["Left"], "player": "Mira"})]
    assert (await ana.say("We go on."))["choices"] == []
    assert [(await player.messages())[-1]["choices"] for player in (ana, ben)] == [[], ["Left"]]
    assert (await ana.get_texts())[-1] == "@Mira (Ben) Which way?"
