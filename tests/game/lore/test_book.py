import weakref

import pytest

from rpd.errors import NotFound
from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import LoreEntry
from tests.support.lore import apply_changes, build_world_book, parse_entries, parse_lore_records


@pytest.mark.parametrize("text", ["", "\ufeff", "# Mine", "## A\nno newline", "\ufeff## A\r\na\r\n", "## A\n```\n\n"])
def test_a_merge_only_appends(text):
    records = parse_lore_records(text)
    new = [LoreEntry("B", "```\nb\n```"), LoreEntry("C", "c")]
    changes = WorldBook.from_records(records).merge_entries(new).changes
    merged = WorldBook.from_records(apply_changes(records, changes)).render_markdown()
    assert changes.keys().isdisjoint(records)
    assert merged.startswith(text)
    assert parse_entries(merged) == parse_entries(text) + new
    assert merged.count("\r\n") in (0, merged.count("\n"))


def test_a_merge_skips_the_same_title_and_text_and_keeps_other_text():
    book = WorldBook.from_records(parse_lore_records("## Inn\nWarm.\nLoud."))
    cold = LoreEntry("Inn", "Cold.")
    changes, skipped = book.merge_entries([LoreEntry("INN ", "Warm.\r\nLoud.\n", keys=("x",)), cold, cold])
    assert skipped == 2
    assert [record["source"].strip() for record in changes.values()] == ["## Inn\nCold."]


def test_ids_are_derived_from_content_and_stable_across_edits():
    records = parse_lore_records("## Inn\nWarm.\n\n## Inn\nCold.\n")
    first, second = WorldBook.from_records(records).find_ids_by_title("inn")
    assert list(build_world_book(LoreEntry("Inn", "Cold.")).sections) == [second]
    records = apply_changes(records, WorldBook.from_records(records).update_entry(first, title="Pub"))
    assert WorldBook.from_records(records).find_ids_by_title("Pub") == [first]
    assert first not in WorldBook.from_records(records).add_entry(LoreEntry("Inn", "Warm."))


def test_entries_from_two_branches_merge_into_one_file():
    records = {
        **parse_lore_records("## A\na"),
        **parse_lore_records("## B\nb"),
        **WorldBook.from_records({}).add_entry(LoreEntry("C", "c")),
    }
    assert sorted(entry.text for entry in parse_entries(WorldBook.from_records(records).render_markdown())) == [
        "a",
        "b",
        "c",
    ]


@pytest.mark.parametrize("id", ["nope", "top"])
def test_only_an_entry_can_be_removed(id):
    with pytest.raises(NotFound):
        WorldBook.from_records(parse_lore_records("# Top\n## A")).remove_entry(id)


def test_a_dangling_link_is_reported():
    book = build_world_book(LoreEntry("A", "a", links=("b", "Nobody")), LoreEntry("B", "b"))
    assert book.list_problems(book.find_ids_by_title("A")[0]) == ['The link "Nobody" is no entry\'s title or key.']


def test_the_next_book_reuses_entries_and_the_automaton():
    records = parse_lore_records("## A\na\n## B\nb\n")
    assert WorldBook.get_cached(records) is None
    book = WorldBook.from_records(records)
    assert WorldBook.get_cached(records) is book is WorldBook.from_records(records)
    first_id, second_id = book.sections
    edited_book = WorldBook.from_records(apply_changes(records, book.update_entry(first_id, text="new")))
    assert edited_book.sections[second_id] is book.sections[second_id]
    assert edited_book.index.scanner is book.index.scanner
    assert (
        WorldBook.from_records(apply_changes(records, book.update_entry(first_id, keys=("k",)))).index.scanner
        is not book.index.scanner
    )


def test_live_books_stay_cached_and_abandoned_ones_are_freed():
    abandoned = weakref.ref(build_world_book(LoreEntry("Gone")))
    live = [parse_lore_records(f"## Session {number}") for number in range(400)]
    for records in live:
        WorldBook.from_records(records)
    assert all(map(WorldBook.get_cached, live))
    assert abandoned() is None
