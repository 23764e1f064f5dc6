"""Lint checks for a world book."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from rpd.game.lore.book import WorldBook
from rpd.game.lore.common_words import COMMON_WORDS
from rpd.game.lore.entry import SecondaryKeyLogic, is_pattern
from rpd.game.lore.keys import LoreKey
from rpd.game.lore.section import LoreSection
from rpd.game.macros import CLOCK_MACROS, expand_macros, list_macro_names
from rpd.text import fold_text

_LIST_SEPARATOR = re.compile("[,，、;；]")


@dataclass(frozen=True)
class LintFinding:
    level: Literal["error", "warning"]
    code: str
    title: str
    message: str


def lint_book(book: WorldBook, macros: Mapping[str, str], token_budget: int) -> list[LintFinding]:
    """Lint the enabled entries of `book`. `token_budget` is the lore budget of one turn."""
    linter = _Linter(book, macros, token_budget)
    return [finding for id, section in book.index.sections.items() for finding in linter.check_entry(id, section)]


def find_unknown_macros(title: str, text: str, macros: Mapping[str, str]) -> Iterator[LintFinding]:
    for name in list_macro_names(expand_macros(text, macros)):
        if name not in CLOCK_MACROS:
            message = "{{" + name + "}} has no value, so it reaches the model as it is written."
            yield LintFinding("warning", "unknown_macro", title, message)


class _Linter:
    def __init__(self, book: WorldBook, macros: Mapping[str, str], token_budget: int) -> None:
        self._book, self._macros, self._token_budget = book, macros, token_budget
        index = book.index
        scan = index.scanner.bind_macros(lambda text: expand_macros(text, macros))
        self._common_word_by_key: dict[LoreKey, str] = {
            key: word for word in reversed(COMMON_WORDS) for key in scan(word)
        }
        entries = {id: section.entry for id, section in index.sections.items()}
        self._linked_ids = {id for entry in entries.values() for link in entry.links for id in index.ids_by_link[link]}
        self._mentioned_by: dict[LoreKey, set[str]] = {}
        for id, entry in entries.items():
            for key in scan(expand_macros(entry.text, macros)) if entry.recursive else ():
                self._mentioned_by.setdefault(key, set()).add(id)

    def check_entry(self, id: str, section: LoreSection) -> Iterator[LintFinding]:
        entry = section.entry
        for problem in self._book.list_problems(id):
            yield LintFinding("error", "broken", entry.title, problem)
        if reason := self._find_unreachable_reason(id, section):
            yield LintFinding("error", "never_fires", entry.title, f"It can never fire: {reason}.")
        for key in () if entry.constant else section.triggers:
            yield from self._check_key(section, key)
        yield from find_unknown_macros(entry.title, "\n".join([entry.title, *entry.keys, entry.text]), self._macros)

    def _check_key(self, section: LoreSection, key: LoreKey) -> Iterator[LintFinding]:
        entry, key_text = section.entry, key[0]
        is_restricted = entry.only_recursion or (
            entry.secondary and entry.logic in (SecondaryKeyLogic.ANY, SecondaryKeyLogic.ALL)
        )
        if key in self._common_word_by_key and not is_restricted:
            message = (
                f'The key "{key_text}" fires on the common word "{self._common_word_by_key[key]}". Make it longer.'
            )
            yield LintFinding("warning", "common_key", entry.title, message)
        if entry.keys and _LIST_SEPARATOR.search(key_text) and not is_pattern(key_text):
            message = f'The key "{key_text}" fires only on that whole text. If it is a list, split it.'
            yield LintFinding("warning", "joined_key", entry.title, message)

    def _find_unreachable_reason(self, id: str, section: LoreSection) -> str | None:
        entry = section.entry
        if entry.prob == 0:
            return "its prob is 0"
        if not (entry.text or entry.links):
            return "it has no text and no links"
        if entry.constant:
            return None
        if section.tokens > self._token_budget:
            return f"it has {section.tokens:,} tokens, and a turn's lore may have {self._token_budget:,}; split it"
        if id in self._linked_ids:
            return None
        if entry.only_recursion and entry.no_recursion:
            return "it is set to both only recursion and no recursion"
        if entry.only_recursion and not any(self._mentioned_by.get(key, set()) - {id} for key in section.triggers):
            return "only recursion may fire it, and no recursive entry holds one of its keys"
        if entry.logic is SecondaryKeyLogic.NONE and {fold_text(key[0]) for key in section.triggers} <= {
            *map(fold_text, entry.secondary)
        }:
            return "each of its keys is also a secondary key that must be absent"
        return None
