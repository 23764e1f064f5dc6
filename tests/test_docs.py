"""The manual's links resolve, and its examples run."""

import asyncio
import json
import os
import re
import shlex
import shutil
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest
import typer.main

from rpd.cli import app
from rpd.config.presets import PresetLoader
from rpd.config.settings import validate_settings
from tests.support.cards import build_card_png
from tests.support.client import TOKEN, get_prompt_text
from tests.support.model_server import NARRATION

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
CODE_FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def list_examples(language, *names):
    pages = [ROOT / "docs" / f"{name}.md" for name in names] or PAGES
    return [code for page in pages for kind, code in CODE_FENCE.findall(page.read_text("utf-8")) if kind == language]


def read_prose(page):
    return CODE_FENCE.sub("", page.read_text("utf-8"))


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def list_links(page):
    return re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", re.sub(r"`[^`\n]*`", "", read_prose(page)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    for path, anchor in list_links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in list_anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= dict(list_links(ROOT / "README.md")).keys()


@pytest.mark.parametrize(
    "line",
    [line for code in list_examples("sh") for line in re.findall(r"(?:^| )rpd( [^|&>\n]*)", code, re.MULTILINE)],
)
def test_every_command_and_option_exists(line):
    command = typer.main.get_command(app)
    tokens = shlex.split(line, comments=True)
    # The first `rpd` was a user or container name, not the command.
    if tokens[:1] in (["rpd"], ["RPD_HOME=/var/lib/rpd"]):
        tokens = tokens[-1:]
    while tokens and hasattr(command, "commands") and not tokens[0].startswith("-"):
        command = command.commands[tokens.pop(0)]
    option_names = {name for parameter in command.params for name in parameter.opts}
    assert {token for token in tokens if token.startswith("-")} <= option_names


@pytest.mark.parametrize("code", list_examples("toml", "friends", "mcp", "plugins", "server", "vault"))
def test_every_example_setting_and_preset_is_accepted(code, home):
    values = tomllib.loads(code)
    if "extends" in values:
        (home / "presets/mine").mkdir(parents=True)
        (home / "presets/mine/preset.toml").write_text(code)
        assert PresetLoader(home).load_preset("mine").is_tool_allowed("wiki_read")
    elif "project" not in values:
        assert validate_settings(values).model_fields_set >= values.keys()


async def run_example(rpd, command, code, working_directory):
    environment = os.environ | {"RPD_TOKEN": TOKEN}
    script = code.replace("http://127.0.0.1:8417", rpd.url)
    process = await asyncio.create_subprocess_exec(
        *command, script, env=environment, cwd=working_directory, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="needs curl and jq")
async def test_the_curl_examples_play_and_import(rpd, model, tmp_path):
    output = await run_example(rpd, ["bash", "-ec"], list_examples("sh", "api")[0], tmp_path)
    assert ('"completed"' in output, '"total"' in output) == (True, True)
    assert "I open the door." in get_prompt_text(model.requests[0])
    (tmp_path / "mara.png").write_bytes(build_card_png())
    (code,) = (code for code in list_examples("sh", "cards") if code.startswith("curl"))
    assert "error" not in json.loads(await run_example(rpd, ["bash", "-ec"], code, tmp_path))


async def test_the_openai_client_example_plays(rpd, model, tmp_path):
    (code,) = list_examples("python", "chat-clients")
    await run_example(rpd, [sys.executable, "-c"], f"token = {TOKEN!r}\n{code}", tmp_path)
    assert "I open the door." in get_prompt_text(model.requests[0])


async def test_the_streaming_example_prints_the_reply(rpd, model, tmp_path):
    code = f"""
import asyncio, contextlib, rpd
async def main():
    async with rpd.open_home(home="other", model="mock", base_url={model.url!r}) as home:
        game = await home.new_game()
{textwrap.indent(list_examples("python", "python-api")[1], " " * 8)}
asyncio.run(main())
"""
    assert await run_example(rpd, [sys.executable, "-c"], code, tmp_path) == NARRATION


async def test_the_first_playtest_and_the_pytest_example_pass(rpd, tmp_path):
    (tmp_path / "first.playtest.yaml").write_text(list_examples("yaml", "playtests")[0])
    (tmp_path / "test_bell.py").write_text(f"import pytest\n{list_examples('python', 'playtests')[0]}")
    (tmp_path / "my-world.md").write_text("## The drowned bell\n<!-- keys: bell -->\nIt tolls at low water.")
    assert "2 passed" in await run_example(rpd, [sys.executable, "-m", "pytest"], ".", tmp_path)


async def test_the_example_calls_of_tools_are_accepted(game):
    await game.call_tool("rp_state", action="set", items=[{"name": "torch", "quantity": 2, "to": "Kira"}])
    await game.call_tool("rp_state", action="set", counters=[{"name": "HP", "character": "Kira", "value": 12}])
    await game.call_tool("write", path="notes/plot.md", text="The duke lies.")
    calls = {"rp_state": ("campaign", 0), "rp_table": ("dice", 1), "map": ("maps", 0), "edit": ("files", 0)}
    for tool, (page, index) in calls.items():
        await game.call_tool(tool, **json.loads(list_examples("json", page)[index]))
    assert (await game.call_tool("rp_state", action="get"))["location"] == "Gate"


async def test_the_example_world_book_skill_and_style_reach_the_model(rpd, model, home):
    (home / "skills/ships").mkdir(parents=True)
    (home / "skills/ships/SKILL.md").write_text(list_examples("markdown", "skills")[0])
    (home / "style.toml").write_text(list_examples("toml", "style")[0])
    game = await rpd.new_game()
    await game.say("Hello.")
    (game.directory / "rp-worldbook.md").write_text("\n".join(list_examples("markdown", "world-book")), "utf-8")
    await game.say("The caravan stops at the 客栈.")
    request = get_prompt_text(model.requests[-1])
    expected = ("Sailing, storms", "harm to children", "white dust", "payment in news", "镇上唯一的客栈")
    assert [text for text in expected if text not in request] == []
    assert "A note to myself" not in request
