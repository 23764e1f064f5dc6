import asyncio
import base64
import json
import os
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from rpd.config.settings import load_settings
from rpd.errors import Invalid
from rpd.features.mcp import supervisor
from rpd.features.mcp.service import McpServers
from tests.support.client import InProcessRpd, expect_api_error, get_prompt_text, has_request_prefix
from tests.support.images import build_image
from tests.support.model_server import build_tool_call

SERVER_SCRIPT = str(Path(__file__).parents[2] / "support" / "mcp_server.py")
API_KEY = "oracle-key-123456"
STDIO_SETTINGS = {"command": sys.executable, "args": [SERVER_SCRIPT], "env": {"ORACLE_KEY": API_KEY}}


@pytest.fixture(autouse=True)
def preset(home, monkeypatch):
    monkeypatch.setattr(supervisor, "INITIAL_BACKOFF_SECONDS", 0.05)
    monkeypatch.setattr(supervisor, "HEALTH_CHECK_TIMEOUT_SECONDS", 2)
    (home / "presets" / "seer").mkdir(parents=True)
    (home / "presets" / "seer" / "preset.toml").write_text('extends = "dm"\nallow = ["oracle_*"]')


@asynccontextmanager
async def open_game(model, server):
    async with InProcessRpd(model, mcp={"oracle": server}) as rpd:
        await get_status(rpd)
        yield await rpd.new_game("seer")


@asynccontextmanager
async def run_http_server(port):
    process = await asyncio.create_subprocess_exec(sys.executable, SERVER_SCRIPT, str(port))
    try:
        while process.returncode is None and not is_listening(port):
            await asyncio.sleep(0.05)
        yield {"url": f"http://127.0.0.1:{port}/mcp?key={API_KEY}", "headers": {"Authorization": f"Bearer {API_KEY}"}}
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


async def get_status(rpd):
    (server_status,) = await rpd.daemon.services.get_singleton(McpServers).wait_for_statuses()
    return server_status


async def wait_for_state(rpd, state):
    while (await get_status(rpd)).state != state:
        await asyncio.sleep(0.01)


async def get_server_info(game):
    return json.loads((await game.call_tool("oracle_whoami"))["text"])


async def play_tool_call(game, model, tool, **arguments):
    """Play a turn in which the model calls `tool`, and return the tool result."""
    model.script = [build_tool_call(tool, arguments)]
    assert (await game.say("Go on."))["status"] == "completed"
    return (await game.get_tool_results(tool))[-1]


def get_request_tools(body):
    return {tool["function"]["name"]: tool["function"] for tool in body["tools"]}


def set_timeout(game, seconds):
    """Set the server's timeout to `seconds`. Call it after startup, which is slow on a loaded machine."""
    object.__setattr__(game.rpd.daemon.config.settings.mcp["oracle"], "timeout", seconds)


async def test_the_model_calls_a_stdio_servers_tool_only_under_a_preset_that_allows_it(model):
    async with open_game(model, STDIO_SETTINGS) as game:
        await play_tool_call(game, model, "oracle_lookup", query="wyverns")
        await (await game.rpd.new_game("dm")).say("Hello.")
    lookup = get_request_tools(model.requests[0])["oracle_lookup"]
    assert (lookup["description"], lookup["parameters"]["required"]) == ("Looks a thing up.", ["query"])
    assert model.requests[1]["messages"][-1]["content"] == "All about wyverns."
    assert "oracle_lookup" not in get_request_tools(model.requests[2])


async def test_a_stdio_server_gets_only_its_own_keys_shows_none_and_stops_with_rpd(model, monkeypatch):
    monkeypatch.setenv("RPD_API_KEY", "rpd-key")
    monkeypatch.setenv("OPENAI_API_KEY", "provider-key")
    async with open_game(model, STDIO_SETTINGS) as game:
        server_info = await get_server_info(game)
        error_result = await play_tool_call(game, model, "oracle_refuse")
        assert API_KEY not in repr(game.rpd.daemon.config.settings)
    assert [name for name in server_info["environment"] if name.endswith("KEY")] == ["ORACLE_KEY"]
    assert error_result["error"]["code"] == "mcp_tool_failed"
    assert "The key *** has expired." in get_prompt_text(model.requests[-1])
    with pytest.raises(ProcessLookupError):
        os.kill(server_info["pid"], 0)


async def test_images_are_stored_as_assets_and_omitted_content_is_reported(model):
    async with open_game(model, STDIO_SETTINGS) as game:
        result = await play_tool_call(game, model, "oracle_paint", data=base64.b64encode(build_image()).decode())
        (asset,) = (await game.call_tool("rp_assets", action="list"))["assets"]
        await play_tool_call(game, model, "oracle_misbehave", how="ramble")
        long_text = (await game.get_tool_results("oracle_misbehave"))[0]["value"]["text"]
    assert [image["id"] for image in result["value"]["pictures"]] == [asset["id"]]
    result_text = model.requests[1]["messages"][-1]["content"]
    assert all(part in result_text for part in ("Here it is.", asset["id"], "Left out a picture", "Left out: audio"))
    assert long_text.endswith("too long to keep.]")


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("die", "exited with status 3"),
        ("endless line", "sent more than 32 MiB at once"),
        ("endless lines", "wrote 20,000 lines without a request"),
    ],
)
async def test_a_server_that_exits_or_floods_stdout_gives_a_tool_error_and_reconnects(model, how, cause):
    async with open_game(model, STDIO_SETTINGS) as game:
        with capture_logs() as logs:
            failed = await play_tool_call(game, model, "oracle_misbehave", how=how)
            await wait_for_state(game.rpd, "connected")
        retry_result = await play_tool_call(game, model, "oracle_lookup", query="owls")
    assert (failed["error"]["code"], retry_result["value"]) == ("mcp_unavailable", {"text": "All about owls."})
    assert [line["cause"] for line in logs if line["event"] == "mcp_server_down"] == [cause]
    assert all(map(has_request_prefix, model.requests[1:], model.requests, strict=False))


async def test_a_slow_call_times_out_and_only_a_frozen_server_is_restarted(model):
    async with open_game(model, STDIO_SETTINGS) as game:
        first = await get_server_info(game)
        set_timeout(game, 0.5)
        slow = await play_tool_call(game, model, "oracle_misbehave", how="dawdle")
        set_timeout(game, 60)
        assert (await get_server_info(game))["pid"] == first["pid"]
        set_timeout(game, 0.5)
        frozen = await play_tool_call(game, model, "oracle_misbehave", how="freeze")
        set_timeout(game, 60)
        await wait_for_state(game.rpd, "down")
        await wait_for_state(game.rpd, "connected")
        assert (await get_server_info(game))["pid"] != first["pid"]
    assert slow["error"]["code"] == frozen["error"]["code"] == "mcp_timeout"


async def test_an_http_server_gets_its_headers_and_keeps_its_tools_while_down_even_over_a_restart(model, port):
    async with run_http_server(port) as settings, open_game(model, settings) as game:
        assert (await get_server_info(game))["headers"]["authorization"] == f"Bearer {API_KEY}"
        huge = await play_tool_call(game, model, "oracle_misbehave", how="one huge answer")
        await wait_for_state(game.rpd, "connected")
        with capture_logs() as logs:
            died = await play_tool_call(game, model, "oracle_misbehave", how="die")
            await game.rpd.restart()
            down = await get_status(game.rpd)
            error_result = await play_tool_call(game, model, "oracle_lookup", query="owls")
        async with run_http_server(port):
            await wait_for_state(game.rpd, "connected")
            assert await game.call_tool("oracle_lookup", query="owls") == {"text": "All about owls."}
    assert huge["error"] and died["error"]["code"] == error_result["error"]["code"] == "mcp_unavailable"
    assert (down.state, "oracle_lookup" in down.tools) == ("down", True)
    assert API_KEY not in repr([logs, down, model.requests])
    assert all(map(has_request_prefix, model.requests[1:], model.requests, strict=False))


async def test_a_nonexistent_command_is_reported_and_turns_still_complete(model, tmp_path):
    async with open_game(model, {"command": str(tmp_path / "missing")}) as game:
        assert (await get_status(game.rpd)).problem == "could not be started (No such file or directory)"
        assert (await expect_api_error(game.call_tool("oracle_lookup"))).code == "unknown_tool"
        assert (await game.say("Hello."))["status"] == "completed"


@pytest.mark.parametrize(
    "server", [{}, {"args": [API_KEY]}, {"command": "a", "url": "http://127.0.0.1/"}, {"url": f"ftp://{API_KEY}"}]
)
def test_invalid_server_settings_are_rejected_by_name_without_their_values(server):
    with pytest.raises(Invalid, match=r"mcp\.oracle") as raised:
        load_settings(mcp={"oracle": server})
    assert API_KEY not in raised.value.message
