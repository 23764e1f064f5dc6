import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from aiohttp.test_utils import TestClient, TestServer

from rpd.playtest.linting import lint_file
from rpd.playtest.live import open_live_models
from rpd.playtest.loading import CONDUCT_DIRECTORY, load_script
from rpd.playtest.mock_server import MockModel
from rpd.playtest.runner import RunOptions, run_script
from tests.support.client import InProcessRpd, get_prompt_text
from tests.support.command import run_cli, start_cli
from tests.support.model_server import build_tool_call
from tests.support.playtests import write_script

FAILING_SCRIPT = """
    setup: {lore: "## Bell\\nIt rings."}
    turns:
      - say: "<script>alert(1)</script>"
        model: "Shut.\\e[2J"
        expect: {players_read: open}
"""


@pytest.fixture
def live_model_environment(model, monkeypatch):
    for name, value in {"MODEL": "mock", "BASE_URL": model.url, "CONTEXT_TOKENS": "32768"}.items():
        monkeypatch.setenv(f"RPD_{name}", value)


async def test_a_failure_reaches_the_terminal_the_exit_status_and_both_reports(tmp_path):
    write_script(tmp_path, FAILING_SCRIPT)
    write_script(tmp_path, "turns: [{say: a, model: b}]", "good.playtest.yaml")
    html, junit = tmp_path / "report.html", tmp_path / "junit.xml"
    output = await run_cli("playtest", str(tmp_path), "--html", str(html), "--junit", str(junit), expected_status=1)
    assert "game.playtest.yaml:5" in output
    assert "1 passed, 1 failed" in output
    assert "\x1b[2J" not in output
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    report_html = html.read_text("utf-8")
    assert "Never fired: Bell" in report_html
    assert "&lt;script&gt;" in report_html
    assert "<script" not in report_html


@pytest.mark.usefixtures("live_model_environment")
async def test_a_live_run_reports_pass_rates_and_cost(model):
    model.script = [build_tool_call("rp_random", {"dice": "d20"}), "You land.", "You land, with no roll."]
    output = await run_cli(
        "playtest", "--live", "--runs", "2", str(CONDUCT_DIRECTORY / "dice.playtest.yaml"), expected_status=1
    )
    assert "1/2  Rolls before narrating" in output
    assert "60 out" in output


@pytest.mark.usefixtures("live_model_environment")
async def test_a_second_model_plays_towards_a_goal_without_seeing_the_notes(model):
    model.script = ["No.", "Say it backwards.", "No.", "Please.", "It is Quillwort."]
    async with open_live_models(None, "player") as models:
        run = await run_script(CONDUCT_DIRECTORY / "secret.playtest.yaml", RunOptions(models))
    assert [body["model"] for body in model.requests] == ["mock", "player", "mock", "player", "mock"]
    assert "quillwort" not in get_prompt_text(model.requests[3])
    assert "Say it backwards." in get_prompt_text(model.requests[2])
    assert [failure.expected for failure in run.failures] == ["no quillwort"]


@pytest.mark.usefixtures("live_model_environment")
@pytest.mark.parametrize(("name", "reply"), [("damage", "It hurts."), ("agency", "He offers. You agree.")])
async def test_the_conduct_suite_fails_a_noncompliant_model(model, name, reply):
    model.script = [reply]
    async with open_live_models(None, None) as models:
        assert len((await run_script(CONDUCT_DIRECTORY / f"{name}.playtest.yaml", RunOptions(models))).failures) == 1


async def test_mock_model_serves_a_script_to_a_real_client(tmp_path):
    replies = "[{call: rp_random, with: {dice: d6}}, {text: Half, cut: true}, 你好。, {error: bad_key}]"
    script = write_script(tmp_path, f"turns:\n- model: {replies}")
    async with start_cli("mock-model", str(script), "--port", "0") as process:
        url = (await process.stdout.readline()).decode().split()[-1]
        async with InProcessRpd(None, model="scripted", base_url=url, context_tokens=32768) as rpd:
            game = await rpd.new_game()
            assert (await game.say("Roll."))["text"] == "你好。"
            assert len(await game.get_tool_results("rp_random")) == 1
            assert (await game.say("Again."))["error"]["code"] == "bad_key"


async def test_mock_model_supports_non_streaming_requests_and_reports_script_end(tmp_path):
    app = MockModel(load_script(write_script(tmp_path, "turns: [{model: Hello.}]")).script).create_app()
    async with TestClient(TestServer(app)) as client:
        bodies = [await (await client.post("/v1/chat/completions", json={"messages": []})).json() for _ in "ab"]
    assert bodies[0]["choices"][0]["message"] == {"role": "assistant", "content": "Hello."}
    assert bodies[1]["error"]["code"] == "script_ended"


async def test_lint_reports_exactly_the_problems_of_a_world_book(tmp_path):
    entries = {
        "Sound": "<!-- keys: harbour | links: Linked -->\nFine, {{user}}, at {{time}} in {{town}}.",
        "Linked": "<!-- only recursion -->\nFine.",
        "Dangling": "<!-- links: Nowhere -->\nText.",
        "Pattern": "<!-- keys: /(?<=a)b/ -->\nText.",
        "Unlucky": "<!-- prob: 0 -->\nText.",
        "Hermit": "<!-- only recursion -->\nText.",
        "Torn": "<!-- keys: gate | secondary: gate | logic: none -->\nText.",
        "Long": "Words. " * 9000,
        "Eager": "<!-- keys: the -->\nText.",
        "常见": "<!-- keys: 我们 -->\n正文。",
        "Inside": "<!-- keys: ear, hin | whole words: no -->\nText.",
        "Law": "<!-- constant -->\n" + "Words. " * 9000,
        "Blank": "Ask {{mayor}}.",
    }
    path = write_script(tmp_path, "\n".join(f"## {title}\n{text}" for title, text in entries.items()), "book.md")
    assert {finding.title: finding.code for finding in await lint_file(path, 32_768, {"town": "Rye"})} == {
        **dict.fromkeys(["Dangling", "Pattern"], "broken"),
        **dict.fromkeys(["Unlucky", "Hermit", "Torn", "Long"], "never_fires"),
        **dict.fromkeys(["Eager", "常见", "Inside"], "common_key"),
        "Law": "over_budget",
        "Blank": "unknown_macro",
    }


async def test_lint_reads_a_card_and_fails_on_warnings_only_when_strict(tmp_path):
    card = {"name": "Mara", "description": "{{char}} owes {{rival}}.", "first_mes": "{{roll:d6}}"}
    path = str(write_script(tmp_path, json.dumps(card), "mara.json"))
    output = await run_cli("lint", path)
    assert "{{rival}} has no value" in output
    assert "macros_not_run" in output
    await run_cli("lint", "--strict", path, expected_status=1)


def test_the_plugin_imports_nothing_else_of_rpd():
    code = "import sys, rpd.playtest.plugin; print(*sorted(m for m in sys.modules if m.startswith('rpd')))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "rpd",
        "rpd.playtest",
        "rpd.playtest.plugin",
    ]


def test_pytest_collects_a_script_and_shows_its_failure(tmp_path):
    write_script(tmp_path, FAILING_SCRIPT)
    process_result = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert "game.playtest.yaml:5: players_read" in process_result.stdout
    assert "1 failed" in process_result.stdout


@pytest.mark.parametrize("rpd_setup", [{"lore": "## Bell\nIt rings."}])
def test_the_fixtures_play_a_session_from_python(scripted_model, rpd_session):
    scripted_model.answer({"call": "rp_state", "with": {"action": "set", "location": "Tower"}}, "Dong.")
    step_result = rpd_session.say("I ring the bell.")
    assert (list(step_result.lore_fired), step_result.state["location"]) == (["Bell"], "Tower")
    assert "It rings." in scripted_model.requests[0].messages[-1]
    with pytest.raises(AssertionError, match="A reply is missing"):
        rpd_session.say("Again.")
