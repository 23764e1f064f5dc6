"""With `hide_spoilers` on, the host reads another player's whisper only after confirming."""

import json
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.client import expect_api_error
from tests.support.command import run_cli
from tests.support.seats import invite_player, set_rules
from tests.support.web_extensions import list_routes

WHISPER = "I steal the purse."
REPLY = "The purse is yours."


@pytest.fixture(autouse=True)
async def whispered_turn(game, model):
    model.script = [REPLY, REPLY]
    await (await invite_player(game, "Ana")).say(WHISPER, whisper=True)
    await game.wait_until_idle()
    await set_rules(game, hide_spoilers=True)


@pytest.mark.parametrize(
    ("method", "path", "expected_content"),
    [
        ("GET", "/export/bundle", b"log.jsonl.zst"),
        ("GET", "/export/chat", b"purse"),
        ("GET", "/inspect", b"purse"),
        ("GET", "/branches", b"purse"),
        ("GET", "/summary", b"before_turn"),
        ("POST", "/recording", b"purse"),
    ],
)
async def test_an_unfiltered_route_requires_confirmation(rpd, game, method, path, expected_content):
    dice_before = await game.get("/dice")
    for params in ({}, {"show_spoilers": "false"}):
        error = await expect_api_error(rpd.request_json(method, game.path + path, params=params))
        assert (error.status, error.code) == (409, "spoilers_hidden")
    assert await game.get("/dice") == dice_before
    async with rpd.request_raw(method, game.path + path, params={"show_spoilers": "true"}) as response:
        assert expected_content in await response.read()


async def test_no_get_route_returns_the_whisper_without_confirmation(rpd, game):
    routes = [route for route in list_routes(rpd) if route.method == "GET"]
    paths = [route.path.replace("{session}", game.id) for route in routes if "/events" not in route.path]
    responses = {}
    for path in paths:
        async with rpd.request_raw("GET", re.sub(r"{.*}", "1", path), params={"q": "steal"}) as response:
            responses[path] = f"{response.headers}".encode() + await response.read()
    assert len(responses) > 40
    assert [path for path, content in responses.items() if b"purse" in content] == []


async def test_the_session_list_a_regenerated_turn_and_a_fork_omit_the_whisper(rpd, game):
    regenerated = await game.regenerate()
    assert (regenerated["status"], regenerated["text"]) == ("completed", "")
    fork = await game.fork(1)
    assert await fork.get_texts() == []
    assert "purse" not in json.dumps(await rpd.request_json("GET", "/api/sessions"))
    await set_rules(fork, hide_spoilers=False)
    assert await fork.get_texts() == [WHISPER, REPLY]


@pytest.mark.parametrize("command", ["inspect", "export", "record"])
async def test_a_command_requires_the_flag(game, tmp_path, command):
    output_path = tmp_path / "output"
    options = {"inspect": [], "export": ["--as", "chat", "-o", output_path], "record": [output_path]}[command]
    assert "--show-spoilers" in await run_cli(command, game.id, *options, expected_status=1)
    assert not output_path.exists()
    output = await run_cli(command, game.id, *options, "--show-spoilers")
    assert (WHISPER if command == "inspect" else "Saved") in output


@pytest.mark.parametrize("options", [{}, PHONE], ids=["desktop", "phone"])
async def test_the_inspector_asks_once_per_visit(open_page, console, game, options):
    console.allow_error("409")
    await game.say("Hello.")
    page = await open_page(**options)
    await page.goto(f"/play/{game.id}/inspect?turn=1")
    assert "purse" not in await page.content()
    await assert_accessible(page)
    await page.get_by_role("link", name="Show spoilers this once").click()
    await expect(page.locator("#conversation")).to_contain_text(WHISPER)
    await page.get_by_role("link", name="Turn after").click()
    await expect(page.locator("#conversation")).to_contain_text(REPLY)
    async with page.expect_download() as download:
        await page.get_by_role("link", name="Download this request as JSON").click()
    assert WHISPER in (await (await download.value).path()).read_text()
    await page.goto(f"/play/{game.id}/inspect?turn=1")
    await expect(page.get_by_role("heading", name="Show spoilers?")).to_be_visible()
