"""`rpd backup`, `rpd restore` and `rpd export` while the daemon is running."""

import asyncio
import json
import re
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rpd.cli import app
from rpd.errors import RpdError
from tests.support.bundles import capture_snapshot, query_sqlite, read_zip_members
from tests.support.cards import build_zip
from tests.support.client import TOKEN, GameClient, InProcessRpd
from tests.support.model_server import StreamPause, build_tool_call

CONFIG = """
# api_key = "sk-old"
API_KEY = "sk-typed"
token = "typed-token"
fallback_base_url = "https://me:sk-password@example.invalid/v1?key=sk-query"
mcp.search.url = "https://example.invalid/sk-in-path/mcp"
context_tokens = 4096
macros = {key = "brass"}
"""


@pytest.fixture(autouse=True)
def cli_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RPD_TOKEN", TOKEN)


async def invoke_cli(*arguments, home=None):
    environment = {"RPD_HOME": str(home)} if home else {}
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments, env=environment, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


async def expect_error_code(*arguments, **options):
    with pytest.raises(RpdError) as raised:
        await invoke_cli(*arguments, **options)
    return raised.value.code


async def test_a_backup_of_a_running_home_restores_every_session_and_file(game, model, home, tmp_path):
    await game.call_tool("rp_lore", action="set", title="Harbour", content="It freezes.")
    await game.say("I watch a gull.")
    before = await capture_snapshot(game)
    await invoke_cli("backup", "all.zip")
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    async with InProcessRpd(model, home=tmp_path / "new") as restored_rpd:
        copy = GameClient(restored_rpd, game.id)
        assert await capture_snapshot(copy) == before
        await game.say("To the harbour.")
        await copy.say("To the harbour.")
        assert model.requests[-1] == model.requests[-2]


def write_files(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(name)


async def test_backup_includes_the_whole_home_except_caches_and_reported_unknown_files(game, home, tmp_path):
    included = ["style.toml", "skills/a/SKILL.md", "presets/a/preset.toml", "workspace/港/a.json", "mine/a.md"]
    included += ["rulesets/a.toml"]
    excluded = ["cache/cards/index", "config.toml~", ".git/HEAD"]
    write_files(home, included + excluded)
    output = await invoke_cli("backup", "all.zip")
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    assert [(tmp_path / "new" / name).read_text() for name in included] == included
    assert Path("all.zip").stat().st_mode & 0o077 == 0
    assert not read_zip_members(Path("all.zip").read_bytes()).keys() & set(excluded)
    assert re.findall(r"Left out .*/(.*):", output) == [".git", "config.toml~"]


async def test_an_external_workspace_is_restored_into_the_home_and_other_external_paths_are_reported(
    game, home, tmp_path
):
    await game.wait_until_idle()
    write_files(tmp_path, ["desk/a.md"])
    write_files(home, ["workspace/stale.md"])
    (home / "config.toml").write_text("workspace = '../desk'\ncards_root = '../cards'\nvault.path = '~/notes'")
    output = await invoke_cli("backup", "all.zip")
    assert re.findall(r"Left out .*/(.*):", output) == ["cards", "notes", "workspace"]
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    assert [path.name for path in (tmp_path / "new/workspace").iterdir()] == ["a.md"]


async def test_a_backup_during_a_turn_does_not_affect_it_and_the_restored_copy_is_playable(game, model, tmp_path):
    model.script = [build_tool_call("rp_random", {"dice": "d20"}), pause := StreamPause("The door opens.")]
    await game.post("/messages", {"text": "I knock."})
    await pause.reached.wait()
    await invoke_cli("backup", "all.zip")
    pause.release.set()
    await game.wait_until_idle()
    assert (await game.get_texts())[-1] == "The door opens."
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    async with InProcessRpd(model, home=tmp_path / "new") as restored_rpd:
        copy = GameClient(restored_rpd, game.id)
        assert (await copy.get_story())[-1]["status"] == "interrupted"
        assert await copy.get_tool_results("rp_random") == await game.get_tool_results("rp_random") != []
        assert (await copy.say("I knock again."))["status"] == "completed"


async def test_backup_rejects_a_postgresql_home_even_with_a_leftover_sqlite_file(game, home):
    (home / "config.toml").write_text('database_url = "postgresql:///rpd"')
    assert await expect_error_code("backup", "all.zip") == "external_database"
    assert not Path("all.zip").exists()


async def test_backup_includes_a_file_edit_that_was_not_yet_ingested(game, model, tmp_path):
    await game.call_tool("write", path="plot.md", text="Old")
    await game.wait_until_idle()
    (game.directory / "plot.md").write_text("Edited")
    await invoke_cli("backup", "all.zip")
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    async with InProcessRpd(model, home=tmp_path / "new") as restored_rpd:
        assert "Edited" in str(await GameClient(restored_rpd, game.id).call_tool("read", path="plot.md"))


@pytest.mark.parametrize("workspace", ["workspace", ".", ".."])
async def test_a_backup_contains_no_key_token_or_active_dice_secret(game, home, tmp_path, workspace):
    await game.fork(0)
    (home / "config.toml").write_text(f'{CONFIG}workspace = "{workspace}"')
    active_secrets = query_sqlite(home, "SELECT secret FROM dice_secrets WHERE closed_after IS NULL")
    generated_token = json.loads((home / "secrets.json").read_text())["token"]
    assert "Left out the setting mcp" in await invoke_cli("backup", "all.zip")
    files = read_zip_members(Path("all.zip").read_bytes())
    for private_value in (b"sk-", b"typed-token", generated_token.encode(), *(secret for (secret,) in active_secrets)):
        assert not [name for name, data in files.items() if private_value in data]
    assert tomllib.loads(files["config.toml"].decode()) == {
        "fallback_base_url": "https://example.invalid/v1",
        "context_tokens": 4096,
        "macros": {"key": "brass"},
    }
    await invoke_cli("restore", "all.zip", home=tmp_path / "new")
    new_secrets = query_sqlite(tmp_path / "new", "SELECT secret FROM dice_secrets WHERE closed_after IS NULL")
    assert len({*new_secrets, *active_secrets}) == 4
    assert query_sqlite(home, "SELECT secret FROM dice_secrets WHERE closed_after IS NULL") == active_secrets


async def test_a_symlink_is_reported_and_not_followed(game, home):
    await game.wait_until_idle()
    (home / "workspace/keys").symlink_to(home / "secrets.json")
    assert "keys: links are not followed" in await invoke_cli("backup", "all.zip")
    assert "workspace/keys" not in read_zip_members(Path("all.zip").read_bytes())


async def test_nothing_is_overwritten(game, tmp_path):
    await invoke_cli("backup", "all.zip")
    original_bytes = Path("all.zip").read_bytes()
    assert await expect_error_code("backup", "all.zip") == "file_exists"
    assert await expect_error_code("export", "last", "-o", "all.zip") == "file_exists"
    assert await expect_error_code("restore", "all.zip") == "home_in_use"
    assert await expect_error_code("restore", "all.zip", home=tmp_path) == "home_not_empty"
    assert Path("all.zip").read_bytes() == original_bytes


async def test_an_invalid_backup_is_rejected_and_leaves_the_home_empty(game, tmp_path):
    await invoke_cli("backup", "all.zip")
    valid_backup, new_home = Path("all.zip").read_bytes(), tmp_path / "new"
    files = read_zip_members(valid_backup)
    invalid_backups = {
        "not_a_backup": valid_backup[:-100],
        "newer_format": build_zip(files | {"rpd-backup.json": '{"version": 2}'}),
        "archive_escapes": build_zip(files | {"../outside": ""}),
        "storage_failed": build_zip(files | {"rpd.sqlite3": "Not a database" * 99}),
        "damaged_bundle": build_zip(files, 0).replace(b"SQLite format 3", b"SQLite format 4"),
    }
    for code, data in invalid_backups.items():
        Path("bad.zip").write_bytes(data)
        assert await expect_error_code("restore", "bad.zip", home=new_home) == code
    assert await expect_error_code("restore", "absent.zip", home=new_home) == "file_failed"
    Path("again.zip").write_bytes(build_zip({f"top/{name}": data for name, data in files.items()}))
    await invoke_cli("restore", "again.zip", home=new_home)
    assert query_sqlite(new_home, "SELECT id FROM sessions") == [(game.id,)]


async def test_an_empty_home_is_not_backed_up():
    assert await expect_error_code("backup", "all.zip") == "nothing_to_back_up"
    assert not Path("all.zip").exists()


async def test_an_exported_session_restores_with_or_without_a_daemon(game, tmp_path):
    await game.say("雾港")
    assert "Saved 雾港.rpd.zip" in await invoke_cli("export", "last")
    Path("雾港.rpd.zip").rename("backup.dat")
    copy = GameClient(game.rpd, (await invoke_cli("restore", "backup.dat")).split()[-1])
    assert await copy.get_texts() == await game.get_texts()
    await invoke_cli("restore", "backup.dat", home=tmp_path / "new")
    await invoke_cli("export", "雾港", "--as", "story", "-o", "story.md", home=tmp_path / "new")
    assert "**Player**\n\n雾港\n" in Path("story.md").read_text()
