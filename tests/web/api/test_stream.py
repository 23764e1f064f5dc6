import pytest

from rpd.sessions.broadcaster import flatten_batches
from rpd.sessions.multiplayer.viewer import OWNER
from tests.support.model_server import StreamPause, build_tool_call


def filter_persisted_events(events):
    return [event for event in events if "id" in event]


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])  # The check emits whole sentences.
async def test_a_turn_streams_in_order(game, model):
    model.script = [
        build_tool_call("rp_random", {"dice": "d6"}),
        narration := "The wind drops, and the bell begins to ring.",
    ]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I wait."})
        await stream.wait_for_event("turn_ended")
    kinds = [event["type"] for event in filter_persisted_events(stream.received)]
    assert kinds == ["turn_started", "message", "message", "tool", "message", "turn_ended"]
    deltas = [event["text"] for event in stream.received if event["type"] == "delta" and event["text"]]
    assert (len(deltas) > 1, "".join(deltas)) == (True, narration)


async def test_a_stream_resumes_with_no_gap_or_repeat_and_with_the_draft_so_far(game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d6"}), hold := StreamPause("The door", rest=" opens.")]
    async with game.open_event_stream() as full_stream:
        await game.post("/messages", {"text": "I knock."})
        last_event_id = (await full_stream.wait_for_event("message"))["id"]
        await full_stream.wait_for_event("delta", lambda delta: delta["text"])
        async with game.open_event_stream(last_event_id) as resumed:
            assert (await resumed.wait_for_event("delta", lambda delta: delta["text"]))["text"] == "The door"
            hold.release.set()
            await resumed.wait_for_event("turn_ended")
        await full_stream.wait_for_event("turn_ended")
    assert filter_persisted_events(resumed.received) == [
        event for event in filter_persisted_events(full_stream.received) if event["id"] > last_event_id
    ]


async def test_a_slow_subscriber_does_not_block_turns_and_misses_no_update(rpd, game, monkeypatch):
    monkeypatch.setattr("rpd.sessions.broadcaster.MAX_BACKLOG_UPDATES", 3)
    session = await rpd.daemon.get_session(game.id)
    updates = flatten_batches(session.subscribe_updates(OWNER, session.log.state.head))
    await anext(updates)
    for turn in range(5):
        await game.say(f"Move {turn}.")
    texts = []
    async for update in updates:
        texts += [update.text] if update.type == "message" else []
        if update.type == "turn_ended" and update.turn == 5:
            break
    await updates.aclose()
    assert (texts, session.broadcaster.host_subscriber_count) == (await game.get_texts(), 0)
