import asyncio

import pytest

from rpd.loop.tools import Arguments, Outcome, Tool
from rpd.sessions.extensions import GlobalTools
from tests.support.client import InProcessRpd, get_prompt_text
from tests.support.model_server import build_tool_call


class NameArguments(Arguments):
    name: str


@pytest.fixture
def write_preset(home):
    def write_file(text):
        (home / "presets" / "mine").mkdir(parents=True, exist_ok=True)
        (home / "presets" / "mine" / "preset.toml").write_text(f'extends = "dm"\n{text}')

    return write_file


async def echo_name(arguments, _context):
    return Outcome({"name": arguments.name})


def get_tool_names(body):
    return [tool["function"]["name"] for tool in body["tools"]]


async def test_a_preset_gets_only_allowed_global_tools_and_the_owner_can_revoke_one(model, write_preset):
    tools = [Tool(name, "Echoes.", NameArguments, echo_name) for name in ("web_search", "shell_run")]
    write_preset('allow = ["web_*"]')
    async with InProcessRpd(model, plugins=[lambda _: [GlobalTools(lambda: tools)]]) as rpd:
        game = await rpd.new_game("mine")
        model.script = [[build_tool_call("web_search", {"name": "a"}), build_tool_call("shell_run", {"name": "a"})]]
        await game.say("Look it up.")
        write_preset("allow = []")
        model.script = [build_tool_call("web_search", {"name": "b"})]
        await game.say("Again.")
        error_codes = [
            item["error"] and item["error"]["code"] for item in await game.get_story() if item["type"] == "tool"
        ]
    assert error_codes == [None, "unknown_tool", "denied"]
    assert {"web_search", "shell_run"} & set(get_tool_names(model.requests[0])) == {"web_search"}


async def test_a_tool_and_its_guidance_are_sent_only_while_it_is_enabled(model, write_preset):
    tool = Tool(
        "echo", "Echoes.", NameArguments, echo_name, offered=lambda log: log.state.turn > 1, guidance="Echo often."
    )
    write_preset('tools = ["...", "echo"]')
    async with InProcessRpd(model, plugins=[lambda _: [tool]]) as rpd:
        game = await rpd.new_game("mine")
        assert await game.call_tool("echo", name="a person") == {"name": "a person"}
        await game.say("One.")
        await game.say("Two.")
    assert [("echo" in get_tool_names(body), "Echo often." in get_prompt_text(body)) for body in model.requests] == [
        (False, False),
        (True, True),
    ]
    assert "rp_state" in get_tool_names(model.requests[1])


async def test_overlapping_calls_run_concurrently_and_are_stored_in_call_order(model, write_preset):
    second_ran = asyncio.Event()

    async def wait_for_other_call(arguments, context):
        await second_ran.wait() if arguments.name == "first" else second_ran.set()
        return await echo_name(arguments, context)

    write_preset('tools = ["meet"]')
    async with InProcessRpd(
        model, plugins=[lambda _: [Tool("meet", "Meets.", NameArguments, wait_for_other_call, overlaps=True)]]
    ) as rpd:
        game = await rpd.new_game("mine")
        model.script = [[build_tool_call("meet", {"name": "first"}), build_tool_call("meet", {"name": "second"})]]
        await game.say("Go.")
        assert [result["value"]["name"] for result in await game.get_tool_results("meet")] == ["first", "second"]
