import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from rpd.cli import daemon_access
from rpd.cli.daemon_access import connect_to_daemon
from rpd.client import http as client_module
from rpd.config.home import ADDRESS_FILE, HomeSecrets, lock_home, write_secrets
from rpd.errors import RpdError
from tests.support.client import TOKEN, InProcessRpd


@pytest.fixture
async def client(rpd, monkeypatch):
    monkeypatch.setenv("RPD_TOKEN", TOKEN)
    async with connect_to_daemon() as daemon_client:
        yield daemon_client


@pytest.fixture
async def unrelated_server():
    """An HTTP server that is not rpd and records the headers of each request."""

    async def handle_request(request):
        server.request_headers.append(dict(request.headers))
        return web.json_response({"status": "ok"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle_request)
    server = TestServer(app)
    server.request_headers = []
    async with server:
        server.address = str(server.make_url("")).rstrip("/")
        yield server


async def expect_error(request):
    with pytest.raises(RpdError) as raised:
        await request
    return raised.value


async def test_a_command_starts_its_own_daemon_and_releases_the_home_lock(home, capsys):
    async with connect_to_daemon() as client:
        created = await client.post_json("/api/sessions")
        await expect_error(client.get_json("/api/sessions/missing"))
    lock_home(home).release()
    async with connect_to_daemon() as client:
        assert await client.resolve_session_id("last") == created["id"]
    assert capsys.readouterr() == ("", "")


async def test_a_running_daemon_is_reached_with_its_stored_token_and_bypasses_proxies(unrelated_server, monkeypatch):
    monkeypatch.setenv("http_proxy", unrelated_server.address)
    monkeypatch.setenv("no_proxy", "")
    async with InProcessRpd(None, token=None) as rpd, connect_to_daemon() as client:
        session = await rpd.daemon.create_session()
        assert await client.resolve_session_id("last") == session.id
    assert unrelated_server.request_headers == []


async def test_a_stale_daemon_address_is_never_contacted(home, unrelated_server):
    home.mkdir()
    (home / ADDRESS_FILE).write_text(unrelated_server.address)
    async with connect_to_daemon() as client:
        assert await client.list_sessions() == []
    assert unrelated_server.request_headers == []


async def test_an_unrelated_server_at_the_address_of_a_locked_home_gets_no_token(home, unrelated_server, monkeypatch):
    monkeypatch.setattr(daemon_access, "DISCOVERY_TIMEOUT_SECONDS", 0.5)
    with lock_home(home) as lock:
        write_secrets(home, HomeSecrets())
        (home / ADDRESS_FILE).write_text(unrelated_server.address)
        assert (await expect_error(connect_to_daemon().__aenter__())).code == "home_in_use"
    lock.release()
    assert unrelated_server.request_headers
    assert not any("Authorization" in headers for headers in unrelated_server.request_headers)


async def test_a_command_waits_for_a_daemon_that_is_stopping(home):
    asyncio.get_running_loop().call_later(0.2, lock_home(home).release)
    async with connect_to_daemon() as client:
        assert await client.list_sessions() == []


async def test_an_api_error_keeps_its_code_and_message(client):
    error = await expect_error(client.get_json("/api/sessions/missing"))
    assert (error.code, error.message) == ("session_not_found", "There is no such session.")


async def test_bytes_are_uploaded_and_downloaded_unchanged(client):
    created = await client.post_json("/api/sessions", b'{"preset": "assistant"}')
    async with client.open_download("/api/sessions", q=None, archived=False) as download:
        assert created["id"].encode() in b"".join([chunk async for chunk in download.iter_chunks()])
    assert created["preset"] == "assistant"


async def test_a_maximum_length_message_arrives_intact_on_the_event_stream(client, game):
    text = "龍" * 100_000
    async with client.subscribe_updates(game.id) as updates:
        await game.post("/messages", {"text": text})
        assert await anext(update["text"] async for update in updates if update["type"] == "message") == text


async def test_a_session_is_found_by_id_prefix_title_or_last(client, rpd, monkeypatch):
    monkeypatch.setattr(client_module, "SESSION_PAGE_SIZE", 1)
    archived, older, latest = [await rpd.new_game() for _ in range(3)]
    await rpd.request_json("PATCH", archived.path, {"title": "Salt Road", "archived": True})
    names = {older.id: older, older.id[:8].upper(): older, " salt ROAD": archived, "last": latest}
    assert [await client.resolve_session_id(name) for name in names] == [game.id for game in names.values()]


async def test_a_name_that_matches_no_session_or_several_is_rejected(client, rpd):
    games = [await rpd.new_game() for _ in range(3)]
    for game in games[:2]:
        await rpd.request_json("PATCH", game.path, {"title": "Twin"})
    assert games[0].id in (await expect_error(client.resolve_session_id("twin"))).message
    assert (await expect_error(client.resolve_session_id("nowhere"))).code == "session_not_found"
    assert (await expect_error(client.resolve_session_id(""))).code == "session_not_found"
