"""`rpd backup` and `rpd restore` on full and read-only file systems, and after SIGKILL."""

import asyncio
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from rpd.client.files import create_file_atomically
from rpd.errors import Conflict
from tests.cli.test_backup import expect_error_code, invoke_cli
from tests.support.bundles import read_zip_members
from tests.support.client import GameClient, InProcessRpd

UNSHARE = ("unshare", "--map-root-user", "--mount")
MOUNT_COPY = 'mkdir disk; mount -t tmpfs -o size=16m tmpfs disk; cp -a image/. disk; export RPD_HOME="$PWD/disk"'
DISK_FAILURE_SCRIPTS = {"full": "cat /dev/zero > disk/filler || true", "read_only": "mount -o remount,ro disk"}
KILL_AT_RENAME = """
import os, signal, sys
from rpd.cli import main

target_name = sys.argv.pop(1)

def kill_at_rename(event, arguments):
    if event == "os.rename" and os.path.basename(arguments[1]) == target_name:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_at_rename)
main()
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mount_namespace():
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], check=False).returncode:
        pytest.skip("Mounting a private tmpfs requires Linux user namespaces.")


async def run_process(*command, expected_status=0):
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True, check=False)
    assert result.returncode == expected_status, result.stderr
    return result.stderr


async def run_backup_after(setup_script, output_path="all.zip", **options):
    script = f'{setup_script}; SQLITE_TMPDIR="$RPD_HOME" "$0" -m rpd backup {output_path}'
    return await run_process(*UNSHARE, "sh", "-ec", script, sys.executable, **options)


async def kill_at_rename(target_name, *arguments):
    command = sys.executable, "-c", KILL_AT_RENAME, target_name, *arguments
    await run_process(*command, expected_status=-signal.SIGKILL)


async def assert_backup_restores(game, model, new_home):
    await invoke_cli("restore", "all.zip", home=new_home)
    async with InProcessRpd(model, home=new_home) as restored:
        assert (await GameClient(restored, game.id).get_texts())[0] == "I watch a gull."


@pytest.fixture
async def played_game(game):
    await game.say("I watch a gull.")
    await game.wait_until_idle()
    return game


@pytest.mark.usefixtures("mount_namespace")
@pytest.mark.parametrize("failure_mode", DISK_FAILURE_SCRIPTS)
@pytest.mark.parametrize("state", ["stopped", "crashed", "crashed_without_wal_index"])
async def test_backup_reads_a_home_on_an_unwritable_disk(played_game, model, home, tmp_path, failure_mode, state):
    if state == "stopped":
        await played_game.rpd.__aexit__()
    await run_process("cp", "-a", home, "image")
    assert Path("image/rpd.sqlite3-wal").exists() == (state != "stopped")
    if state == "crashed_without_wal_index":
        Path("image/rpd.sqlite3-shm").unlink()
    await run_backup_after(f"{MOUNT_COPY}; {DISK_FAILURE_SCRIPTS[failure_mode]}")
    await assert_backup_restores(played_game, model, tmp_path / "new")


@pytest.mark.usefixtures("mount_namespace")
async def test_backup_reads_a_running_home_through_a_read_only_mount(played_game, model, tmp_path):
    await run_backup_after('mount --bind -o ro "$RPD_HOME" "$RPD_HOME"')
    await assert_backup_restores(played_game, model, tmp_path / "new")


@pytest.mark.usefixtures("mount_namespace", "played_game")
async def test_backup_to_a_full_disk_reports_the_cause():
    setup_script = "mkdir disk; mount -t tmpfs -o size=16k tmpfs disk"
    error_output = await run_backup_after(setup_script, "disk/all.zip", expected_status=1)
    assert "disk is full" in error_output


async def test_killed_backup_leaves_no_output_and_the_retry_cleans_up(played_game, model, tmp_path):
    await kill_at_rename("all.zip", "backup", "all.zip")
    assert not Path("all.zip").exists()
    assert list(tmp_path.glob(".rpd-*"))
    await invoke_cli("backup", "all.zip")
    assert not list(tmp_path.glob(".rpd-*"))
    await assert_backup_restores(played_game, model, tmp_path / "new")


async def test_backup_excludes_staging_directories_in_the_workspace(played_game, home):
    await kill_at_rename("old.zip", "backup", home / "workspace/old.zip")
    await invoke_cli("backup", str(played_game.directory / "all.zip"))
    names = read_zip_members((played_game.directory / "all.zip").read_bytes())
    assert [name for name in names if ".rpd-" in name or "sqlite3" in name] == ["rpd.sqlite3"]


@pytest.mark.parametrize("home_exists", [False, True])
@pytest.mark.parametrize("target_name", [".rpd-restore.json", "rpd.sqlite3"])
async def test_killed_restore_does_not_block_the_retry(
    played_game, model, tmp_path, monkeypatch, home_exists, target_name
):
    await invoke_cli("backup", "all.zip")
    new_home = tmp_path / "new"
    if home_exists:
        new_home.mkdir()
    monkeypatch.setenv("RPD_HOME", str(new_home))
    await kill_at_rename(target_name, "restore", "all.zip")
    assert new_home.exists() == home_exists
    assert not (new_home / "rpd.sqlite3").exists()
    await assert_backup_restores(played_game, model, new_home)
    assert not list(tmp_path.rglob(".rpd-[pr]*"))


@pytest.mark.usefixtures("played_game")
async def test_restore_does_not_roll_back_a_home_that_was_used_since(model, tmp_path, monkeypatch):
    await invoke_cli("backup", "all.zip")
    (new_home := tmp_path / "new").mkdir()
    monkeypatch.setenv("RPD_HOME", str(new_home))
    await kill_at_rename("rpd.sqlite3", "restore", "all.zip")
    async with InProcessRpd(model, home=new_home) as daemon:
        await daemon.new_game()
    assert await expect_error_code("restore", "all.zip") == "home_not_empty"
    assert (new_home / "workspace").exists()


def test_concurrent_writers_keep_their_staging_directories_and_overwrite_nothing():
    with pytest.raises(Conflict), create_file_atomically(Path("output")) as slow_file:
        with create_file_atomically(Path("output")) as fast_file:
            fast_file.write(b"first")
        assert Path(slow_file.name).exists()
    assert Path("output").read_bytes() == b"first"
