import time

from rpd.store import purge, sessions
from tests.support.client import expect_api_error
from tests.support.command import run_cli


async def test_sessions_are_listed_with_their_titles_as_text(rpd, game):
    await rpd.request_json("PATCH", game.path, {"title": "[red]盐路\x1b[2J"})
    _, row = (await run_cli("sessions")).splitlines()
    assert row.startswith(game.id)
    assert "[red]盐路\\u001b[2J" in row
    assert await run_cli("sessions", "--archived") == "The archive is empty.\n"


async def test_deleted_sessions_are_listed_by_deletion_time_and_undeleted(rpd, game):
    await game.say("Hello.")
    await rpd.request_json("PATCH", game.path, {"title": "Salt Road", "archived": True})
    other_game, _live_game = await rpd.new_game(), await rpd.new_game()
    await rpd.request_json("DELETE", other_game.path)
    await rpd.request_json("DELETE", game.path)
    _, *rows = (await run_cli("sessions", "--deleted")).splitlines()
    assert [row.split()[0] for row in rows] == [game.id, other_game.id]
    assert game.id in await run_cli("undelete", "salt road")
    assert (await game.get_texts())[0] == "Hello."
    assert (await game.get())["archived"]
    assert "`rpd sessions --deleted`" in await run_cli("undelete", game.id, expected_status=1)


async def test_an_incompletely_stored_session_is_neither_listed_nor_undeleted(rpd, game):
    database, other_game = rpd.daemon.services.database, await rpd.new_game()
    await database.run_write(sessions.update_session, game.id, deleted_at=purge.UNFINISHED)
    await database.run_write(purge.defer_unfinished_purge, time.time())
    await database.run_write(sessions.update_session, other_game.id, deleted_at=purge.UNFINISHED)
    assert await rpd.request_json("GET", "/api/sessions", params={"deleted": "true"}) == {"sessions": []}
    for incomplete_game in (game, other_game):
        assert (await expect_api_error(incomplete_game.post("/undelete"))).status == 404
