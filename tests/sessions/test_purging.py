import subprocess
import sys
import time

import pytest

from rpd.sessions.purge import purge_deleted_sessions
from rpd.store.purge import list_session_tables
from tests.support.bundles import capture_snapshot, count_rows, download_export, query_sqlite, restore_bundle, save_file

pytestmark = pytest.mark.sqlite_only


@pytest.fixture(autouse=True)
def frequent_checkpoints(monkeypatch):
    monkeypatch.setattr("rpd.loop.replay.EVENTS_PER_CHECKPOINT", 4)


async def delete_game(game, home, days_ago):
    await game.rpd.request_json("DELETE", game.path)
    query_sqlite(home, "UPDATE sessions SET deleted_at = ? WHERE id = ?", time.time() - days_ago * 86400, game.id)


async def play_turn(game, marker):
    await save_file(game, "note.md", marker)
    await game.say(f"The gull says {marker}.")
    await game.post("/saves", {"name": marker})
    await game.wait_until_idle()


def read_stored_bytes(home):
    rows = query_sqlite(home, "SELECT data FROM events UNION ALL SELECT data FROM blobs")
    rows += query_sqlite(home, "SELECT data FROM checkpoints UNION ALL SELECT CAST(terms AS BLOB) FROM search_terms")
    return b"".join(data for (data,) in rows)


async def test_an_expired_deleted_session_leaves_no_row_or_directory(rpd, game, home):
    await play_turn(game, "kelp")
    await delete_game(game, home, days_ago=31)
    assert await purge_deleted_sessions(rpd.daemon.services) == [game.id]
    assert count_rows(home) == {}
    assert list(home.rglob(game.id)) == []


async def test_a_recently_deleted_session_can_be_undeleted(rpd, game, home):
    await play_turn(game, "kelp")
    fork = await game.fork(1)
    before = await capture_snapshot(fork)
    await delete_game(game, home, days_ago=31)
    await delete_game(fork, home, days_ago=29)
    assert await purge_deleted_sessions(rpd.daemon.services) == [game.id]
    await fork.post("/undelete")
    assert await capture_snapshot(fork) == before


async def test_a_fork_keeps_what_it_needs_of_its_parent_and_no_more(rpd, game, home):
    await play_turn(game, "kelp")
    await play_turn(game, "brine")
    fork = await game.fork(2)
    await fork.rewind(1)
    await play_turn(fork, "foam")
    await play_turn(game, "wreck")
    before = await capture_snapshot(fork)
    assert b"wreck" in read_stored_bytes(home)

    await delete_game(game, home, days_ago=31)
    await purge_deleted_sessions(rpd.daemon.services)
    await rpd.restart()
    assert b"wreck" not in read_stored_bytes(home)
    assert (
        await capture_snapshot(fork)
        == before
        == await capture_snapshot(await restore_bundle(rpd, await download_export(fork)))
    )
    await fork.post("/switch", {"id": before["branches"]["branches"][1]["id"]})
    assert "The gull says brine." in await fork.get_texts()


async def test_a_parent_is_playable_after_its_fork_is_purged(rpd, game, home):
    await play_turn(game, "kelp")
    await play_turn(fork := await game.fork(1), "wreck")
    await delete_game(fork, home, days_ago=31)
    await purge_deleted_sessions(rpd.daemon.services)
    await rpd.restart()
    await play_turn(game, "foam")
    await play_turn(game, "brine")
    assert b"wreck" not in read_stored_bytes(home)
    assert (await game.get("/recall", q="foam"))["results"][0]["text"] == "The gull says foam."


async def test_a_corrupt_tree_does_not_keep_other_sessions_from_being_purged(rpd, game, home):
    fork, other = await game.fork(0), await rpd.new_game()
    await delete_game(game, home, days_ago=31)
    await delete_game(other, home, days_ago=31)
    query_sqlite(home, "UPDATE events SET data = x'007b' WHERE session = ?", fork.id)
    assert await purge_deleted_sessions(rpd.daemon.services) == [other.id]
    assert query_sqlite(home, "SELECT id FROM sessions WHERE deleted_at IS NOT NULL") == [(game.id,)]


def test_a_purge_includes_tables_of_unimported_modules_and_needs_no_postgres_driver():
    code = "import sys; sys.modules['psycopg'] = None; from rpd.store import purge; "
    code += "print(*purge.list_session_tables())"
    table_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"chat_exchanges", "assets", "seats"} <= set(table_names) == set(list_session_tables())
