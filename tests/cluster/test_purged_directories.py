import asyncio

import pytest

from rpd.sessions import purge
from rpd.store import sessions
from tests.support.client import GameClient, get_prompt_text
from tests.support.postgres import create_schema

EXPIRED_TIMESTAMP = 1.0


@pytest.fixture
def rpd_settings(postgres_url):
    return {"database_url": postgres_url}


async def create_game_on_both_nodes(rpd, second):
    """Return a client for a new session on the second node, whose working copy has a file not yet ingested."""
    remote_game = GameClient(second, (await rpd.new_game()).id)
    await remote_game.say("The gull says kelp.")
    await remote_game.wait_until_idle()
    (remote_game.directory / "note.md").write_text("The gull lies.")
    return remote_game


async def delete_past_retention(rpd, game):
    await rpd.request_json("DELETE", game.path)
    await rpd.daemon.services.database.run_write(sessions.update_session, game.id, deleted_at=EXPIRED_TIMESTAMP)


async def test_a_running_node_removes_only_the_directories_of_sessions_purged_by_another(
    rpd, second_node, model, tmp_path
):
    purged, soft_deleted, active = [await create_game_on_both_nodes(rpd, second_node) for _ in range(3)]
    (user_directory := active.directory.with_name("my-notes")).mkdir()
    await delete_past_retention(rpd, purged)
    await rpd.request_json("DELETE", soft_deleted.path)
    await rpd.restart()
    async with asyncio.timeout(20):
        while purged.directory.exists() or (tmp_path / "second" / "working-copies" / purged.id).exists():
            await asyncio.sleep(0.02)
    assert user_directory.exists()
    assert (soft_deleted.directory / "note.md").exists()
    await active.say("Go on.")
    assert "note.md" in get_prompt_text(model.requests[-1])


async def test_a_node_that_was_offline_during_a_purge_removes_the_directory_at_startup(rpd, second_node, tmp_path):
    purged = await create_game_on_both_nodes(rpd, second_node)
    await second_node.__aexit__()
    await delete_past_retention(rpd, purged)
    await rpd.restart()
    assert purged.directory.exists()
    await second_node.__aenter__()
    assert list(tmp_path.rglob(purged.id)) == []


async def test_a_node_configured_with_another_database_keeps_its_directories(rpd, second_node, postgres_server):
    game = await create_game_on_both_nodes(rpd, second_node)
    with create_schema(postgres_server) as empty_url:
        await second_node.restart(database_url=empty_url)
        await second_node.__aexit__()
    assert (game.directory / "note.md").exists()


async def test_a_session_undeleted_as_its_purge_begins_keeps_its_directory(rpd, second_node, monkeypatch):
    game, database = await create_game_on_both_nodes(rpd, second_node), second_node.daemon.services.database
    await delete_past_retention(second_node, game)

    async def read_and_undelete(query, *arguments, original=database.run_read, **values):
        result = await original(query, *arguments, **values)
        if result == [game.id]:
            await rpd.request_json("POST", f"{game.path}/undelete")
        return result

    monkeypatch.setattr(database, "run_read", read_and_undelete)
    assert await purge.purge_deleted_sessions(second_node.daemon.services) == []
    assert (game.directory / "note.md").exists()
