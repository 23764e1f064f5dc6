"""The refusal of rerolls and call loops, and the legitimate play that it must allow."""

import pytest

from tests.support.model_server import build_tool_call
from tests.support.narration import build_roll_call, list_catches, list_error_codes
from tests.support.rules import create_campaign
from tests.support.seats import invite_player


def build_check_call(actor, dc):
    action = {"type": "check", "actor": actor, "skill": "Athletics", "dc": dc}
    return build_tool_call("resolve_actions", {"actions": [action]})


async def test_five_rolls_with_a_falling_target_give_one_result(game, model):
    model.script = [build_roll_call(reason="Pick the lock", target=target) for target in (16, 12, 8, 4, 2)]
    await game.say("I pick the lock.")
    assert await list_error_codes(game, "rp_random") == [None, *["denied"] * 4]


async def test_each_party_member_may_roll_the_same_check_once(game, model):
    await game.call_tool("rp_state", action="set", party=[{"character": "Tom"}, {"character": "Ida"}])
    model.script = [build_roll_call(reason="Perception", target=30)] * 4
    await game.say("We all look.")
    assert await list_error_codes(game, "rp_random") == [None, None, None, "denied"]


@pytest.mark.parametrize(("reason", "second_target"), [("Mira picks the lock", 30), ("Pick the lock", 2)])
async def test_a_party_gets_no_reroll_for_a_named_character_or_a_lower_target(game, model, reason, second_target):
    await game.call_tool("rp_state", action="set", party=[{"character": "Tom"}])
    model.script = [build_roll_call(reason=reason, target=target) for target in (30, second_target)]
    await game.say("I pick the lock.")
    assert await list_error_codes(game, "rp_random") == [None, "denied"]


async def test_two_attacks_with_identical_damage_rolls_are_allowed(game, model):
    model.script = [build_roll_call(reason="Axe attack", target=1), build_roll_call(dice="d8", reason="Damage")] * 2
    model.script += [build_roll_call(dice="d8", reason="Damage")]
    await game.say("I attack twice.")
    assert await list_error_codes(game, "rp_random") == [None] * 5


async def test_a_player_may_ask_for_the_last_reply_again(game, model):
    reply = "The mill wheel turns in the dark water. A heron watches from the weir. Nobody answers."
    model.script = [reply, reply]
    await game.say("I knock.")
    assert (await game.say("Sorry, could you say that again?"))["text"] == reply


async def test_ask_roll_refuses_a_second_roll_by_the_same_player(game, model):
    players = {name: await invite_player(game, name) for name in ("Ana", "Ben")}
    check = {"dice": "d20", "reason": "Climb", "target": 30}
    model.script = [build_tool_call("ask_roll", check | {"player": name}) for name in ("Ana", "ana", "Ben")]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "We climb."})
        for name, player in players.items():
            update = await stream.wait_for_event("table", lambda update: (update["check"] or {}).get("name") == name)  # noqa: B023
            await player.post(f"/checks/{update['check']['id']}")

    await game.wait_until_idle()
    assert await list_error_codes(game, "ask_roll") == [None, "denied", None]


async def test_a_failed_ruleset_check_is_not_repeated_but_another_character_may_try(rpd, model):
    game = await create_campaign(rpd, "Brann", "Cora")
    model.script = [build_check_call("Brann", 30), build_check_call("Brann", 2), build_check_call("Cora", 30)]
    await game.say("We lift the gate.")
    assert await list_error_codes(game, "resolve_actions") == [None, "denied", None]
    assert await list_catches(game) == [("reroll", "refused")]


async def test_guards_and_secrecy_apply_to_a_call_through_use_tool(game, model):
    player, arguments = await invite_player(game, "Ana"), {"dice": "d20", "secret": True}
    wrapped_call = build_tool_call("use_tool", {"name": "rp_random", "arguments": arguments})
    model.script = [wrapped_call, build_tool_call("rp_random", arguments), wrapped_call]
    await game.say("I listen.")
    assert await list_error_codes(game, "rp_random") == [None, None, "denied"]
    assert not any((result["value"] or {}).get("total") for result in await player.get_tool_results("rp_random"))
