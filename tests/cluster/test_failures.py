"""Two daemon processes on one PostgreSQL server, while a daemon or the database is killed or suspended."""

import asyncio
import signal

import pytest

from tests.support.client import ApiError, GameClient
from tests.support.model_server import NARRATION, StreamPause, build_tool_call
from tests.support.postgres import TemporaryPostgres, run_sql
from tests.support.process import RpdProcess

PAYMENT_CALL = build_tool_call("rp_state", {"action": "set", "counters": [{"name": "gold", "add": -5}]})


@pytest.fixture(scope="module")
def server():
    with TemporaryPostgres() as server:
        yield server


@pytest.fixture
async def node_games(server, model, tmp_path):
    """A client for the same session on each of two nodes."""
    nodes = [RpdProcess(tmp_path / name, model, RPD_DATABASE_URL=server.url) for name in ("a", "b")]
    try:
        await asyncio.gather(*(node.__aenter__() for node in nodes))
        game = await nodes[0].new_game()
        await game.call_tool("rp_state", action="set", counters=[{"name": "gold", "value": 20}])
        yield game, GameClient(nodes[1], game.id)
    finally:
        await asyncio.gather(*(node.__aexit__() for node in nodes))


async def get_gold(game):
    return (await game.call_tool("rp_state", action="get"))["counters"][0]["value"]


async def list_turn_statuses(game):
    return [item["status"] for item in await game.get_story() if item["type"] == "turn_ended"]


async def test_failover_after_a_kill_is_automatic_and_loses_or_duplicates_nothing(node_games, model):
    game, remote_game = node_games
    model.script = [PAYMENT_CALL, pause := StreamPause("You pay"), failover_pause := StreamPause("Nobody.")]
    await game.post("/messages", {"text": "I pay.", "client_id": "first"})
    await pause.reached.wait()
    await game.post("/messages", {"text": "Anyone?", "client_id": "second"})
    await game.rpd.kill()
    await failover_pause.reached.wait()
    failover_pause.release.set()
    assert (await remote_game.say("Anyone?", client_id="second"))["text"] == "Nobody."
    assert (await remote_game.say("I pay.", client_id="first"))["status"] == "interrupted"
    assert await remote_game.get_texts() == ["I pay.", "Anyone?", "Nobody."]
    assert await get_gold(remote_game) == 15


async def test_a_paused_node_cannot_write_after_losing_its_lease(node_games, server, model):
    game, remote_game = node_games
    model.script = [[pause := StreamPause("You pay"), PAYMENT_CALL]]
    async with remote_game.open_event_stream() as stream:
        turn_task = asyncio.create_task(game.say("I pay."))
        await stream.wait_for_event("delta", lambda delta: "pay" in delta["text"])
        game.rpd.process.send_signal(signal.SIGSTOP)
        # Expire the lease immediately. The previous test covers expiry by timeout.
        await asyncio.to_thread(run_sql, server.url, "UPDATE leases SET expires_at = now()")
        pause.release.set()
        assert (await stream.wait_for_event("turn_ended"))["status"] == "interrupted"
    story = await remote_game.get_story()
    game.rpd.process.send_signal(signal.SIGCONT)
    assert (await turn_task)["status"] == "interrupted"
    assert "lease_lost" in game.rpd.log
    assert await game.get_story() == await remote_game.get_story() == story
    assert await get_gold(game) == 20
    assert (await game.say("Again."))["status"] == "completed"


async def test_both_nodes_recover_after_the_database_crashes_during_a_turn(node_games, server, model):
    game, remote_game = node_games
    model.script = [PAYMENT_CALL, pause := StreamPause("You pay")]
    async with remote_game.open_event_stream() as stream:
        await game.post("/messages", {"text": "I pay."})
        await stream.wait_for_event("delta", lambda delta: "pay" in delta["text"])
        await game.post("/messages", {"text": "Anyone?"})
        await asyncio.to_thread(server.stop)
        with pytest.raises(ApiError, match="storage_failed"):
            await remote_game.say("Not acknowledged.")
        pause.release.set()
        while "session_stopped" not in game.rpd.log:
            await asyncio.sleep(0.05)
        await asyncio.to_thread(server.start)
        await stream.wait_for_event("turn_ended", lambda update: update["status"] == "completed")
    await remote_game.say("Onward.")
    assert await game.get_texts() == ["I pay.", "Anyone?", NARRATION, "Onward.", NARRATION]
    assert await list_turn_statuses(game) == ["interrupted", "completed", "completed"]
    assert await get_gold(game) == 15
