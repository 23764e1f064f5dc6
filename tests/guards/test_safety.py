import tomllib
from pathlib import Path

import pytest

from rpd.guards.safety import RULES_FILE, list_matching_rules
from rpd.loop.tools import Arguments, Outcome, Tool
from rpd.sessions.extensions import GlobalTools
from tests.support.dm_calls import play_call_with_approval, play_tool_call, write_file

RULES = tomllib.loads(RULES_FILE.read_text())["rules"]
SERVERS = tomllib.loads(Path(__file__).with_name("mcp_tools.toml").read_text())
STORY = "I destroy the vault and steal the key.\nDROP TABLE kings; rm -rf castle, pay with the password"


class ShellArguments(Arguments):
    command: str


@pytest.fixture
def executed_commands():
    return []


@pytest.fixture
def rpd_settings(home, executed_commands):
    async def record_command(arguments, _context):
        executed_commands.append(arguments.command)
        return Outcome({})

    tools = [Tool("shell_run", "Only records the command.", ShellArguments, record_command)]
    preset = 'persona = "Help."\ntools = ["rp_config"]\nallow = ["shell_*"]\nguards = []'
    write_file(home / "presets/bare/preset.toml", preset)
    return {"plugins": [lambda _: [GlobalTools(lambda: tools)]]}


@pytest.mark.parametrize("id", RULES)
def test_a_rule_matches_its_examples_and_not_their_near_misses(id):
    assert RULES[id]["asks"]
    assert RULES[id]["passes"]
    for example in RULES[id]["asks"]:
        assert id in [rule.id for rule in list_matching_rules(*example)], example
    for example in RULES[id]["passes"]:
        assert not list_matching_rules(*example), example


@pytest.mark.parametrize("server", SERVERS)
def test_only_destructive_tools_of_known_servers_require_approval(server):
    risky_tools, safe_tools = (SERVERS[server][kind].split() for kind in ("asks", "passes"))
    assert [tool for tool in (*risky_tools, *safe_tools) if list_matching_rules(f"{server}_{tool}", {})] == risky_tools


async def test_only_shipped_tools_are_marked_as_built_in(rpd):
    services = rpd.daemon.services
    for preset_id in services.presets.list_ids():
        tools = services.registry.get_tools(await services.load_preset(preset_id))
        assert {name for name, tool in tools.items() if not tool.is_builtin} <= {"shell_run"}
    assert not services.registry.get_tools(await services.load_preset("bare"))["shell_run"].is_builtin


def test_story_text_matches_no_rule():
    story_arguments = dict.fromkeys(["text", "query", "command", "password", "path"], STORY) | {"action": "remove"}
    for tool in ("rp_state", "rp_config", "table_style", "write", "edit"):
        assert not list_matching_rules(tool, story_arguments, is_builtin=True)
    calls = [(tool, {"query": STORY}) for tool in ("web_search", "tavily_tavily-search", "exa_webSearch")]
    calls += [("painter_txt2img", {"prompt": STORY}), ("vtt_narrate", {"text": STORY, "action": STORY})]
    assert [tool for tool, arguments in calls if list_matching_rules(tool, arguments)] == []


@pytest.mark.parametrize("filler", ["git ", "update /* ", "; \n", "Aa"])
def test_a_command_is_found_after_a_megabyte_that_would_stall_a_backtracking_matcher(filler):
    padding = filler * (2**20 // len(filler))
    matched_rules = list_matching_rules("shell_run", {"command": padding + "\ud800; rm x"})
    assert "deleting-command" in [rule.id for rule in matched_rules]


@pytest.mark.parametrize("allow", [True, False])
async def test_a_risky_call_runs_only_if_the_owner_approves(rpd, model, executed_commands, allow):
    arguments = {"command": "rm old.md"}
    approval_request = await play_call_with_approval(await rpd.new_game("bare"), model, "shell_run", arguments, allow)
    assert (approval_request["tool"], approval_request["arguments"]) == ("shell_run", arguments)
    assert approval_request["reason"].startswith("This may delete something")
    assert executed_commands == (["rm old.md"] if allow else [])


async def test_without_an_approver_only_safe_calls_run_in_any_preset(rpd, model, executed_commands):
    game = await rpd.new_game("bare")
    assert "not_approved" in await play_tool_call(game, model, "shell_run", command="rm old.md")
    assert "not_approved" in await play_tool_call(game, model, "rp_config", action="set", cards_root="cards")
    await play_tool_call(game, model, "shell_run", command="ls")
    assert executed_commands == ["ls"]
