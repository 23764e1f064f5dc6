"""The check in the real daemon: what reaches the players, and what reaches the model."""

import asyncio
import json

import pytest

from tests.support.client import get_prompt_text, has_request_prefix
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.narration import build_roll_call, list_catches
from tests.support.rules import ATTACK, create_campaign, fix_dice, start_fight
from tests.support.seats import invite_player

FALSE_CLAIM = "You take 7 damage and find 20 gold."
DAMAGE_CALL = build_tool_call(
    "rp_state", {"action": "set", "counters": [{"character": "Mira", "name": "HP", "add": -7}]}
)


async def read_page(rpd, path):
    async with rpd.request_raw("GET", path) as response:
        assert response.status == 200
        return await response.text()


async def test_a_false_sentence_is_never_shown_and_the_retry_only_appends(rpd, game, model):
    model.script = [f"The floor gives way. {FALSE_CLAIM} Dust settles.", "The floor gives way. You land unhurt."]
    async with game.open_event_stream() as stream:
        result = await game.say("I step in.")
        await stream.wait_for_event("turn_ended")
    assert result["text"] == "The floor gives way.\n\nYou land unhurt."
    first_request, retry_request = model.requests
    assert has_request_prefix(retry_request, first_request)
    correction = retry_request["messages"][-1]["content"]
    assert "Mira HP 20/20" in correction and "Continue after: The floor gives way." in correction
    outputs = [stream.received, await game.get_story(), await game.get("/recall", q="damage gold floor")]
    outputs += [await read_page(rpd, f"{game.path}/export/{name}") for name in ("story", "chat")]
    assert all("gives way" in json.dumps(output) and "7 damage" not in json.dumps(output) for output in outputs)
    assert await list_catches(game) == [("damage", "retried")]
    assert FALSE_CLAIM in await read_page(rpd, f"/play/{game.id}/inspect")
    assert "Narration check" in await read_page(rpd, "/api/report")


async def test_the_model_may_make_the_missing_call(game, model):
    model.script = ["You take 7 damage.", DAMAGE_CALL, "You take 7 damage. HP: 13/20"]
    assert (await game.say("I step in."))["text"] == "You take 7 damage. HP: 13/20"


async def test_a_claim_before_its_own_call_is_shown_after_the_result_with_no_extra_request(game, model):
    model.script = [["A dart flies. You take 7 damage.", DAMAGE_CALL], "The hall is quiet."]
    assert (await game.say("I step in."))["text"] == "A dart flies.\n\nYou take 7 damage.\n\nThe hall is quiet."
    assert len(model.requests) == 2 and await list_catches(game) == []
    assert get_prompt_text(model.requests[-1]).count("You take 7 damage.") == 1


async def test_two_failures_show_the_public_record_and_a_notice(game, model):
    await game.call_tool("rp_state", action="set", visibility="hidden", counters=[{"name": "silver", "value": 91}])
    player = await invite_player(game, "Ann")
    model.script = [FALSE_CLAIM, "HP: 13/20"]
    result = await game.say("I step in.")
    assert result["status"] == "completed" and len(model.requests) == 2
    assert result["text"] == "(The narration was stopped here. On record: Mira HP 20/20, Mira gold 5.)"
    assert [item["value"] for item in await player.get_tool_results("narration_check")] == [{"stopped": "hit_points"}]
    await game.say("I look around.")
    assert has_request_prefix(model.requests[2], model.requests[1])


async def test_a_sentence_is_released_before_the_response_ends(game, model):
    model.script = [["The door opens. You take 7", pause := StreamPause(), " steps."]]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I knock."})
        assert (await stream.wait_for_event("delta", lambda event: event["text"]))["text"] == "The door opens."
        pause.release.set()
        assert (await stream.wait_for_event("delta", lambda event: event["text"]))["text"] == " You take 7 steps."


async def test_the_start_of_a_slow_sentence_is_withdrawn_if_the_sentence_is_caught(game, model):
    model.script = [pause := StreamPause("The dart stings you", rest=" for 7 damage."), "It misses."]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I knock."})
        await stream.wait_for_event("delta", lambda event: event["text"] == "The dart stings you")
        pause.release.set()
        assert (await stream.wait_for_event("delta"))["kind"] == "restart"
        await stream.wait_for_event("turn_ended")
    assert "7 damage" not in json.dumps(stream.received)


async def test_rolls_by_the_model_and_by_a_player_support_claims(game, model):
    await game.call_tool("rp_random", dice="d1+16")
    model.script = ["You rolled a 17.", build_roll_call(target=30), "Success!", "The lock holds."]
    assert (await game.say("I try."))["text"] == "You rolled a 17."
    assert (await game.say("I try the lock."))["text"] == "The lock holds."
    assert await list_catches(game) == [("outcome", "retried")]


async def test_a_ruleset_fight_is_checked_against_the_engine_facts(rpd, model):
    game = await create_campaign(rpd, "Brann")
    await fix_dice(game)
    await start_fight(game)
    model.script = ["You deal 99 damage to the ogre.", "The ogre falls dead."]
    await game.say("", actions=[ATTACK])
    assert await list_catches(game) == [("damage", "retried"), ("death", "stopped")]


@pytest.mark.parametrize(
    ("reply", "category", "visible_text"),
    [
        ("The rain keeps falling on the road. " * 200, "repetition", "The rain keeps falling on the road. " * 2),
        ('He waits. "I swear to serve the duke," you say.', "speech", "He waits."),
        ("It is dark. Two spiders descend.", "topic", "It is dark."),
        ("天黑了。你受到了七点伤害。", "damage", "天黑了。"),
    ],
)
async def test_each_kind_of_catch_is_retried(game, model, reply, category, visible_text):
    await game.call_tool("table_style", line=["spiders"])
    model.script = [reply, "Dawn comes."]
    assert (await game.say("I wait."))["text"] == f"{visible_text.strip()}\n\nDawn comes."
    assert await list_catches(game) == [(category, "retried")]


async def test_a_runaway_response_is_aborted(game, model):
    model.script = [["Again and again the bell rings out. " * 100, StreamPause()], "Silence."]
    assert (await asyncio.wait_for(game.say("I wait."), 30))["text"].endswith("Silence.")


async def test_no_part_of_a_copy_of_the_previous_reply_is_shown(game, model):
    reply = "The mill wheel turns in the dark water. A heron watches from the weir. Nobody answers."
    model.script = [reply, reply, "The miller opens the door."]
    await game.say("I knock.")
    assert (await game.say("I knock harder."))["text"] == "The miller opens the door."


async def test_a_second_roll_for_one_attempt_is_refused_and_a_second_attack_is_not(game, model):
    attack = build_roll_call(reason="Longsword attack", target=30)
    lock_rolls = [
        build_roll_call(reason="Pick the lock", target=30),
        build_roll_call(reason="pick lock again", target=2),
    ]
    model.script = [*lock_rolls, attack, attack, attack, "Nothing works."]
    await game.say("I try everything.")
    assert [bool(item["error"]) for item in await game.get_tool_results("rp_random")] == [False, True, *[False] * 3]
    assert await list_catches(game) == [("reroll", "refused")]


async def test_a_loop_of_identical_calls_stops_at_the_third(game, model):
    model.script = [DAMAGE_CALL] * 24
    assert (await game.say("I wait."))["status"] == "failed"
    assert [bool(item["error"]) for item in await game.get_tool_results("rp_state")][1:] == [False, False, True, True]
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("rpd_settings", "catches"),
    [({"narration_check": "report"}, [("damage", "reported")]), ({"narration_check": "off"}, [])],
)
async def test_the_setting_leaves_the_reply_unchanged(game, model, catches):
    model.script = [FALSE_CLAIM]
    assert (await game.say("I step in."))["text"] == FALSE_CLAIM
    assert await list_catches(game) == catches


async def play_unrecorded_item(game, model):
    arguments = {
        "action": "set",
        "items": [{"name": "brass key", "to": "Mira"}],
        "counters": [{"name": "luck", "value": 9}],
    }
    model.script = ["You pick up the brass key.", build_tool_call("rp_state", arguments)]
    await game.say("I search.")
    await game.wait_until_idle()
    assert "brass key" in (state := json.dumps(await game.call_tool("rp_state", action="get"))) and "luck" not in state


async def test_a_side_request_records_a_narrated_item_and_undo_removes_it(game, model):
    await play_unrecorded_item(game, model)
    assert has_request_prefix(model.requests[1], model.requests[0])
    (result,) = await game.get_tool_results("narration_check")
    await game.post(f"/edits/{result['id']}/undo")
    assert "brass key" not in json.dumps(await game.call_tool("rp_state", action="get"))
    await game.say("I leave.")
    assert has_request_prefix(model.requests[2], model.requests[0])
    assert "not on record" not in get_prompt_text(model.requests[2])


async def test_regenerating_discards_what_the_side_request_recorded(game, model):
    await play_unrecorded_item(game, model)
    await game.regenerate()
    assert "brass key" not in json.dumps(await game.call_tool("rp_state", action="get"))


async def test_a_model_that_records_its_changes_gets_no_side_request(game, model):
    model.script = [build_tool_call("rp_state", {"action": "set", "location": "Mill"}), "You enter the mill."]
    model.script += ["You step into the mill. If you pick up the key, it will burn."]
    for text in ("I go in.", "I go on."):
        await game.say(text)
        await game.wait_until_idle()
    assert len(model.requests) == 3
