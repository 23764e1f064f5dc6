"""A full disk, a read-only home and a corrupt database, at startup and during play."""

import asyncio
import os
import resource
import sys
from contextlib import contextmanager

import pytest

from tests.support.bundles import download_export, query_sqlite, restore_bundle
from tests.support.cards import build_card_png
from tests.support.client import expect_api_error
from tests.support.forked_process import ForkedRpd
from tests.support.imports import import_file
from tests.support.model_server import NARRATION, StreamPause
from tests.support.process import RpdProcess

pytestmark = [pytest.mark.sqlite_only, pytest.mark.skipif(sys.platform != "linux", reason="needs util-linux")]

FULL_DISK_LAUNCHER = ["prlimit", "--fsize=0"]
# Root bypasses file permissions unless it drops CAP_DAC_OVERRIDE.
UNPRIVILEGED_LAUNCHER = ["setpriv", "--bounding-set=-dac_override"] if os.name == "posix" and not os.geteuid() else []
PAGE_BYTES = 4096


@contextmanager
def simulate_full_disk(rpd):
    """Set the daemon's RLIMIT_FSIZE to 0, so every file write fails, including to its log."""
    before = resource.prlimit(rpd.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(rpd.process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    yield
    resource.prlimit(rpd.process.pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def make_read_only(home):
    modes = {path: path.stat().st_mode for path in (home, *home.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path in filter(os.path.exists, modes):
        path.chmod(modes[path])


def list_file_names(home):
    return {path.name for path in home.iterdir()}


async def create_played_game(rpd):
    game = await rpd.new_game()
    await game.say("One.")
    return game


def set_macro(rpd):
    return rpd.request_json("POST", "/api/settings/macros", {"name": "user", "value": "Ash"})


async def test_a_full_disk_fails_each_write_with_storage_failed_and_play_resumes_afterwards(home, model):
    async with ForkedRpd(home, model) as rpd:
        game = await create_played_game(rpd)
        bundle, names = await download_export(game), list_file_names(home)
        model.script = [pause := StreamPause("You wait")]
        interrupted_turn = asyncio.create_task(game.say("Two."))
        await pause.reached.wait()
        with simulate_full_disk(rpd):
            pause.release.set()
            writes = (
                interrupted_turn,
                game.say("Lost."),
                import_file(game, build_card_png()),
                rpd.new_game(),
                set_macro(rpd),
            )
            for write in *writes, rpd.request_json("POST", "/api/sessions/restore", bundle):
                error = await expect_api_error(write)
                assert (error.code, "free space" in error.message) == ("storage_failed", True)
            assert await game.get_texts() == ["One.", NARRATION, "Two."]
            assert list_file_names(home) == names
        assert (await game.say("Three."))["status"] == "completed"
        assert await game.get_texts() == ["One.", NARRATION, "Two.", "Three.", NARRATION]
        await restore_bundle(rpd, bundle)
    assert query_sqlite(home, "PRAGMA integrity_check") == [("ok",)]


async def test_a_full_disk_at_startup_is_reported_for_new_and_existing_homes(home, model):
    full_disk_rpd = RpdProcess(home, model, launcher=FULL_DISK_LAUNCHER)
    assert "free space" in await full_disk_rpd.expect_startup_error()
    assert list_file_names(home) <= {"daemon.lock"}
    async with ForkedRpd(home, model) as rpd:
        game = await create_played_game(rpd)
        await rpd.stop()
        assert "free space" in await full_disk_rpd.expect_startup_error()
        await rpd.start()
        assert await game.get_texts() == ["One.", NARRATION]


async def test_a_read_only_home_is_reported_during_play_and_at_startup_without_data_loss(home, model):
    async with RpdProcess(home, model, launcher=UNPRIVILEGED_LAUNCHER) as rpd:
        game = await create_played_game(rpd)
        with make_read_only(home):
            for write in set_macro(rpd), game.get("/export/bundle"):
                error = await expect_api_error(write)
                assert (error.code, "Permission denied" in error.message) == ("storage_failed", True)
            # The database is already open, so it goes on taking writes.
            await game.call_tool("write", path="notes.md", text="The harbour.")
            assert (await game.say("Two."))["status"] == "completed"
            await rpd.kill()
            assert f"cannot write to {home}" in await rpd.expect_startup_error()
        await rpd.start()
        await game.say("Three.")
        assert (await game.get_texts())[::2] == ["One.", "Two.", "Three."]
        assert "The harbour." in str(await game.call_tool("read", path="notes.md"))


async def test_a_corrupt_database_is_reported_at_startup_and_not_modified(home, model):
    database = home / "rpd.sqlite3"
    async with ForkedRpd(home, model) as rpd:
        game = await create_played_game(rpd)
        await rpd.stop()
        intact_bytes = database.read_bytes()
        for corrupt_bytes in (
            b"?" * 100 + intact_bytes[100:],
            intact_bytes[: len(intact_bytes) // 2],
            intact_bytes[:PAGE_BYTES].ljust(len(intact_bytes), b"?"),
        ):
            database.write_bytes(corrupt_bytes)
            assert "restore a backup" in await rpd.expect_startup_error()
            assert database.read_bytes() == corrupt_bytes
        database.write_bytes(intact_bytes)
        await rpd.start()
        assert await game.get_texts() == ["One.", NARRATION]


async def test_corruption_during_play_is_reported_and_the_daemon_keeps_running(home, model):
    database = home / "rpd.sqlite3"
    async with ForkedRpd(home, model) as rpd:
        game = await create_played_game(rpd)
        await rpd.stop()
        intact_bytes = database.read_bytes()
        ((page,),) = query_sqlite(home, "SELECT rootpage FROM sqlite_master WHERE name = 'events'")
        await rpd.start()
        database.write_bytes(
            corrupt_bytes := intact_bytes[: (page - 1) * PAGE_BYTES]
            + b"?" * PAGE_BYTES
            + intact_bytes[page * PAGE_BYTES :]
        )
        for request in game.say("Two."), rpd.new_game():
            error = await expect_api_error(request)
            assert (error.code, "restore a backup" in error.message) == ("storage_failed", True)
        assert await rpd.request_json("GET", "/healthz") == {"status": "ok"}
        await rpd.stop()
        assert database.read_bytes() == corrupt_bytes


async def test_a_corrupt_event_fails_only_its_own_session(home, rpd):
    corrupted, other = await create_played_game(rpd), await create_played_game(rpd)
    query_sqlite(home, "UPDATE events SET data = x'007b' WHERE tree = ? AND seq = 3", corrupted.id)
    await rpd.restart()
    assert (await expect_api_error(corrupted.say("Two."))).code == "damaged_log"
    assert (await other.say("Two."))["status"] == "completed"


@pytest.mark.parametrize(
    "corruption_sql",
    ["UPDATE checkpoints SET data = x'007b'", "UPDATE blobs SET data = x'007b'", "DELETE FROM blobs"],
)
async def test_a_corrupt_checkpoint_is_rebuilt_from_the_log(home, rpd, monkeypatch, corruption_sql):
    monkeypatch.setattr("rpd.loop.replay.EVENTS_PER_CHECKPOINT", 3)
    game = await rpd.new_game()
    await game.call_tool("rp_state", action="set", scene="The harbour")
    await game.say("One.")
    query_sqlite(home, corruption_sql)
    await rpd.restart()
    assert (await game.say("Two."))["status"] == "completed"
    assert "The harbour" in str(await game.call_tool("rp_state", action="get"))
