import asyncio
import sys

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from rpd.loop.hooks import Offer, StepHook
from rpd.sessions.extensions import Always
from tests.support.bundles import query_sqlite
from tests.support.client import TOKEN, InProcessRpd
from tests.support.model_server import HttpError, build_tool_call

pytestmark = pytest.mark.sqlite_only
API_KEY = "sk-very-secret-key"
ROLL_CALL = build_tool_call("roll_die", {"sides": 20})


@pytest.fixture(autouse=True)
def cli_environment(monkeypatch):
    monkeypatch.setenv("RPD_TOKEN", TOKEN)


async def run_doctor(*options):
    """Run `rpd doctor`, assert the invariants of every run, and return its output with whitespace collapsed."""
    result = await asyncio.to_thread(CliRunner().invoke, app, ["doctor", *options], catch_exceptions=False)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    failure_indexes = [index for index, line in enumerate(lines) if line.startswith("FAIL")]
    assert result.exit_code == bool(failure_indexes), result.output
    assert all(lines[index + 1].startswith("Fix: ") for index in failure_indexes)
    assert API_KEY not in result.output
    assert TOKEN not in result.output
    return "\n".join(lines)


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


async def test_a_new_home_passes():
    output = await run_doctor()
    assert "note Model The scripted demo plays." in output
    assert output.endswith("Nothing failed.")


@pytest.mark.parametrize("rpd_settings", [{"image_model": "paint", "image_base_url": "http://127.0.0.1:1"}])
async def test_a_running_daemon_probes_its_model_and_generates_no_image(game, model, monkeypatch):
    monkeypatch.setattr("rpd.features.image_generation.client.ImageClient.generate_image", None)
    await game.say("Hello.")
    model.script = [ROLL_CALL]
    output = await run_doctor()
    assert "ok Model mock answers and calls tools." in output
    assert "ok Caching" in output
    assert "note Images paint is set, and was not tried." in output
    assert "rp:lore" in output.partition("last ran well")[2].splitlines()[0]
    assert model.requests[-1] == model.requests[-2]


async def test_an_image_is_generated_with_the_picture_option(model):
    async with InProcessRpd(None, image_model="paint", image_base_url=model.url, image_api_key=API_KEY):
        assert "FAIL Images" in await run_doctor("--picture")


async def test_a_model_that_rejects_its_key_or_calls_no_tool_fails(model):
    async with InProcessRpd(model, api_key=API_KEY):
        model.script = [HttpError(401, f"Incorrect API key: {API_KEY}")]
        assert "FAIL Model The API key for mock was not accepted." in await run_doctor()
        assert "FAIL Model mock answers, but did not call the test tool." in await run_doctor()


async def test_a_model_that_reports_no_caching_gets_a_note(rpd, model):
    usage = model.build_usage
    model.build_usage, model.script = lambda tokens: usage(type(tokens)(tokens.prompt, 0)), [ROLL_CALL]
    assert "note Caching A repeated prompt was not reported as cached." in await run_doctor()


async def test_a_hook_is_reported_as_failing_until_it_succeeds_again():
    errors = [ValueError(API_KEY)]

    async def run_hook(step):
        if errors:
            raise errors.pop()
        return Offer()

    async with InProcessRpd(None, plugins=[lambda services: [Always(StepHook("weather", run_hook))]]) as rpd:
        game = await rpd.new_game()
        await game.say("Hello.")
        assert f"FAIL Hooks weather last failed with ValueError, in turn 1 of {game.id}." in await run_doctor()
        await game.say("Again.")
        assert "FAIL" not in await run_doctor()


async def test_a_broken_preset_skill_style_server_and_vault_are_each_reported(home, tmp_path):
    write_file(home / "presets/odd/preset.toml", 'extends = "dm"\ninjectors = ["rp:weather"]')
    write_file(home / "skills/ships/SKILL.md", "No front matter.")
    write_file(home / "style.toml", "pace = 9")
    server = f"[mcp.dead]\ncommand = '{sys.executable}'\nargs = ['-c', '', '{API_KEY}']"
    write_file(home / "config.toml", f"{server}\n[vault]\npath = '{tmp_path / 'gone'}'")
    output = await run_doctor()
    for expected in (
        "Presets The preset odd",
        "Skills The skill ships",
        f"Style {home / 'style.toml'}",
        "MCP The server dead",
        "Vault The vault",
    ):
        assert f"FAIL {expected}" in output


@pytest.mark.parametrize("config", [f'api_key = "{API_KEY}', f'port = "{API_KEY}"', f'api_kee = "{API_KEY}"'])
async def test_a_bad_config_is_explained(home, config):
    write_file(home / "config.toml", config)
    output = await run_doctor()
    assert "FAIL Settings" in output
    assert "ok Skills" in output


async def test_a_bad_variable_is_explained(monkeypatch):
    monkeypatch.setenv("RPD_PORT", API_KEY)
    assert "FAIL Settings Invalid setting: port" in await run_doctor()


async def test_a_home_that_cannot_be_written_is_explained(home):
    write_file(home, "A file, where even root can make no folder.")
    output = await run_doctor()
    assert "FAIL Home rpd cannot write to" in output
    assert "ok Presets" in output


async def test_corrupt_secrets_are_explained(home):
    write_file(home / "secrets.json", API_KEY)
    assert "FAIL Home" in await run_doctor()


async def test_a_corrupt_database_is_not_modified_and_the_other_checks_still_run(home, model):
    write_file(home / "config.toml", f'model = "mock"\nbase_url = "{model.url}"')
    write_file(home / "presets/odd/preset.toml", "not toml")
    write_file(home / "rpd.sqlite3", corrupt_content := "Not a database. " * 500)
    model.script = [ROLL_CALL]
    output = await run_doctor()
    assert all(expected in output for expected in ("FAIL Database", "rpd restore", "ok Model", "FAIL Presets"))
    assert (home / "rpd.sqlite3").read_text() == corrupt_content


async def test_a_newer_database_asks_for_an_upgrade(home):
    await run_doctor()
    query_sqlite(home, "UPDATE alembic_version SET version_num = '9999'")
    assert "FAIL Database A newer version of rpd" in await run_doctor()


async def test_a_model_that_needs_the_two_phase_mode_gets_a_note(rpd, model):
    model.script = ["I rolled a 12.", '{"calls": [{"tool": "roll_die", "arguments": {"sides": 20}}]}']
    output = await run_doctor()
    assert "note Model mock answers and plays in the two-phase mode." in output
    assert "RPD_TOOL_MODE=two_phase" in output
