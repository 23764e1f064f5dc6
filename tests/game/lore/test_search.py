from rpd.game.lore.entry import LoreEntry
from rpd.game.lore.search import build_excerpt, search_entries
from tests.support.lore import build_world_book

BOOK = build_world_book(
    LoreEntry("Cave", "A dragon sleeps here."),
    LoreEntry("Wyrm", "Old.", keys=("dragon",)),
    LoreEntry("Dragon", "Red.", disabled=True),
    LoreEntry("悦来", "镇上的客栈，老板姓王。"),
    LoreEntry("码头", "老板不在。"),
)


def search_titles(query):
    return [BOOK.sections[id].entry.title for id in search_entries(BOOK, query)]


def test_titles_rank_above_keys_and_keys_above_text():
    assert search_titles("DRAGON") == ["Dragon", "Wyrm", "Cave"]


def test_entries_matching_all_terms_exclude_partial_matches():
    assert search_titles("sleeps, dragon?") == ["Cave"]
    assert search_titles("sleeps unicorn") == ["Cave"]
    assert search_titles("unicorn") == search_titles(" ") == []


def test_chinese_is_found_without_spaces():
    assert search_titles("客栈") == search_titles("王") == ["悦来"]
    assert search_titles("客栈老板") == ["悦来", "码头"]


def test_an_excerpt_shows_the_match():
    assert build_excerpt("x " * 50 + "a\nDragon " + "y " * 50, "dragon", 16) == "…x a Dragon y y y…"
