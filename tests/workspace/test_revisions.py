import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rpd.game.lore.markdown import split_sections
from rpd.game.lore.markers import END_MARKER, add_markers, parse_markers
from rpd.workspace import disk
from rpd.workspace.revisions import plan_merge
from tests.support.lore import parse_entries
from tests.support.working_copy_session import WORLD_BOOK_NAME, WorkingCopySession

TEXT = "# Coast\n\n## Inn\nWarm.\n\n## Mill\nOld. It leans.\n"
INN, MILL, WELL = ("Inn", "Warm."), ("Mill", "Old. It leans."), ("Well", "Deep.")
COLD_INN = ("Inn", "Cold.")
WELL_SOURCE = "\n## Well\nDeep.\n"
MANY_SOURCES = "".join(f"\n## Farm {number}\nField {number} is fallow.\n" for number in range(202))


@pytest.fixture
async def buffer(session):
    """The text that an editor loaded."""
    await session.call_tool("write", path=WORLD_BOOK_NAME, text=TEXT)
    return session.read_book()


async def save_book(session, text):
    """Save `text` as the world book and return the errors of the resulting warning events."""
    session.save_file(WORLD_BOOK_NAME, text)
    return [payload.fault for payload in await session.ingest_file_edits() if payload.kind == "warned"]


async def replace_text(session, old, new):
    await session.call_tool("edit", path=WORLD_BOOK_NAME, old=old, new=new)


@pytest.mark.parametrize("interruption", ["none", "restart", "lost manifest"])
async def test_a_stale_buffer_changes_only_what_was_edited(session, buffer, interruption):
    await replace_text(session, "leans.\n", "leans.\n" + MANY_SOURCES)
    for number in range(20):
        await replace_text(session, f"Field {number} is", f"Field {number} was")
    await replace_text(session, "Old.", "Burnt.")
    expected = [COLD_INN, *session.list_lore()[1:]]
    if interruption == "lost manifest":
        shutil.rmtree(session.home / "state")
    if interruption != "none":
        session.restart()
    assert await save_book(session, buffer.replace("Warm.", "Cold.")) == []
    assert session.list_lore() == expected and len(expected) == 204
    assert len(parse_entries(session.read_book())) == 204


async def test_a_stale_buffer_does_not_restore_what_a_rewind_removed(session, buffer):
    head = session.log.state.head
    await replace_text(session, "Old. It leans.\n", "Burnt.\n" + WELL_SOURCE)
    buffer = session.read_book()
    await session.rewind(head)
    await save_book(session, buffer.replace("Warm.", "Cold."))
    assert session.list_lore() == [COLD_INN, MILL]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("soot", "ember", []), ("Ashes", "Cinders", []), ("Grey.", "Black.", [("Ashes", "Black.")])],
)
async def test_a_stale_buffer_restores_only_the_edited_text_of_a_rewound_entry(session, buffer, old, new, expected):
    head = session.log.state.head
    await replace_text(session, "leans.\n", "leans.\n\n## Ashes\n<!-- keys: soot -->\nGrey.\n\nAbandoned.\n")
    buffer = session.read_book()
    await session.rewind(head)
    await save_book(session, buffer.replace(old, new))
    assert session.list_lore() == [INN, MILL, *expected]


async def test_a_stale_buffer_keeps_a_paragraph_that_the_dm_appended(session, buffer):
    await replace_text(session, "Warm.\n", "Warm.\n\nThe keeper lies.\n")
    await save_book(session, buffer.replace("Warm.", "Cold."))
    assert session.list_lore() == [("Inn", "Cold.\n\nThe keeper lies."), MILL]


async def test_each_save_of_one_buffer_is_merged_against_the_previous_save(session, buffer):
    edited = buffer.replace("Warm.\n", "Cold.\n" + WELL_SOURCE)
    await save_book(session, edited)
    await replace_text(session, "Deep.", "Dry.")
    await replace_text(session, "Old.", "Burnt.")
    mill = ("Mill", "Burnt. It leans.")
    await save_book(session, edited.replace("Cold.", "Icy."))
    assert session.list_lore() == [("Inn", "Icy."), ("Well", "Dry."), mill]
    session.restart()
    (error,) = await save_book(session, buffer)
    assert error.code == "entries_reverted" and '"Inn", "Well"' in error.message
    assert session.list_lore() == [INN, mill]


async def test_a_reloaded_buffer_is_independent_of_earlier_saves_of_the_same_text(session, buffer):
    await save_book(session, buffer.replace("Warm.", "Cold."))
    await replace_text(session, "Cold.", "Warm.")
    reloaded = session.read_book()
    await replace_text(session, "Warm.", "Hot.")
    await save_book(session, reloaded.replace("Old.", "New."))
    assert session.list_lore() == [("Inn", "Hot."), ("Mill", "New. It leans.")]


async def test_a_complete_file_deletes_and_shortens_entries(session, buffer):
    assert await save_book(session, buffer.replace("## Inn\nWarm.\n", "").replace(" It leans.", "")) == []
    assert session.list_lore() == [("Mill", "Old.")]
    assert await save_book(session, END_MARKER) == []
    assert session.list_lore() == []


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
async def test_other_line_endings_delete_nothing(session, buffer, newline):
    assert await save_book(session, buffer.replace("Warm.", "Cold.").replace("\n", newline)) == []
    assert session.list_lore() == [COLD_INN, MILL]


async def test_appended_text_is_ingested_and_survives_a_stale_save(session, buffer):
    assert await save_book(session, buffer + "It creaks.\n" + WELL_SOURCE) == []
    (error,) = await save_book(session, buffer.replace("Warm.", "Cold."))
    assert error.code == "entries_kept" and '"Well"' in error.message
    assert session.list_lore() == [COLD_INN, ("Mill", "Old. It leans.\nIt creaks."), WELL]


async def test_an_entry_typed_after_the_end_marker_can_be_edited_again(session, buffer):
    await save_book(session, buffer + WELL_SOURCE)
    assert await save_book(session, buffer + WELL_SOURCE.replace("Deep.", "Dry.")) == []
    assert session.list_lore() == [INN, MILL, ("Well", "Dry.")]


async def test_two_editors_that_change_different_entries_keep_both_changes(session, buffer):
    await save_book(session, buffer.replace("Warm.\n", "Cold.\n" + WELL_SOURCE))
    (error,) = await save_book(session, buffer.replace("Old.", "New."))
    assert error.code == "entries_kept" and '"Inn", "Well"' in error.message
    await save_book(session, buffer.replace("Warm.\n", "Icy.\n" + WELL_SOURCE))
    assert session.list_lore() == [("Inn", "Icy."), WELL, ("Mill", "New. It leans.")]


async def test_a_second_editor_does_not_delete_the_many_entries_of_the_first(session, buffer):
    await save_book(session, buffer.replace("Warm.\n", "Warm.\n" + MANY_SOURCES))
    (error,) = await save_book(session, buffer.replace("Warm.", "Cold."))
    assert "and 197 more" in error.message
    assert len(session.list_lore()) == 204 and session.list_lore()[0] == COLD_INN


@pytest.mark.parametrize("source", ["loaded", "from scratch"])
async def test_a_file_written_in_two_chunks_loses_nothing(session, buffer, monkeypatch, source):
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 600 * disk.SECOND_NS)
    if source == "loaded":
        await replace_text(session, "leans.\n", "leans.\n" + MANY_SOURCES)
    text = session.read_book() if source == "loaded" else TEXT + MANY_SOURCES
    text = text.replace("Warm.", "Cold.").replace("Field 200 is", "Field 200 was")
    offset = text.index("arm 75\n")
    with (session.directory / WORLD_BOOK_NAME).open("w") as file:
        print(text[:offset], end="", file=file, flush=True)
        await session.ingest_file_edits()
        assert len(session.list_lore()) == (204 if source == "loaded" else 77)
        file.write(text[offset:])
    await session.ingest_file_edits()
    assert session.list_lore() == [(entry.title, entry.text) for entry in parse_entries(text)]


async def test_a_truncated_file_is_reported_once_and_can_be_confirmed(session, buffer):
    truncated = buffer[: buffer.index(" It leans")].replace("Warm.", "Cold.")
    (error,) = await save_book(session, truncated)
    assert error.code == "file_incomplete" and '"Mill"' in error.message
    session.restart()
    assert await session.ingest_file_edits() == []
    assert (session.list_lore(), session.read_book()) == ([COLD_INN, MILL], truncated)
    assert await save_book(session, f"{truncated}\n{END_MARKER}\n") == []
    assert session.list_lore() == [COLD_INN, ("Mill", "Old.")]


@pytest.mark.parametrize("trigger", ["file deleted", "lore changed"])
async def test_a_truncated_file_is_replaced_with_the_whole_book(session, buffer, trigger):
    await save_book(session, buffer[: buffer.index("## Mill")])
    if trigger == "file deleted":
        (session.directory / WORLD_BOOK_NAME).unlink()
        await session.ingest_file_edits()
    else:
        await replace_text(session, "Warm.", "Cold.")
    assert "It leans." in session.read_book() and parse_markers(session.read_book()).has_end_marker


async def test_a_file_without_markers_adds_and_changes_entries_but_deletes_none(session, buffer):
    text = "## Well\nDeep.\n\n## Inn\nCold."
    (error,) = await save_book(session, text)
    assert error.code == "file_incomplete" and '"Mill"' in error.message
    assert sorted(session.list_lore()) == [COLD_INN, MILL, WELL]
    assert await save_book(session, f"{text}\n{END_MARKER}") == []
    assert session.list_lore() == [WELL, COLD_INN]


async def test_a_file_without_markers_gains_them_after_the_save_timeout(session, monkeypatch):
    await save_book(session, TEXT)
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 0)
    assert await session.ingest_file_edits() == []
    marked = parse_markers(session.read_book())
    assert (marked.text, marked.has_end_marker) == (TEXT, True)


async def test_a_file_from_another_campaign_deletes_nothing(session, buffer):
    other = await WorkingCopySession.create_session(session.home, session.log.database, "two", session.documents)
    await other.call_tool("write", path=WORLD_BOOK_NAME, text=WELL_SOURCE)
    (error,) = await save_book(session, other.read_book())
    assert "revision that this campaign does not have" in error.message
    assert session.list_lore() == [INN, MILL, WELL]


async def test_the_file_tools_neither_show_nor_store_markers(session, buffer):
    page = await session.call_tool("read", path=WORLD_BOOK_NAME)
    assert page["text"] == TEXT
    await session.call_tool(
        "write", path=WORLD_BOOK_NAME, text=buffer.replace("Warm.", "Cold."), version=page["version"]
    )
    assert (await session.call_tool("read", path=WORLD_BOOK_NAME))["text"] == TEXT.replace("Warm.", "Cold.")


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"\0" * 14, "file_damaged"),
        (b"The du" + b"\0" * 8, "file_damaged"),
        (b"The\0\0\0\0\0 lies.", "file_damaged"),
        (b"", "file_empty"),
    ],
)
async def test_a_damaged_note_does_not_replace_the_stored_text(session, monkeypatch, data, code):
    monkeypatch.setattr(disk, "MAX_SAVE_DURATION_NS", 0)
    await session.call_tool("write", path="plot.md", text="The duke lies.")
    session.save_file("plot.md", data)
    assert [payload.fault.code for payload in await session.ingest_file_edits()] == [code]
    (session.directory / "plot.md").unlink()
    assert await session.ingest_file_edits() == []
    assert session.read_disk_files()["plot.md"] == b"The duke lies."


async def test_a_binary_file_is_replaced_unless_it_is_all_nul_bytes(session):
    for data in (b"\x89PNG\0", b"\x89PNG2\0\0", b"\0\0\0"):
        session.save_file("map.png", data)
        await session.ingest_file_edits()
    assert await session.read_stored_files() == {"map.png": b"\x89PNG2\0\0"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("has_markers", [True, False])
def test_truncation_at_any_offset_yields_only_whole_entries(newline, has_markers):
    base = (
        "# Coast\n\n## Inn Keeper\n<!-- keys: a\n## hidden\n-->\nHe waits.\n\n"
        "## Inn\n```\n## Menu\n```\nWarm.\n"
        "### Rooms\nSix.\n\n## 客栈\n- 常驻：是\n很大。\n\n## Inn\n```\n## Wine\n```\nWarm. Old.\n"
    ).replace("\n", newline)
    text = add_markers(base, "1-00000000") if has_markers else base
    for offset in range(len(text)):
        saved = parse_markers(text[:offset])
        plan = plan_merge(saved, parse_markers(base), base if saved.revision else None, None)
        entries = parse_entries(plan.saved)
        assert entries == parse_entries(base)[: len(entries)], text[:offset]
        assert split_sections(plan.saved)[0].strip() in ("", "# Coast")
        assert not plan.is_complete or entries == parse_entries(base)


FRAGMENTS = ["## A", "\n", "\r\n", "---\n", "```", "<!--", "-->", "rpd: end", "\\", "text"]


@given(st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(FRAGMENTS), max_size=12))
def test_markers_round_trip(bom, fragments):
    text = "".join(split_sections(bom + "".join(fragments) + "\n"))
    marked = parse_markers(add_markers(text, "7-0123abcd"))
    assert (marked.body, marked.tail, marked.revision) == (text, "", "7-0123abcd")


def test_front_matter_stays_on_the_first_line():
    assert add_markers("---\ntags: lore\n---\n## Inn\n", "1-00000000").startswith("---\ntags: lore\n---\n<!--")
