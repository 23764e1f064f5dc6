import errno
import os
import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from rpd.loop.events import BranchedEvent
from rpd.workspace import disk, file_records
from rpd.workspace.disk import FileSignature
from tests.support.working_copy_session import WORLD_BOOK_NAME, WorkingCopySession

TWO_ENTRIES = "## Inn\nWarm.\n\n## Mill\nOld.\n"


def list_warning_codes(payloads):
    return [payload.fault.code for payload in payloads if payload.kind == "warned"]


async def test_an_empty_book_still_has_a_file_and_an_assistant_has_none(session):
    assistant = await WorkingCopySession.create_session(session.home, session.log.database, "two", [])
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b""}
    assert list(assistant.directory.iterdir()) == []


async def test_edits_become_one_event_whose_notice_omits_the_book(session):
    session.save_file(WORLD_BOOK_NAME, TWO_ENTRIES)
    session.save_file("cards/mara.png", b"\x89PNG\0")
    (operation_event,) = await session.ingest_file_edits()
    assert (operation_event.tool, operation_event.value) == ("file", {"files": ["cards/mara.png", WORLD_BOOK_NAME]})
    assert "cards/mara.png" in operation_event.notice and WORLD_BOOK_NAME not in operation_event.notice
    assert session.list_lore() == [("Inn", "Warm."), ("Mill", "Old.")]
    assert await session.read_stored_files() == {"cards/mara.png": b"\x89PNG\0"}
    assert await session.ingest_file_edits() == []


async def test_a_book_saved_with_a_bom_and_crlf_reads_the_same_and_keeps_both(session):
    saved = ("\ufeff" + TWO_ENTRIES.replace("\n", "\r\n")).encode()
    session.save_file(WORLD_BOOK_NAME, saved)
    await session.ingest_file_edits()
    assert session.list_lore() == [("Inn", "Warm."), ("Mill", "Old.")]
    assert session.read_disk_files() == {WORLD_BOOK_NAME: saved}


@pytest.mark.parametrize("restart", [False, True])
async def test_a_user_edit_preserves_concurrent_dm_changes(session, restart):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Old.", new="Burnt.", refresh=False)
    session.save_file(WORLD_BOOK_NAME, session.read_book().replace("Warm.", "Cold."))
    if restart:
        session.restart()
    await session.sync_files()
    (operation_event,) = await session.ingest_file_edits()
    assert [change.fields for change in operation_event.changes] == [("source",)]
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b"## Inn\nCold.\n\n## Mill\nBurnt.\n"}


async def test_a_stale_file_is_refreshed_and_not_ingested(session):
    first = await session.call_tool("write", path="a.md", text="one")
    await session.call_tool("write", path="a.md", text="two", version=first["version"], refresh=False)
    session.restart()
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files()["a.md"] == b"two"


async def test_a_deleted_working_copy_is_recreated(session):
    await session.call_tool("write", path="notes/a.md", text="one")
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    before = session.read_disk_files()
    shutil.rmtree(session.directory)
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files() == before


async def test_a_rewind_restores_the_working_copy_but_keeps_uningested_edits(session):
    await session.call_tool("write", path="kept.md", text="one")
    head = session.log.state.head
    await session.call_tool("edit", path="kept.md", old="one", new="two")
    await session.call_tool("write", path="later/gone.md", text="x")
    await session.call_tool("write", path="mine.md", text="x")
    session.save_file("mine.md", "my words")
    await session.rewind(head)
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b"", "kept.md": b"one", "mine.md": b"my words"}
    assert not (session.directory / "later").exists()
    await session.ingest_file_edits()
    assert await session.read_stored_files() == {"kept.md": b"one", "mine.md": b"my words"}


async def test_a_file_is_refreshed_once_the_blocking_edit_is_undone(session):
    await session.call_tool("write", path="a.md", text="one")
    await session.call_tool("edit", path="a.md", old="one", new="two", refresh=False)
    session.save_file("a.md", "mine")
    await session.sync_files()
    session.save_file("a.md", "one")
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files()["a.md"] == b"two"


async def test_a_save_during_a_refresh_is_not_overwritten(session, monkeypatch):
    await session.call_tool("write", path="a.md", text="one")
    write = disk.write_durably
    monkeypatch.setattr(disk, "write_durably", lambda *args: (write(*args), session.save_file("a.md", "mine")))
    await session.call_tool("edit", path="a.md", old="one", new="two")
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b"", "a.md": b"mine"}


async def capture_crash_snapshots(session, monkeypatch, operation):
    """Await `operation` and return copies of the working copy and the sync manifest after each disk operation."""
    snapshots = []

    def wrap_with_snapshot(disk_operation):
        def run_and_snapshot(*args):
            disk_operation(*args)
            snapshots.append(session.home / f"crash{len(snapshots)}")
            for name in ("workspace", "state"):
                shutil.copytree(session.home / name, snapshots[-1] / name)

        return run_and_snapshot

    with monkeypatch.context() as patch:
        for name in ("write_durably", "move_durably", "remove_file"):
            patch.setattr(disk, name, wrap_with_snapshot(getattr(disk, name)))
        await operation
    assert snapshots
    return snapshots


async def test_no_crash_during_a_refresh_turns_a_stale_file_into_an_edit(session, monkeypatch):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    await session.call_tool("write", path="a.md", text="one")
    head = session.log.state.head
    await session.call_tool("write", path="gone.md", text="x")
    await session.log.append_events(BranchedEvent("rewind"), onto=await session.log.load_state_at(head))
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Old.", new="Burnt.", refresh=False)
    await session.call_tool("edit", path="a.md", old="one", new="two", refresh=False)
    await session.call_tool("write", path="new.md", text="x", refresh=False)
    snapshots = await capture_crash_snapshots(session, monkeypatch, session.sync_files())
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Burnt.", new="Rebuilt.")
    await session.call_tool("edit", path="a.md", old="two", new="three")
    await session.call_tool("edit", path="new.md", old="x", new="y")
    for snapshot in snapshots:
        recovered = WorkingCopySession(snapshot, session.log, session.documents)
        assert await recovered.ingest_file_edits() == []
        assert recovered.read_disk_files() == session.read_disk_files()


async def test_an_edit_after_any_crash_is_merged_against_the_text_that_the_user_loaded(session, monkeypatch):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Old.", new="Burnt.", refresh=False)
    snapshots = await capture_crash_snapshots(session, monkeypatch, session.sync_files())
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Burnt.", new="Rebuilt.")
    head = session.log.state.head
    for snapshot in snapshots:
        await session.rewind(head)
        recovered = WorkingCopySession(snapshot, session.log, session.documents)
        recovered.save_file(WORLD_BOOK_NAME, recovered.read_book().replace("Warm.", "Cold."))
        await recovered.ingest_file_edits()
        assert session.list_lore() == [("Inn", "Cold."), ("Mill", "Rebuilt.")]


async def test_an_edit_stored_but_missing_from_the_manifest_is_not_stored_twice(session):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    session.save_file(
        WORLD_BOOK_NAME, session.read_book().replace("Warm.", "Cold.").replace("Mill\nOld.", "Well\nDeep.")
    )
    session.save_file("a.md", "one")
    shutil.copytree(session.home / "state", session.home / "before")
    await session.ingest_file_edits()
    shutil.rmtree(session.home / "state")
    (session.home / "before").rename(session.home / "state")
    session.restart()
    assert await session.ingest_file_edits() == []


async def test_without_its_manifest_a_node_removes_no_entry(session):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    session.save_file(WORLD_BOOK_NAME, "## Inn\nWarm.\n\n## Well\nDeep.\n")
    shutil.rmtree(session.home / "state")
    session.restart()
    await session.ingest_file_edits()
    assert sorted(title for title, _ in session.list_lore()) == ["Inn", "Mill", "Well"]


async def test_a_corrupt_manifest_is_reported_and_the_working_copy_is_not_modified(session):
    await session.call_tool("write", path="a.md", text="one")
    (session.home / "state/one/written.json").write_text("{")
    session.restart()
    await session.call_tool("edit", path="a.md", old="one", new="two")
    assert list_warning_codes(await session.ingest_file_edits() + await session.ingest_file_edits()) == [
        "damaged_ledger"
    ]
    assert (session.read_disk_files()["a.md"], await session.read_stored_files()) == (b"one", {"a.md": b"two"})


@pytest.mark.parametrize(
    ("saved", "code"),
    [
        ("## Café".encode("cp1252"), "not_text"),
        ("## Inn".encode("utf-16-le"), "file_damaged"),
        (b"", "file_empty"),
        (b"## Inn\nWa\0\0\0", "file_damaged"),
        (b"x" * 101, "file_too_large"),
    ],
)
async def test_an_invalid_book_file_is_not_modified_and_is_reported_once(session, monkeypatch, saved, code):
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 0)
    monkeypatch.setattr(file_records, "MAX_FILE_BYTES", 100)
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TWO_ENTRIES)
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Old.", new="Burnt.", refresh=False)
    session.save_file(WORLD_BOOK_NAME, saved)
    assert list_warning_codes(await session.ingest_file_edits()) == [code]
    session.restart()
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files() == {WORLD_BOOK_NAME: saved}
    assert session.list_lore() == [("Inn", "Warm."), ("Mill", "Burnt.")]

    session.save_file(WORLD_BOOK_NAME, TWO_ENTRIES.replace("Warm.", "Cold."))
    await session.ingest_file_edits()
    assert session.list_lore() == [("Inn", "Cold."), ("Mill", "Burnt.")]


async def test_an_empty_file_is_ignored_until_the_save_timeout(session, monkeypatch):
    await session.call_tool("write", path="a.md", text="one")
    session.save_file("a.md", "")
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 600 * disk.SECOND_NS)
    assert await session.ingest_file_edits() == []
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 0)
    assert list_warning_codes(await session.ingest_file_edits()) == ["file_empty"]
    session.save_file("a.md", "\n")
    await session.ingest_file_edits()
    assert await session.read_stored_files() == {"a.md": b"\n"}


def raise_permission_error(*_args, **_options):
    raise PermissionError(errno.EACCES, "Permission denied")


async def test_an_unreadable_file_is_not_treated_as_empty(session, monkeypatch):
    await session.call_tool("write", path="a.md", text="one")
    session.save_file("a.md", "mine")
    with monkeypatch.context() as patch:
        patch.setattr(disk, "read_relative_file", raise_permission_error)
        assert list_warning_codes(await session.ingest_file_edits() + await session.ingest_file_edits()) == [
            "unreadable"
        ]
    assert (session.read_disk_files()["a.md"], await session.read_stored_files()) == (b"mine", {"a.md": b"one"})


@pytest.mark.parametrize("blocked", ["workspace", "state"])
async def test_an_unwritable_directory_is_reported_once_and_tools_still_work(session, blocked):
    shutil.rmtree(session.home / blocked)
    (session.home / blocked).write_text("A file is in the way.")
    await session.call_tool("write", path="a.md", text="one")
    assert list_warning_codes(await session.ingest_file_edits() + await session.ingest_file_edits()) == [
        "folder_unavailable"
    ]
    assert (await session.call_tool("read", path="a.md"))["text"] == "one"
    (session.home / blocked).unlink()
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b"", "a.md": b"one"}


async def test_hidden_and_editor_temporary_files_are_ignored(session):
    for path in (".git/config", ".a.md.swp", "a.md~", "#a.md#", "~$a.docx", "notes/Thumbs.db", "4913"):
        session.save_file(path, "x")
    assert await session.ingest_file_edits() == []


async def test_symlinks_are_not_followed(session):
    outside = session.home / "outside"
    outside.mkdir()
    (outside / "a.md").write_text("private")
    await session.call_tool("write", path="notes/a.md", text="one", refresh=False)
    (session.directory / "notes").symlink_to(outside)
    (session.directory / "link.md").symlink_to(outside / "a.md")
    await session.sync_files()
    assert list_warning_codes(await session.ingest_file_edits()) == ["not_a_file"]
    assert await session.read_stored_files() == {"notes/a.md": b"one"}
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("a.md", "private")]


async def test_files_past_the_limit_share_one_short_warning(session, monkeypatch):
    monkeypatch.setattr(file_records, "MAX_FILES", 2)
    for number in range(10):
        session.save_file(f"{number}.md", "x")
    operation_event, warning_event = await session.ingest_file_edits()
    assert operation_event.value == {"files": ["0.md", "1.md"]}
    assert warning_event.fault.code == "too_many_files" and warning_event.fault.message.endswith("for 3 more.")
    assert len(session.read_disk_files()) == 11


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names themselves.")
async def test_non_portable_names_are_reported(session):
    for path in ("A.md", "a.md", "why?.md", os.fsdecode(b"caf\xe9.md")):
        session.save_file(path, "x")
    (session.directory / os.fsdecode(b"link\xe9")).symlink_to("a.md")
    assert sorted(list_warning_codes(await session.ingest_file_edits())) == ["invalid_path", "name_clash", "not_a_file"]
    assert list(await session.read_stored_files()) == ["A.md"]


async def test_a_second_save_within_one_timestamp_is_noticed(session, monkeypatch):
    now = time.time_ns() // disk.SECOND_NS * disk.SECOND_NS
    monkeypatch.setattr(disk, "time", SimpleNamespace(time_ns=lambda: now + disk.SECOND_NS))
    monkeypatch.setattr(FileSignature, "from_stat", lambda status: FileSignature(status.st_size, now, now, 0))
    await session.call_tool("write", path="a.md", text="one")
    await session.ingest_file_edits()
    session.save_file("a.md", "two")
    await session.ingest_file_edits()
    assert await session.read_stored_files() == {"a.md": b"two"}


async def test_when_nothing_changed_no_file_is_opened(session, monkeypatch):
    monkeypatch.setattr(FileSignature, "is_stable", lambda _: True)
    await session.call_tool("write", path="notes/a.md", text="one")
    await session.ingest_file_edits()
    opened_paths = []
    monkeypatch.setattr(Path, "open", lambda path, *_: opened_paths.append(path))
    assert await session.ingest_file_edits() == []
    assert opened_paths == []


async def test_deleting_a_working_copy_removes_only_its_directory_and_manifest(session):
    other = await WorkingCopySession.create_session(session.home, session.log.database, "two", session.documents)
    session.workspace.delete_session_directories("one")
    session.workspace.delete_session_directories("one")
    assert [path.name for path in (session.home / "state").iterdir()] == ["two"]
    assert list(session.directory.parent.iterdir()) == [other.directory]
