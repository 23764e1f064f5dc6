import json

import pytest

from rpd.text import estimate_tokens
from tests.support.client import has_request_prefix
from tests.support.model_server import build_tool_call
from tests.support.rules import create_campaign
from tests.support.seats import invite_player
from tests.support.summarizing_server import SummarizingServer, is_summary_request

PLACES = {"places": [{"name": "Mill"}]}


def serialize_tools(request):
    return json.dumps(request["tools"], separators=(",", ":"), ensure_ascii=False)


def list_tool_names(request):
    return [tool["function"]["name"] for tool in request["tools"]]


async def test_free_form_definitions_fit_7000_bytes_and_list_the_rp_tools(rpd, model):
    await (await rpd.new_game()).say("Hello.")
    (request,) = model.requests
    assert len(serialize_tools(request).encode()) <= 7_000
    assert sum(name.startswith("rp_") for name in list_tool_names(request)) == 8
    assert "map" not in list_tool_names(request)


async def test_a_tool_is_disclosed_without_changing_the_prefix_and_runs_by_either_name(rpd, model):
    game = await rpd.new_game()
    model.script = [
        build_tool_call("use_tool", {"name": "map"}),
        build_tool_call("use_tool", {"name": "map", "arguments": PLACES}),
        build_tool_call("map", {"move": "Mill"}),
    ]
    await game.say("I walk to the mill.")
    assert "places" in json.loads(model.requests[1]["messages"][-1]["content"])["parameters"]["properties"]
    assert all(map(has_request_prefix, model.requests[1:], model.requests[:-1], strict=True))
    assert [result["error"] for result in await game.get_tool_results("map")] == [None, None]
    assert (await game.call_tool("rp_state", action="get"))["location"] == "Mill"


async def test_use_tool_does_not_bypass_the_scope_or_approval(rpd, model):
    game = await rpd.new_game()
    change = {"action": "set", "macro_name": "user", "macro_value": "Mara"}
    model.script = [
        build_tool_call("use_tool", {"name": "generate_image", "arguments": {}}),
        build_tool_call("use_tool", {"name": "rp_config", "arguments": change}),
    ]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "Go."})
        waiting = await stream.wait_for_event("waiting", lambda event: event["approvals"])
    assert [approval["tool"] for approval in waiting["approvals"]] == ["rp_config"]
    assert "unknown_tool" in model.requests[1]["messages"][-1]["content"]
    assert rpd.daemon.config.settings.macros == {}


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 4096}])
@pytest.mark.parametrize("ruleset", [None, "5e"])
async def test_the_lean_profile_fits_1500_tokens(rpd, model, ruleset):
    game = await create_campaign(rpd, ruleset=ruleset)
    await invite_player(game, "Ana")
    await game.say("Hello.")
    (request,) = model.requests
    assert estimate_tokens(serialize_tools(request) + request["messages"][0]["content"]) <= 1_500


@pytest.mark.parametrize("tool_mode", ["native", "two_phase"])
async def test_a_4096_token_window_holds_a_game_with_compaction(rpd, tool_mode):
    def reply(body):
        return '{"calls": []}' if "response_format" in body else SummarizingServer.narration

    async with SummarizingServer(*[reply] * 60, context_limit=4096) as server:
        await rpd.restart(base_url=server.url, context_tokens=4096, tool_mode=tool_mode, **server.daemon_settings)
        game = await rpd.new_game()
        for turn in range(25):
            assert (await game.say(f"Move {turn}."))["status"] == "completed"
            await game.wait_until_idle()
    assert server.rejected == []
    assert 1 <= sum(map(is_summary_request, server.requests)) <= 3
    assert server.summary in server.requests[-1]["messages"][1]["content"]
