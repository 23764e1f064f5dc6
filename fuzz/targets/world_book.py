"""Fuzz rp-worldbook.md: exact round trip, linting, entry selection and rendering."""

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import LoreEntry, normalize_entry_text
from rpd.game.lore.lint import lint_book
from rpd.game.lore.markdown import render_entry
from rpd.game.lore.markers import remove_markers
from rpd.game.lore.selection import select_turn_entries
from rpd.game.lore.settings import LIST_LABELS, SETTING_DEFAULTS
from tests.support.lore import parse_entries

WORDS = " ".join([*SETTING_DEFAULTS, *LIST_LABELS.values(), r'## <!-- --> ``` \ | ｜ ： {{user}} /a+/i "\ud800"'])


def build_seeds():
    entries = [
        LoreEntry("Harbour", "It freezes. See the Gull.", keys=("harbour", "/do(ck|cks)/i"), links=("Gull",)),
        LoreEntry("Gull", "```\n## A ship\n```\n<!-- {{user}}'s -->", constant=True, order=3, prob=50),
        LoreEntry("港口", "冬天结冰。", keys=("港口", "a, b"), secondary=("冬天",)),
    ]
    yield ("# The coast\n\n" + "\n".join(map(render_entry, entries))).encode()
    yield "\ufeff## 客栈\r\n- 触发词：客栈、酒\r\n- 常驻：是\r\n- 优先级：5\r\n热酒。\r\n".encode()


def feed(data):
    text = data.decode(errors="replace")
    book = WorldBook(WorldBook({}).merge_saved_file("", text))
    assert book.render_markdown() == remove_markers(text)
    lint_book(book, {}, 100)
    select_turn_entries(
        book,
        text,
        [],
        token_budget=100,
        system_ids=(),
        expand=str,
        create_rng=lambda id: DeterministicRandom(b"key", id),
    )
    for id, section in book.sections.items():
        assert [entry.text for entry in parse_entries(render_entry(section.entry))] == [
            normalize_entry_text(section.entry.text)
        ]
        book.update_entry(id, title="Tower", text="It leans.", keys=("tower",), order=1)
