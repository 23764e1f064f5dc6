import json
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.errors import RpdError
from rpd.loop.events import UserOperationEvent
from rpd.tools import file_search
from rpd.tools.file_text import PAGE_BYTES, replace_once, split_into_pages
from rpd.workspace import build_file_change
from tests.support.working_copy_session import WORLD_BOOK_NAME, WorkingCopySession, open_working_copy_session


@pytest.fixture
async def session(tmp_path):
    async with open_working_copy_session(tmp_path) as session:
        (session.workspace.modules_directory / "keep").mkdir(parents=True)
        (session.workspace.modules_directory / "keep/rooms.md").write_text("The Red Door is locked.\nA red rug.\n")
        yield session


async def get_error_code(session, tool, **arguments):
    with pytest.raises(RpdError) as exc_info:
        await session.call_tool(tool, **arguments)
    return exc_info.value.code


async def test_the_four_definitions_are_small(session):
    definitions = [{"type": "function", "function": asdict(tool.spec)} for tool in session.tools.values()]
    assert list(session.tools) == ["read", "write", "edit", "search"]
    assert len(json.dumps(definitions, separators=(",", ":"))) <= 1_100


async def test_a_written_file_can_be_read_back_and_is_synced_to_disk(session):
    written = await session.call_tool("write", path="./notes/plot.md", text="The {duke} lies.")
    await session.call_tool("read", path="notes/plot.md")
    assert session.result_text == f"notes/plot.md (version {written['version']}, page 1 of 1)\nThe {{duke}} lies."
    assert session.read_disk_files()["notes/plot.md"] == b"The {duke} lies."


async def test_the_second_of_two_saves_from_one_version_gets_a_conflict(session):
    version = (await session.call_tool("write", path="a.md", text="one"))["version"]
    assert await get_error_code(session, "write", path="a.md", text="two") == "version_required"
    await session.call_tool("write", path="a.md", text="two", version=version)
    assert await get_error_code(session, "write", path="a.md", text="three", version=version) == "stale_version"
    assert await get_error_code(session, "edit", path="a.md", old="two", new="", version=version) == "stale_version"
    assert await session.read_stored_files() == {"a.md": b"two"}


async def test_an_uningested_edit_on_disk_blocks_writes(session):
    version = (await session.call_tool("write", path="a.md", text="one"))["version"]
    session.save_file("a.md", "mine")
    session.save_file("new.md", "mine")
    assert await get_error_code(session, "write", path="a.md", text="two", version=version) == "edit_pending"
    assert await get_error_code(session, "edit", path="a.md", old="one", new="two") == "edit_pending"
    assert await get_error_code(session, "write", path="new.md", text="two") == "edit_pending"
    await session.ingest_file_edits()
    assert await get_error_code(session, "write", path="a.md", text="two", version=version) == "stale_version"


async def test_consecutive_writes_succeed_before_the_working_copy_syncs(session):
    saved = await session.call_tool("write", path="a.md", text="0")
    for number in range(1, 20):
        session.copy.schedule_refresh()
        saved = await session.call_tool("write", path="a.md", text=str(number), version=saved["version"], refresh=False)
    await session.sync_files()
    assert session.read_disk_files() == {WORLD_BOOK_NAME: b"", "a.md": b"19"}


async def test_a_failed_read_is_an_error_and_nothing_is_written(session):
    await session.log.append_events(UserOperationEvent("file", {}, (build_file_change("a.md", b"never stored"),)))
    assert await get_error_code(session, "write", path="a.md", text="new") == "blob_not_found"


async def test_edit_needs_exactly_one_match(session):
    await session.call_tool("write", path="a.md", text="aaa b")
    assert await get_error_code(session, "edit", path="a.md", old="aa", new="") == "many_matches"
    assert await get_error_code(session, "edit", path="a.md", old="B", new="") == "no_match"
    assert await get_error_code(session, "edit", path="b.md", old="b", new="") == "file_not_found"


async def test_a_file_with_a_bom_and_crlf_reads_plainly_and_keeps_both_when_edited(session):
    session.save_file("a.md", "\ufeffone\r\ntwo\r\nthree\r\n")
    await session.ingest_file_edits()
    assert (await session.call_tool("read", path="a.md"))["text"] == "one\ntwo\nthree\n"
    await session.call_tool("edit", path="a.md", old="one\ntwo", new="1\n2")
    assert session.read_disk_files()["a.md"].decode() == "\ufeff1\r\n2\r\nthree\r\n"


LINES = st.lists(st.sampled_from(["a", "字", "\n", "\r\n"])).map("".join)


@settings(derandomize=True)
@given(LINES, LINES, LINES)
def test_an_edit_changes_no_other_byte_whatever_the_line_ends(before, inside, after):
    old = f"<{inside}>"
    assert replace_once(before + old + after, old.replace("\r\n", "\n"), "X") == f"{before}X{after}"


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["a", "字", "🎲", "word ", "line\n"]), st.integers(1, 4_000)), max_size=4))
def test_pages_are_bounded_and_concatenate_to_the_file(runs):
    text = "".join(fragment * count for fragment, count in runs)
    pages = split_into_pages("a.md", text.encode())
    assert "".join(pages) == text
    assert max(len(page.encode()) for page in pages) <= PAGE_BYTES


async def test_a_match_names_the_page_that_holds_it(session):
    await session.call_tool("write", path="a.md", text="Filler text.\n" * 1_000 + "x" * 400 + " The key. " + "y" * 400)
    (match,) = (await session.call_tool("search", query="KEY"))["matches"]
    assert "The key." in match["text"] and len(match["text"]) < 210
    assert "The key." in (await session.call_tool("read", path="a.md", page=match["page"]))["text"]
    assert await get_error_code(session, "read", path="a.md", page=4) == "page_not_found"


async def test_writing_the_world_book_changes_lore_and_stores_no_file(session):
    await session.call_tool("write", path=WORLD_BOOK_NAME, text="## Inn\nWarm.\n\n## Mill\nOld.\n")
    ids = list(session.log.state.records["lore"])
    edited = await session.call_tool("edit", path=WORLD_BOOK_NAME, old="Old.", new="Burnt.")
    assert session.list_lore() == [("Inn", "Warm."), ("Mill", "Burnt.")]
    assert list(session.log.state.records["lore"]) == ids
    assert edited["version"] == (await session.call_tool("read", path=WORLD_BOOK_NAME))["version"]
    assert await session.read_stored_files() == {}


async def test_search_lists_files_and_finds_lines_with_every_word(session):
    await session.call_tool("write", path="notes/a.md", text="the door is RED")
    await session.call_tool("search")
    assert session.result_text.splitlines() == [
        f"{WORLD_BOOK_NAME} (0 bytes)",
        "notes/a.md (15 bytes)",
        "modules/keep/rooms.md (35 bytes)",
    ]
    await session.call_tool("search", query="red door")
    assert session.result_text.splitlines() == [
        "notes/a.md (page 1): the door is RED",
        "modules/keep/rooms.md (page 1): The Red Door is locked.",
    ]
    assert len((await session.call_tool("search", query="red", path="modules/"))["matches"]) == 2
    assert (await session.call_tool("search", query=".*"))["matches"] == []


async def test_search_reports_truncation_and_skipped_files(session, monkeypatch):
    session.save_file("a.png", b"\x89PNG")
    session.save_file("b.md", ("red " * 40 + "\n") * 5_000)
    await session.ingest_file_edits()
    result = await session.call_tool("search", query="red")
    assert len(session.result_text) < PAGE_BYTES + 500 and result["pages"] > 1
    assert "stopped early, in b.md" in session.result_text and "as text (1): a.png" in session.result_text
    monkeypatch.setattr(file_search, "SEARCH_TIMEOUT_SECONDS", -1)
    assert (await session.call_tool("search", query="red"))["matches"] == []
    assert "stopped early" in session.result_text


async def test_an_image_is_neither_read_nor_edited_as_text(session):
    session.save_file("a.png", b"\x89PNG")
    await session.ingest_file_edits()
    assert await get_error_code(session, "read", path="a.png") == "not_text"
    assert await get_error_code(session, "edit", path="a.png", old="PNG", new="") == "not_text"


@pytest.mark.parametrize("text", ["a\0b", "\ud800"], ids=ascii)
async def test_text_that_could_not_be_read_back_is_rejected(session, text):
    assert await get_error_code(session, "write", path="a.md", text=text) == "invalid_arguments"


async def test_modules_can_be_read_but_not_changed(session):
    assert "Red Door" in (await session.call_tool("read", path="modules/keep/rooms.md"))["text"]
    assert await get_error_code(session, "edit", path="modules/keep/rooms.md", old="rug", new="") == "read_only"
    assert await get_error_code(session, "write", path="MODULES/new.md", text="x") == "read_only"


@pytest.mark.parametrize("path", ["../two/a.md", "modules/../rp-sessions/two/a.md", "/a.md", "..\\two\\a.md", "C:a.md"])
async def test_path_traversal_is_rejected(session, path):
    assert await get_error_code(session, "read", path=path) == "invalid_path"
    assert await get_error_code(session, "search", path=path) == "invalid_path"
    assert await get_error_code(session, "write", path=path, text="x") == "invalid_path"
    assert await get_error_code(session, "edit", path=path, old="x", new="") == "invalid_path"


async def test_another_sessions_files_are_inaccessible_even_through_symlinks(session):
    other = await WorkingCopySession.create_session(session.home, session.log.database, "two", [])
    await other.call_tool("write", path="a.md", text="secret")
    (session.workspace.modules_directory / "link").symlink_to(other.directory)
    (session.directory / "link").symlink_to(other.directory)
    assert await get_error_code(session, "read", path="a.md") == "file_not_found"
    assert await get_error_code(session, "read", path="modules/link/a.md") == "not_a_file"
    assert await get_error_code(session, "write", path="link/b.md", text="x") == "not_a_file"
    assert (await session.call_tool("search", query="secret"))["matches"] == []
    assert await get_error_code(other, "read", path=WORLD_BOOK_NAME) == "file_not_found"


@pytest.mark.parametrize("path", ["RP-Worldbook.md", "Notes/b.md", "notes", "notes/a.md/b"])
async def test_a_colliding_name_is_rejected(session, path):
    await session.call_tool("write", path="notes/a.md", text="x")
    assert await get_error_code(session, "write", path=path, text="x") == "name_clash"
