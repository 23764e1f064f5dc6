import asyncio
import gc
import weakref

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rpd.daemon import process_tuning
from rpd.errors import RpdError
from rpd.sessions import manager
from rpd.sessions.multiplayer.viewer import OWNER
from rpd.sessions.task_tracker import TaskTracker
from rpd.web import health
from tests.support.client import expect_api_error
from tests.support.model_server import HttpError, StreamPause, build_tool_call
from tests.support.seats import TokenClient


async def scrape_metrics(rpd):
    async with rpd.request_raw("GET", "/metrics") as response:
        families = text_string_to_metric_families(await response.text())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


async def test_metrics_count_turns_calls_and_responses_with_no_story_or_id(rpd, game, model):
    model.script = [
        [build_tool_call("rp_random", {"dice": "d6"}), build_tool_call("the_butler_did_it")],
        "So.",
        HttpError(400),
    ]
    await game.say("Who did it?")
    await game.say("Who?")
    await expect_api_error(rpd.request_json("GET", "/the_butler"))
    metrics = await scrape_metrics(rpd)
    assert metrics["rpd_turns_total", "completed"] == metrics["rpd_turns_total", "failed"] == 1
    assert (
        metrics["rpd_tool_calls_total", "ok", "rp_random"] == metrics["rpd_tool_calls_total", "error", "unknown"] == 1
    )
    assert metrics["rpd_tokens_total", "output"] == 40
    assert metrics["rpd_http_responses_total", "POST", "/api/sessions/{session}/messages", "200"] == 2
    assert (metrics["rpd_turn_seconds_count",], metrics["rpd_turns_running",]) == (2, 0)
    assert "butler" not in repr(metrics) and game.id not in repr(metrics)


@pytest.mark.parametrize("rpd_settings", [{"model": "nobody:nothing", "base_url": None}])
async def test_a_turn_that_fails_before_its_first_step_is_counted(rpd, game):
    assert (await game.say("Hello?"))["status"] == "failed"
    metrics = await scrape_metrics(rpd)
    assert (metrics["rpd_turns_total", "failed"], metrics["rpd_turns_running",]) == (1, 0)


async def test_a_turn_that_cannot_store_its_end_stops_counting_as_running(rpd, game, model, monkeypatch):
    async def raise_storage_error(*_):
        raise RpdError("storage_failed", "The database failed.")

    model.script = [hold := StreamPause("Slowly")]
    turn = asyncio.create_task(game.say("Wait."))
    await hold.reached.wait()
    monkeypatch.setattr(rpd.daemon.services.database, "run_write", raise_storage_error)
    hold.release.set()
    await asyncio.gather(turn, return_exceptions=True)
    metrics = await scrape_metrics(rpd)
    assert (metrics["rpd_turns_running",], metrics["rpd_turns_total", "interrupted"]) == (0, 1)


async def test_metrics_need_a_token(rpd):
    async with rpd.request_raw("GET", "/metrics", token=None) as response:
        assert response.status == 401


async def test_idle_sessions_are_evicted_and_reloaded_while_a_busy_session_stays_cached(rpd, model, monkeypatch):
    monkeypatch.setattr(manager, "MAX_CACHED_SESSIONS", 2)
    busy_game, model.script = await rpd.new_game(), [hold := StreamPause("Slowly", rest=" it ends.")]
    turn = asyncio.create_task(busy_game.say("Wait."))
    await hold.reached.wait()
    games = [await rpd.new_game() for _ in range(8)]
    for game in games:
        await game.say("Hello.")
        await game.wait_until_idle()
    gc.collect()
    assert (await scrape_metrics(rpd))["rpd_sessions_in_memory",] == 3
    hold.release.set()
    assert (await turn)["text"] == "Slowly it ends."
    assert (await games[0].get_texts())[0] == "Hello."


@pytest.mark.parametrize("trigger", ["IDLE_GC_INTERVAL_SECONDS", "GC_SESSION_THRESHOLD"])
async def test_gc_frees_evicted_sessions_after_interval_or_session_threshold(rpd, monkeypatch, trigger):
    monkeypatch.setattr(manager, "MAX_CACHED_SESSIONS", 1)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    games = [await rpd.daemon.create_session() for _ in range(3)]
    monkeypatch.setattr(process_tuning, "POLL_INTERVAL_SECONDS", 0.01)
    rpd.daemon.services.run_in_background(process_tuning.run_periodic_gc(rpd.daemon.services))
    await asyncio.gather(*(game.submit_message(OWNER, "Hello.") for game in games))
    await asyncio.gather(*(game.wait_until_idle() for game in games))
    gc.collect()  # Surviving objects move to the oldest generation, which young collections skip.
    surviving_sessions = weakref.WeakSet(rpd.daemon.services.get_singleton(TaskTracker).loaded_logs)
    assert len(surviving_sessions) == (await scrape_metrics(rpd))["rpd_sessions_in_memory",] == 3
    games.clear()
    monkeypatch.setattr(process_tuning, trigger, 1)
    for _ in range(100):
        await rpd.new_game()
        await asyncio.sleep(0.1)
        if not surviving_sessions:
            break
    assert not surviving_sessions


async def test_a_daemon_is_not_ready_while_its_database_fails(rpd, monkeypatch):
    async def raise_storage_error(*_):
        raise RpdError("storage_failed", "The database failed.")

    assert await TokenClient(rpd, None).request_json("GET", "/readyz") == {"status": "ready"}
    monkeypatch.setattr(rpd.daemon.services.database, "run_read", raise_storage_error)
    error = await expect_api_error(rpd.request_json("GET", "/readyz"))
    assert (error.status, error.code) == (503, "database_unreachable")


async def test_draining_times_out_on_a_turn_that_does_not_end(rpd, game, model, monkeypatch):
    monkeypatch.setattr(health, "DRAIN_TIMEOUT_SECONDS", 0.05)
    model.script = [hold := StreamPause("For ever")]
    await game.post("/messages", {"text": "Wait."})
    await hold.reached.wait()
    await health.drain_tasks(rpd.daemon)
    assert (await game.get())["playing"]
