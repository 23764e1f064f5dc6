"""The check with the two-phase mode, the lean profile, private turns, branches and chat clients."""

import asyncio
import json

import pytest

from tests.support.chat_client import ChatClient, build_dm_message, client, list_games  # noqa: F401
from tests.support.client import has_request_prefix
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.narration import NO_CALLS, build_decision, serialize_prompt
from tests.support.seats import invite_player
from tests.support.summarizing_server import SummarizingServer

DAMAGE = ("rp_state", {"action": "set", "counters": [{"character": "Mira", "name": "HP", "add": -7}]})
KEY_NARRATION = "You pick up the brass key."
KEY_CALL = build_tool_call("rp_state", {"action": "set", "items": [{"name": "brass key", "to": "Mira"}]})
two_phase_mode = pytest.mark.parametrize("rpd_settings", [{"tool_mode": "two_phase"}])


async def dump_state(game):
    return json.dumps(await game.call_tool("rp_state", action="get"), ensure_ascii=False)


async def get_hit_points(game):
    return next(f["value"] for f in (await game.call_tool("rp_state", action="get"))["facts"] if f.get("name") == "HP")


@two_phase_mode
async def test_a_two_phase_retry_appends_and_does_not_repeat_a_call(game, model):
    model.script = [build_decision(DAMAGE), NO_CALLS, "You take 9 damage.", build_decision(DAMAGE), "It stings."]
    assert (await game.say("I step in."))["text"] == "It stings."
    assert await get_hit_points(game) == 13
    assert serialize_prompt(model.requests[-1]).startswith(serialize_prompt(model.requests[2]))


@two_phase_mode
async def test_a_two_phase_retry_may_make_the_missing_call(game, model):
    model.script = [NO_CALLS, "You take 7 damage.", build_decision(DAMAGE), NO_CALLS, "You take 7 damage."]
    assert (await game.say("I step in."))["text"] == "You take 7 damage."


@two_phase_mode
async def test_a_repeated_decision_is_dropped_although_its_call_was_repaired(game, model):
    decision = build_decision(("rp_state", {"counters": DAMAGE[1]["counters"]}))
    model.script = [decision, decision, "It stings."] * 2
    await game.say("I step in.")
    assert await get_hit_points(game) == 13
    await game.say("I step in again.")
    assert await get_hit_points(game) == 6


@two_phase_mode
async def test_a_two_phase_side_request_is_one_request(game, model):
    model.script = [NO_CALLS, KEY_NARRATION, NO_CALLS]
    await game.say("I search.")
    await game.wait_until_idle()
    assert len(model.requests) == 3


@pytest.mark.parametrize("tool_mode", ["native", "two_phase"])
async def test_retries_fit_a_4096_token_window(rpd, game, tool_mode):
    def reply(body):
        if "response_format" in body:
            return NO_CALLS
        is_retry = "was stopped at" in body["messages"][-1]["content"]
        return "It misses." if is_retry else f"{'Rain falls on stone, ' * 40}and wind. You take 7 damage."

    async with SummarizingServer(*[reply] * 60, context_limit=4096) as server:
        await rpd.restart(base_url=server.url, context_tokens=4096, tool_mode=tool_mode)
        for turn in range(12):
            result = await game.say(f"Move {turn}.")
            assert (result["status"], "7 damage" in result["text"]) == ("completed", False)
            await game.wait_until_idle()
    assert server.rejected == []


async def test_a_stopped_private_turn_reaches_only_its_player_and_omits_foes(game, model):
    foe = {"character": "Ogre", "counters": [{"name": "HP", "value": 59}]}
    await game.call_tool("rp_state", action="set", others=[foe], visibility="hidden")
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    model.script = [build_tool_call(*DAMAGE), "You take 9 damage.", f"{KEY_NARRATION} HP: 2/20", *["HP: 1/20"] * 2]
    async with ben.open_event_stream() as stream:
        await ana.say("I sneak off.", whisper=True)
        await game.wait_until_idle()
        assert (await ben.say("I wait."))[
            "text"
        ] == "(The narration was stopped here. On record: Mira HP 20/20, Mira gold 5.)"
        await stream.wait_for_event("message", lambda event: "On record" in event["text"])
    assert "13/20" in (text := "".join(await ana.get_texts())) and "59" not in text
    assert len(await ben.get_tool_results("narration_check")) == 1
    received = json.dumps([stream.received, await ben.get_story()])
    assert "13/20" not in received and "brass" not in received


async def test_a_side_request_records_only_what_the_public_narration_names(game, model):
    ana = await invite_player(game, "Ana")
    items = [{"name": "brass key", "to": "Mira"}, {"name": "stolen purse", "to": "Mira"}]
    state_call = build_tool_call("rp_state", {"items": items, "scene": "Mira is a spy", "present": ["Assassin"]})
    character_call = build_tool_call("rp_character", {"name": "Assassin", "appearance": "Hooded"})
    model.script = ["A stolen purse, and an assassin.", KEY_NARRATION, [state_call, character_call]]
    await ana.say("What do I see?", whisper=True)
    await game.say("I search.")
    await game.wait_until_idle()
    recorded = json.dumps([await game.get_tool_results("narration_check"), await dump_state(game)])
    assert "brass key" in recorded and not any(secret in recorded for secret in ("purse", "spy", "Assassin"))


@pytest.mark.parametrize("interruption", ["regenerate", "rewind", "next_turn"])
async def test_a_late_side_request_is_discarded(game, model, interruption):
    await game.say("I wait.")
    model.script = [KEY_NARRATION, [pause := StreamPause(), KEY_CALL], "Nothing is there."]
    await game.say("I search.")
    await pause.reached.wait()
    if interruption == "next_turn":
        await game.say("I drop it.")
    else:
        await (game.regenerate() if interruption == "regenerate" else game.rewind(1))
    pause.release.set()
    await game.wait_until_idle()
    assert "brass key" not in await dump_state(game)


@pytest.mark.parametrize("interruption", ["cancel", "regenerate", "rewind"])
async def test_an_interrupted_retry_shows_no_false_number(game, model, interruption):
    await game.say("I wait.")
    model.script = ["A dart flies. You take 7 damage.", pause := StreamPause("It hisses. You take 7 damage")]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I step in."})
        await stream.wait_for_event("delta", lambda event: "hisses" in event["text"])
        await game.post("/cancel")
        await stream.wait_for_event("turn_ended")
    pause.release.set()
    if interruption != "cancel":
        await (game.regenerate() if interruption == "regenerate" else game.rewind(1))
    assert (await game.say("I go on."))["status"] == "completed"
    assert "7 damage" not in json.dumps([stream.received, await game.get_story()])
    assert ("was stopped at" in json.dumps(model.requests[-1])) == (interruption == "cancel")


async def test_a_chat_client_gets_its_greeting_and_no_false_number(rpd, model, client):  # noqa: F811
    greeting = "You roll an 18 and take 7 damage. What now?"
    chat = ChatClient(client, build_dm_message(greeting), stream=True)
    pause = StreamPause("The dice come up", rest=" 18. You roll an 18.")
    model.script = [pause, "You roll a d20... 18 + 3 = 21!", "Dawn comes."]
    reply_task = asyncio.create_task(chat.say("I try."))
    await pause.reached.wait()
    (game,) = await list_games(rpd)
    async with game.open_event_stream() as stream:
        await stream.wait_for_event("delta", lambda event: "come up" in event["text"])
    pause.release.set()
    assert "18" not in await reply_task and "stopped" in await reply_task
    assert await chat.say("I wait.") == "Dawn comes."
    assert len(await list_games(rpd)) == 1 and (await game.get_texts())[0] == greeting
    assert has_request_prefix(model.requests[-1], model.requests[-2])
