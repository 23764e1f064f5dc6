import asyncio

import pytest
from sqlalchemy import text

from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import NARRATION, StreamPause, build_tool_call


async def test_input_during_a_turn_waits_and_is_claimed_together(game, model):
    model.script = [[pause := StreamPause("Rolling."), build_tool_call("rp_random", {"dice": "d6"})], "Four."]
    assert await game.post("/messages", {"text": "First."}) == {"turn": 1}
    await pause.reached.wait()
    assert await game.post("/messages", {"text": "Second."}) == {"turn": 2}
    await game.post("/messages", {"text": "Third."})
    pause.release.set()
    await game.wait_until_idle()
    assert "Second." not in get_prompt_text(model.requests[1])
    assert model.requests[2]["messages"][-1]["content"].startswith("Second.\n\nThird.")
    assert [(message["turn"], message["role"]) for message in await game.messages()][-3:] == [
        (2, "player"),
        (2, "player"),
        (2, "dm"),
    ]


async def test_a_repeated_client_id_is_the_same_message(rpd, game, model):
    replies = await asyncio.gather(*(game.say("Hello.", client_id="a") for _ in range(5)))
    await game.say("Next.")
    await rpd.restart()
    replies.append(await game.say("Hello.", client_id="a"))
    assert {(reply["turn"], reply["text"]) for reply in replies} == {(1, NARRATION)}
    assert len(model.requests) == 2


async def test_a_turn_finishes_after_its_client_disconnects(game, model):
    model.script = [pause := StreamPause("The door", rest=" opens.")]
    request_task = asyncio.create_task(game.say("I knock."))
    await pause.reached.wait()
    request_task.cancel()
    await asyncio.wait([request_task])
    pause.release.set()
    await game.wait_until_idle()
    assert await game.get_texts() == ["I knock.", "The door opens."]


async def test_shutdown_keeps_partial_text_and_queued_input_runs_at_the_next_start(rpd, game, model):
    model.script = [StreamPause("The door creaks")]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I knock."})
        await stream.wait_for_event("delta", lambda delta: delta["text"])
        await game.post("/messages", {"text": "Anyone?"})
    model.script = [pause := StreamPause("Nobody.")]
    await rpd.restart()
    await pause.reached.wait()
    pause.release.set()
    await game.wait_until_idle()
    assert await game.get_texts() == ["I knock.", "The door creaks", "Anyone?", "Nobody."]
    turn_statuses = [item["status"] for item in (await game.get("/story"))["items"] if item["type"] == "turn_ended"]
    assert turn_statuses == ["interrupted", "completed"]


async def test_a_full_inbox_answers_429(game, model, monkeypatch):
    monkeypatch.setattr("rpd.sessions.turn_scheduler.MAX_PENDING_MESSAGES", 2)
    model.script = [pause := StreamPause()]
    await game.post("/messages", {"text": "Playing."})
    await pause.reached.wait()
    for _ in range(2):
        await game.post("/messages", {"text": "Waiting."})
    assert (await expect_api_error(game.post("/messages", {"text": "Too many."}))).status == 429


@pytest.mark.sqlite_only
async def test_a_failed_read_is_an_error_and_nothing_is_written(rpd, game, model):
    await game.say("Hello.")
    await rpd.restart()
    database = rpd.daemon.services.database

    def execute_sql(statement):
        return database.run_write(lambda connection: connection.execute(text(statement)).all())

    ((original,),) = await execute_sql("SELECT hex(data) FROM events WHERE seq = 3")
    await execute_sql("UPDATE events SET data = x'007b' WHERE seq = 3 RETURNING seq")
    assert (await expect_api_error(game.say("Are you there?"))).code == "damaged_log"
    await execute_sql(f"UPDATE events SET data = x'{original}' WHERE seq = 3 RETURNING seq")
    assert await game.get_texts() == ["Hello.", NARRATION]
    assert len(model.requests) == 1


@pytest.mark.sqlite_only
async def test_a_failed_write_is_an_error_and_play_resumes_when_it_clears(rpd, game, model):
    def execute_sql(statement):
        return rpd.daemon.services.database.run_write(lambda connection: connection.execute(text(statement)))

    await execute_sql(
        "CREATE TRIGGER full BEFORE INSERT ON events WHEN NEW.kind IN ('replied', 'turn_ended') "
        "BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END"
    )
    async with game.open_event_stream() as stream:
        error = await expect_api_error(game.say("Hello."))
        assert (await stream.wait_for_event("turn_ended"))["error"]["code"] == "storage_failed"
    assert (error.code, "disk is full" in error.message) == ("storage_failed", True)
    await execute_sql("DROP TRIGGER full")
    assert (await game.regenerate())["status"] == "completed"
    assert await game.get_texts() == ["Hello.", NARRATION]
