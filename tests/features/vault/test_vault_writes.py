import os
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from rpd.features.vault import guards
from rpd.loop.tools import Arguments, Outcome, Tool
from rpd.sessions.extensions import GlobalTools
from tests.support.client import expect_api_error
from tests.support.dm_calls import play_call_with_approval, play_tool_call, write_file

requires_symlinks = pytest.mark.skipif(os.name != "posix", reason="makes symbolic links")
DENIED_PREFIX = "Error (denied): First read every page of vault/CONTRACT.md"
EDIT_ARGUMENTS = {"path": "vault/People/Odo.md", "old": "stooped", "new": "retired"}


class CommandArguments(Arguments):
    command: str
    cwd: str = ""


@pytest.fixture
def rpd_settings():
    async def run_noop(_arguments, _context):
        return Outcome({})

    tools = [Tool("shell_run", "Runs nothing.", CommandArguments, run_noop)]
    return {"plugins": [lambda _: [GlobalTools(lambda: tools)]]}


@pytest.fixture
def call_as_dm(vault_game, model):
    """A function that plays one vault call and returns its result text. With no subscriber, approvals are denied."""

    async def play_vault_call(tool, path, game=vault_game, **arguments):
        arguments |= {"text": "New."} if tool == "write" else {}
        return await play_tool_call(game, model, tool, path=f"vault/{path}", **arguments)

    return play_vault_call


async def test_the_dm_reads_lists_and_searches_the_vault(vault_game, vault_directory, call_as_dm):
    write_file(vault_directory / "People/odo.png", "\0ferryman")
    assert "A stooped ferryman" in await call_as_dm("read", "people/ODO.md")
    assert await call_as_dm("search", "places", query="maud") == "vault/Places/Coast/Ford.md (page 1): Ask [[Maud]]."
    result = await vault_game.call_tool("search", query="ferryman")
    assert ([row["path"] for row in result["matches"]], result["notes"]) == (["vault/People/Odo.md"], [])
    paths = [row["path"] for row in (await vault_game.call_tool("search", path="vault/"))["files"]]
    assert (len(paths), paths[0]) == (5, "vault/CONTRACT.md")


async def test_a_write_outside_the_drafts_requires_reading_the_contract(vault_directory, call_as_dm):
    assert (await call_as_dm("write", "People/Maud.md")).startswith(DENIED_PREFIX)
    assert not (vault_directory / "People/Maud.md").exists()
    await call_as_dm("read", "contract.md")
    assert (await call_as_dm("write", "people/Maud.md")).startswith("Saved")
    assert (vault_directory / "People/Maud.md").read_text() == "New."


async def test_drafts_need_neither_the_contract_nor_the_owner(vault_directory, call_as_dm):
    assert (await call_as_dm("write", "Drafts/act two/Fog.md")).startswith("Saved")
    assert (await call_as_dm("edit", "drafts/storm.md", old="Perhaps", new="Surely")).startswith("Saved")
    assert (vault_directory / "drafts/Storm.md").read_text() == "Surely a storm.\n"


@requires_symlinks
@pytest.mark.parametrize(
    "path", ["drafts/../People/x.md", "../VAULT/x.md", "drafts/folk/x.md", "drafts-old/x.md", "drafts.md"]
)
async def test_a_path_is_checked_after_it_is_resolved(vault_directory, call_as_dm, path):
    (vault_directory / "drafts/folk").symlink_to(vault_directory / "People")
    assert (await call_as_dm("write", path)).startswith(DENIED_PREFIX)


@requires_symlinks
async def test_no_path_escapes_the_vault_or_enters_its_hidden_directories(vault_game, vault_directory, tmp_path):
    write_file(tmp_path / "private/diary.md", "A secret.")
    (vault_directory / "drafts/out").symlink_to(tmp_path / "private")
    (vault_directory / "drafts/diary.md").symlink_to(tmp_path / "private/diary.md")
    (vault_directory / "drafts/settings").symlink_to(vault_directory / ".obsidian")
    codes = {
        **dict.fromkeys(["drafts/out/diary.md", "drafts/diary.md"], "outside_vault"),
        **dict.fromkeys([".git/x.md", ".OBSIDIAN/x.md", "drafts/settings/x.md", "../../x.md"], "invalid_path"),
    }
    for path, code in codes.items():
        assert (await expect_api_error(vault_game.call_tool("read", path=f"vault/{path}"))).code == code
        assert (await expect_api_error(vault_game.call_tool("write", path=f"vault/{path}", text="x"))).code == code
    assert (await vault_game.call_tool("search", query="secret"))["matches"] == []
    assert (
        await expect_api_error(vault_game.call_tool("write", path="vault/drafts/lint.py", text="x"))
    ).code == "read_only"


async def test_the_contract_read_record_survives_a_restart_and_expires_after_seven_days(rpd, call_as_dm):
    await call_as_dm("read", "CONTRACT.md")
    await rpd.restart()
    now = rpd.daemon.services.now()
    rpd.daemon.services.now = lambda: now + timedelta(days=6, hours=23)
    assert (await call_as_dm("write", "One.md")).startswith("Saved")
    rpd.daemon.services.now = lambda: now + timedelta(days=7)
    assert (await call_as_dm("write", "Two.md")).startswith(DENIED_PREFIX)


async def test_only_this_sessions_dm_reading_every_page_of_the_current_contract_counts(
    vault_game, vault_directory, call_as_dm
):
    await vault_game.call_tool("read", path="vault/CONTRACT.md")
    assert (await call_as_dm("write", "One.md")).startswith(DENIED_PREFIX)
    await call_as_dm("read", "CONTRACT.md")
    assert (await call_as_dm("write", "One.md", await vault_game.fork(2))).startswith(DENIED_PREFIX)
    write_file(vault_directory / "CONTRACT.md", "A new rule.\n" * 600)
    assert (await call_as_dm("write", "One.md")).startswith(DENIED_PREFIX)
    await call_as_dm("read", "CONTRACT.md")
    assert (await call_as_dm("write", "One.md")).startswith(DENIED_PREFIX)
    await call_as_dm("read", "CONTRACT.md", page=2)
    assert (await call_as_dm("write", "One.md")).startswith("Saved")
    assert (await vault_game.post("/vault/forget"))["contract_state"] == "unread"
    assert (await call_as_dm("write", "Two.md")).startswith(DENIED_PREFIX)


async def test_with_no_contract_only_drafts_are_written(vault_directory, call_as_dm):
    (vault_directory / "CONTRACT.md").unlink()
    assert "Until the owner writes vault/CONTRACT.md" in await call_as_dm("write", "CONTRACT.md")
    assert (await call_as_dm("write", "drafts/Fog.md")).startswith("Saved")


@pytest.mark.parametrize("allow", [True, False])
async def test_overwriting_requires_approval_and_keeps_a_copy_since_a_rewind_cannot_undo_it(
    vault_game, vault_directory, model, call_as_dm, home, allow
):
    before = (vault_directory / "People/Odo.md").read_bytes()
    await call_as_dm("read", "CONTRACT.md")
    approval = await play_call_with_approval(vault_game, model, "edit", EDIT_ARGUMENTS, allow)
    assert "rewind will not undo" in approval["reason"]
    await vault_game.rewind(0)
    assert ("retired" in (vault_directory / "People/Odo.md").read_text()) == allow
    copies = (home / "workspace/vault-copies").glob("*/People/Odo.md")
    assert [copy.read_bytes() for copy in copies] == [before] * allow


async def test_overwriting_a_note_requires_its_current_version_and_a_backup_copy(vault_game, vault_directory, home):
    path, note = "vault/People/Odo.md", vault_directory / "People/Odo.md"
    version = (await vault_game.call_tool("read", path=path))["version"]
    write_file(note, "Edited in Obsidian.")
    assert (await expect_api_error(vault_game.call_tool("write", path=path, text="x"))).code == "version_required"
    assert (
        await expect_api_error(vault_game.call_tool("write", path=path, text="x", version=version))
    ).code == "stale_version"
    write_file(home / "workspace/vault-copies", "A file is in the way.")
    assert (await expect_api_error(vault_game.call_tool("edit", path=path, old="Edited", new="x"))).code == "unwritable"
    assert (note.read_text(), [*note.parent.iterdir()]) == ("Edited in Obsidian.", [note])


async def test_a_shell_command_that_names_the_vault_counts_as_a_write(vault_game, vault_directory, model, call_as_dm):
    vault_commands = [f"touch '{vault_directory}/x.md'", r"ls ~/salt\ coast", 'cd "Salt Coast"', "cat vault/x.md"]
    for arguments in [
        *({"command": command} for command in vault_commands),
        {"command": "ls", "cwd": str(vault_directory)},
    ]:
        assert (await play_tool_call(vault_game, model, "shell_run", **arguments)).startswith(DENIED_PREFIX)
    assert await play_tool_call(vault_game, model, "shell_run", command="ls 'Salt Coastline' bank-vault/") == "{}"
    await call_as_dm("read", "CONTRACT.md")
    assert await play_tool_call(vault_game, model, "shell_run", command=vault_commands[0]) == "{}"


async def test_a_guard_error_is_logged_and_fails_open_while_built_in_checks_still_apply(call_as_dm, monkeypatch):
    monkeypatch.setattr(guards, "get_contract_status", lambda *_: 1 / 0)
    with capture_logs() as logs:
        assert (await call_as_dm("write", "People/Maud.md")).startswith("Saved")
    assert [entry["hook"] for entry in logs if entry["event"] == "hook_failed"] == ["vault-contract"]
    assert "not_approved" in await call_as_dm("edit", "People/Odo.md", old="stooped", new="retired")
    assert "invalid_path" in await call_as_dm("write", ".git/x.md")
