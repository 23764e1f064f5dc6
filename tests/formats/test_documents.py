import pytest

from rpd.formats.reader import read_file
from rpd.game.lore.entry import LoreEntry

BOOK = "# Isles\n\n## Harbour\n<!-- keys: port, dock | order: 80 -->\nCold.\n\n## Inn\nWarm.\n"
TABLE = "| d2 | Weather |\n|---|---|\n| 1 | Rain |\n| 2 | Fog |\n"


def get_table_entries(result):
    return {table.name: [entry.text for entry in table.entries] for table in result.tables}


@pytest.mark.parametrize("data", [BOOK.encode(), BOOK.replace("\n", "\r\n").encode("utf-8-sig"), BOOK.encode("utf-16")])
def test_a_markdown_world_book_is_parsed_in_any_encoding(data):
    result = read_file("book.txt", data)
    assert (result.name, result.notes) == ("Isles", ())
    # The title is the key here, so an entry without keys does not become constant.
    assert result.lore.entries == (
        LoreEntry("Harbour", "Cold.", ("port", "dock"), order=80),
        LoreEntry("Inn", "Warm."),
    )


def test_content_dropped_from_a_world_book_is_reported():
    text = "A foreword.\n## A\n<!-- order: high -->\nText.\n## B\n<!-- ask Ash -->\nTODO\n"
    result = read_file("x.md", text.encode())
    assert (result.lore.total, result.lore.enabled, result.lore.description) == (2, 2, "A foreword.")
    codes = ["empty_shells", "entry_problems", "comments", "text_outside_entries"]
    assert [note.code for note in result.notes] == codes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Sky.md", TABLE),
        ("x.md", f"# Tables\n\n## Sky\n\n{TABLE}"),
        ("Sky.csv", "Rain\r\nFog\r\n"),
        ("Sky.txt", "d2;Weather\n1;Rain\n2;Fog"),
    ],
)
def test_tables_alone_give_no_lore(name, text):
    result = read_file(name, text.encode())
    assert (get_table_entries(result), result.lore.total, result.notes) == ({"Sky": ["Rain", "Fog"]}, 0, ())


def test_a_world_books_table_can_be_rolled_only_if_it_is_headed_by_a_roll():
    prices = "| Item | Cost |\n|---|---|\n| Ale | 1 |\n"
    table_with_gap = TABLE.replace("d2", "d6")
    text = f"## Sky\nRoll at dawn.\n\n{TABLE}\n## Prices\n{prices}\n## Sea\n{table_with_gap}"
    result = read_file("x.md", text.encode())
    assert (get_table_entries(result), result.lore.total) == ({"Sky": ["Rain", "Fog"]}, 3)
    assert [note.code for note in result.notes] == ["table_kept_as_lore"]
