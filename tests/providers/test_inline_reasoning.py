"""Inline reasoning through the daemon, with a server that does not publish its chat template."""

from pathlib import Path

import pytest

from rpd.loop.model import ModelError
from tests.support.client import get_prompt_text
from tests.support.imports import import_file, list_note_codes
from tests.support.model_server import FinishReason, ReasoningPart, StreamAbort, StreamPause, build_tool_call
from tests.support.providers import INITIAL_REQUEST
from tests.support.seats import invite_player

SECRET = "SECRET: the ferryman is the murderer, and the players must not find out before the crossing."
IMPLICIT_REPLY = f"{SECRET}\n</think>\n\nWe cross."


@pytest.fixture
def model(model):
    model.pages.clear()
    return model


async def play_turn(game):
    """Returns the concatenated text deltas of one turn."""
    turn_number = len([message for message in await game.messages() if message["role"] == "player"]) + 1
    async with game.open_event_stream() as stream:
        await game.say("Go.")
        await stream.wait_for_event("turn_ended", lambda event: event["turn"] == turn_number)
    return "".join(event["text"] for event in stream.received if event.get("kind") == "text")


async def assert_reply_streams(harness, *prefix):
    """The server finishes its reply only after a text delta has been emitted."""
    hold = StreamPause("We ", rest="cross.")
    harness.server.script = [[*prefix, hold]]
    reply = await harness.model.complete(INITIAL_REQUEST, lambda delta: delta.kind == "text" and hold.release.set())
    assert reply.message.text == "We cross."


@pytest.mark.parametrize(
    "reply",
    [
        IMPLICIT_REPLY,
        f"<thought>{SECRET}</thought>We cross.",
        f"<|channel>thought\n{SECRET}<channel|>We cross.",
        f'<context channel="rp:turn">\n{SECRET}\n</context>\nWe cross.',
    ],
)
async def test_reasoning_reaches_no_player_and_no_later_request(game, model, reply):
    player = await invite_player(game, "Ash")
    model.script = [reply, reply]
    async with player.open_event_stream() as stream:
        assert [await play_turn(game), await play_turn(game)] == ["We cross."] * 2
        await stream.wait_for_event("turn_ended", lambda event: event["turn"] == 2)
    assert await game.get_texts() == ["Go.", "We cross."] * 2
    assert "SECRET" not in f"{stream.received} {await player.get_story()} {model.requests}"
    assert SECRET in (await game.get_story())[-2]["reasoning"]


async def test_a_reply_with_only_tool_calls_does_not_end_buffering(game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d6"}), IMPLICIT_REPLY]
    assert await play_turn(game) == "We cross."


async def test_unterminated_reasoning_is_recognized_after_a_daemon_restart(rpd, game, model):
    model.script = [IMPLICIT_REPLY, [SECRET, FinishReason("length")]]
    await game.say("Go.")
    await rpd.restart()
    assert (await game.say("Go."))["error"]["code"] == "output_limit"
    assert "SECRET" not in str(await game.get_texts())


async def test_cancelling_a_buffered_reply_stores_no_reasoning(game, model):
    model.script = [hold := StreamPause(SECRET)]
    await game.post("/messages", {"text": "Go."})
    await hold.reached.wait()
    await game.post("/cancel")
    await game.wait_until_idle()
    assert await game.get_texts() == ["Go."]


async def test_a_side_request_returns_no_reasoning(rpd, model):
    model.script = [IMPLICIT_REPLY]
    body = {"model": "dm", "messages": [{"role": "user", "content": "Write a title for this chat."}]}
    reply = await rpd.request_json("POST", "/v1/chat/completions", body)
    assert reply["choices"][0]["message"]["content"] == "We cross."
    assert "tools" not in model.requests[0]


async def test_an_imported_chat_is_stored_without_reasoning(game, model):
    chat_path = Path(__file__).parents[1] / "formats" / "chat-with-reasoning.jsonl"
    assert list_note_codes(await import_file(game, chat_path.read_bytes())) == ["reasoning_removed"]
    assert await game.get_texts() == ["Need a crossing?", "Yes.", "We cross."]
    await game.say("Go.")
    assert "PLAN-MARK" not in get_prompt_text(model.requests[0])


async def test_a_model_without_inline_reasoning_streams_from_its_second_reply(open_harness):
    harness = await open_harness()
    await harness.play_step("The river is wide and the ferry is late.")
    assert [delta.text for delta in harness.deltas] == ["The river is wide and the ferry is late."]
    await assert_reply_streams(harness)


@pytest.mark.parametrize("prefix", [ReasoningPart(SECRET), f"{SECRET}</think>", f"<think>{SECRET}</think>"])
async def test_the_first_reply_streams_once_its_reasoning_has_ended(open_harness, prefix):
    await assert_reply_streams(await open_harness(), prefix)


async def test_the_first_reply_streams_if_the_chat_template_has_no_marker(open_harness):
    await assert_reply_streams(await open_harness(pages={"/props": {"chat_template": "{{ messages }}"}}))


async def test_the_first_reply_is_buffered_if_the_chat_template_has_a_marker(open_harness):
    harness = await open_harness(pages={"/props": {"chat_template": "{{ messages }}<think>"}})
    await harness.play_step(IMPLICIT_REPLY)
    assert [delta.text for delta in harness.deltas if delta.kind == "text"] == ["We cross."]


async def test_buffering_continues_after_a_reply_without_reasoning(open_harness):
    harness = await open_harness()
    for reply in (IMPLICIT_REPLY, "We cross.", IMPLICIT_REPLY):
        assert (await harness.play_step(reply)).message.text == "We cross."
    assert "".join(delta.text for delta in harness.deltas if delta.kind == "text") == "We cross." * 3


async def test_unterminated_reasoning_is_not_text_in_any_incomplete_reply(open_harness):
    harness = await open_harness()
    await harness.play_step(IMPLICIT_REPLY)
    reply = await harness.play_step(StreamAbort(SECRET), [SECRET, build_tool_call("roll")])
    assert (reply.message.text, reply.message.reasoning, len(reply.message.calls)) == ("", SECRET, 1)
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step([SECRET, FinishReason("length")])
    assert exc_info.value.code == "output_limit"
    assert [delta.text for delta in harness.deltas if delta.kind == "text"] == ["We cross."]


async def test_every_provider_separates_inline_reasoning(harness):
    reply = await harness.play_step([f"<thinking>{SECRET}</thinking>", "We cross."])
    await harness.play_step()
    assert reply.message.text == "We cross."
    assert "SECRET" not in harness.get_streamed_text() + str(harness.server.requests)
    assert harness.server.rejected == []
