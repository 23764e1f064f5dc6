import asyncio

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from rpd.errors import RpdError
from tests.support.client import GameClient, InProcessRpd
from tests.support.postgres import run_sql

pytestmark = pytest.mark.sqlite_only


async def run_migration(url):
    options = {"env": {"RPD_DATABASE_URL": url}, "catch_exceptions": False}
    return (await asyncio.to_thread(CliRunner().invoke, app, ["move-to-postgres"], **options)).output


@pytest.fixture
async def stored_session(model):
    """The id and story of a session in a home whose daemon has stopped."""
    async with InProcessRpd(model) as rpd:
        game = await rpd.new_game()
        await game.say("The lantern\0 is under the stairs.")
        await game.fork(1)
        return game.id, await game.get_story()


async def test_a_migrated_home_keeps_its_story_and_index_and_is_playable(stored_session, model, postgres_url, home):
    assert "Sessions moved: 2." in await run_migration(postgres_url)
    assert [path.name for path in home.glob("rpd.sqlite3*")] == ["rpd.sqlite3.moved"]
    async with InProcessRpd(model, database_url=postgres_url) as rpd:
        game = GameClient(rpd, stored_session[0])
        assert await game.get_story() == stored_session[1]
        assert "under the stairs" in (await game.get("/recall", q="lantern"))["results"][0]["text"]
        assert (await game.say("I take it."))["status"] == "completed"
        assert (await (await rpd.new_game()).say("Hello."))["status"] == "completed"


async def test_a_migrated_home_fails_to_start_without_its_database_url(stored_session, model, postgres_url, home):
    await run_migration(postgres_url)
    with pytest.raises(RpdError, match="Set RPD_DATABASE_URL"):
        await InProcessRpd(model).__aenter__()
    (home / "rpd.sqlite3.moved").rename(home / "rpd.sqlite3")
    async with InProcessRpd(model) as rpd:
        assert await GameClient(rpd, stored_session[0]).get_story() == stored_session[1]


async def test_a_non_empty_target_database_is_rejected(stored_session, model, postgres_url, tmp_path):
    async with InProcessRpd(model, database_url=postgres_url, home=tmp_path / "other") as other:
        await other.new_game()
    with pytest.raises(RpdError, match="already holds"):
        await run_migration(postgres_url)
    assert run_sql(postgres_url, "SELECT count(*) FROM sessions") == [(1,)]


async def test_a_migration_that_fails_at_its_last_step_leaves_both_databases_unchanged(
    stored_session, model, postgres_url, home, tmp_path
):
    async with InProcessRpd(model, database_url=postgres_url, home=tmp_path / "other"):
        run_sql(postgres_url, "ALTER TABLE search_terms ADD CHECK (false)")
    with pytest.raises(RpdError, match="check constraint"):
        await run_migration(postgres_url)
    assert run_sql(postgres_url, "SELECT count(*) FROM events") == [(0,)]
    assert (home / "rpd.sqlite3").exists()


async def test_a_home_in_use_is_not_migrated(rpd, postgres_url):
    with pytest.raises(RpdError, match="Another rpd is already using"):
        await run_migration(postgres_url)
