import hashlib
from unittest.mock import patch

import pytest
from hypothesis import given, settings

from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import LoreEntry
from tests.support.lore import apply_changes, file_strategy, parse_entries, parse_lore_records

SOURCE_A, SOURCE_B, SOURCE_C = "\n## A\na\n", "\n## B\nb\n", "\n## C\nc\n"
BASE = "# World\n" + SOURCE_A + SOURCE_B + SOURCE_C
RECORDS = parse_lore_records(BASE)
BOOK = WorldBook.from_records(RECORDS)
ID_A, ID_B, ID_C = BOOK.sections


def merge_saved_file(dm_changes, saved):
    records = apply_changes(RECORDS, dm_changes)
    records = apply_changes(records, WorldBook.from_records(records).merge_saved_file(BASE, saved))
    return [f"{entry.title}:{entry.text}" for entry in parse_entries(WorldBook.from_records(records).render_markdown())]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(file_strategy, file_strategy)
def test_the_book_is_the_saved_file_byte_for_byte(first, second):
    records = parse_lore_records(first)
    records = apply_changes(records, WorldBook.from_records(records).add_entry(LoreEntry("New", "text")))
    base = WorldBook.from_records(records).render_markdown()
    assert base.startswith(first)
    for saved in (second, base + second, second + base):
        assert (
            WorldBook.from_records(
                apply_changes(records, WorldBook.from_records(records).merge_saved_file(base, saved))
            ).render_markdown()
            == saved
        )


@pytest.mark.parametrize(
    ("saved", "changed"),
    [
        (BASE, set()),
        (BASE.replace("b\n", "better\n"), {ID_B}),
        (BASE.replace("## B", "## Renamed"), {ID_B}),
        (BASE.replace(SOURCE_B, ""), {ID_B}),
        ("# World\n" + SOURCE_C + SOURCE_A + SOURCE_B, {ID_C}),
        (BASE.replace("World", "Realm"), {"top"}),
    ],
)
def test_only_entries_that_the_user_edited_are_changes(saved, changed):
    assert set(BOOK.merge_saved_file(BASE, saved)) == changed


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_dms_changes_to_other_entries_stay(newline):
    dm_changes = BOOK.update_entry(ID_A, text="dm") | BOOK.remove_entry(ID_C) | BOOK.add_entry(LoreEntry("D", "d"))
    saved = BASE.replace("b\n", "mine\n").replace("\n", newline)
    assert merge_saved_file(dm_changes, saved) == ["A:dm", "B:mine", "D:d"]


@pytest.mark.parametrize("dm", [BOOK.update_entry(ID_B, text="dm"), BOOK.remove_entry(ID_B)])
def test_the_user_edit_wins_a_conflict(dm):
    assert merge_saved_file(dm, BASE.replace("b\n", "mine\n")) == ["A:a", "B:mine", "C:c"]
    assert merge_saved_file(dm, BASE.replace(SOURCE_B, "")) == ["A:a", "C:c"]


def test_changes_to_different_fields_of_one_entry_are_merged():
    assert merge_saved_file(BOOK.update_entry(ID_B, title="Dm"), BASE.replace("b\n", "mine\n")) == [
        "A:a",
        "Dm:mine",
        "C:c",
    ]


def test_ingesting_the_same_file_twice_is_idempotent():
    saved = BASE.replace(SOURCE_B, "\n## New\nn\n" + SOURCE_B)
    assert (
        WorldBook.from_records(apply_changes(RECORDS, BOOK.merge_saved_file(BASE, saved))).merge_saved_file(BASE, saved)
        == {}
    )


def test_two_entries_with_one_title_keep_their_ids():
    base = "## Inn\none\n\n## Inn\ntwo\n"
    book = WorldBook.from_records(parse_lore_records(base))
    assert list(book.merge_saved_file(base, base.replace("two", "three"))) == book.find_ids_by_title("Inn")[1:]


def test_many_insertions_at_one_position_keep_the_order():
    records, text = RECORDS, BASE
    for number in range(70):
        base, text = text, text.replace(SOURCE_B, f"\n## {number}\n" + SOURCE_B)
        records = apply_changes(records, WorldBook.from_records(records).merge_saved_file(base, text))
        assert WorldBook.from_records(records).render_markdown() == text


def test_id_generation_for_identical_entries_is_linear():
    with patch("hashlib.sha256", wraps=hashlib.sha256) as sha256_spy:
        book = WorldBook(parse_lore_records(SOURCE_A * 300))
    assert (len(book.sections), sha256_spy.call_count < 3 * 300) == (300, True)
