"""Multi-pattern key matching, in time that depends on the text length and not on the number of keys."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any
from weakref import WeakValueDictionary

import re2
from ahocorasick_rs import AhoCorasick, Implementation

from rpd.game.lore.entry import compile_pattern, find_pattern_error, is_pattern, replace_surrogates
from rpd.text import CJK, fold_text

type LoreKey = tuple[str, bool, bool]
"""The key's text, its `case_sensitive` flag and its `whole_words` flag."""
type ExpandMacros = Callable[[str], str]

_MACRO = re.compile(r"\{\{[^{}]*\}\}|<\w+>")
# Thai, Lao, Tibetan, Burmese and Khmer also have no spaces between words.
_UNSPACED = re.compile(f"[{CJK}\u3005-\u3007\u0e00-\u109f\u1780-\u17ff]")


class KeyMatcher:
    """Matches literal keys with one Aho-Corasick automaton, and patterns with RE2."""

    def __init__(self, expanded_keys: Iterable[tuple[str, LoreKey]]) -> None:
        literals: dict[str, list[LoreKey]] = {}
        patterns: dict[str, list[LoreKey]] = {}
        for key_text, key in expanded_keys:
            if is_pattern(key_text):
                if not find_pattern_error(key_text):
                    patterns.setdefault(key_text, []).append(key)
            elif literal := _normalize_for_matching(key_text, case_sensitive=key[1]):
                literals.setdefault(literal, []).append(key)
        self._literals = list(literals.values())
        self._case_modes = {case_sensitive for keys in self._literals for _, case_sensitive, _ in keys}
        self._automaton = AhoCorasick(literals, store_patterns=False, implementation=Implementation.ContiguousNFA)
        self._filters = list(_build_filters(list(patterns.items())))

    def scan_text(self, text: str) -> set[LoreKey]:
        matched_keys = {
            key for case_sensitive in self._case_modes for key in self._iter_literal_matches(text, case_sensitive)
        }
        for match_filter, keys in self._filters:
            for index in match_filter(text.encode(errors="replace")) or ():
                matched_keys.update(keys[index])
        return matched_keys

    def _iter_literal_matches(self, text: str, case_sensitive: bool) -> Iterator[LoreKey]:
        text = _normalize_for_matching(text, case_sensitive=case_sensitive)
        for index, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True):
            is_whole_word = not _is_inside_word(text, start) and not _is_inside_word(text, end)
            for key in self._literals[index]:
                if key[1] == case_sensitive and (is_whole_word or not key[2]):
                    yield key


class KeyScanner:
    """Matches all keys of a book.

    Keys with macros use a separate matcher, which is rebuilt when the macro values change.
    """

    def __init__(self, keys: frozenset[LoreKey]) -> None:
        self._macro_keys = {key for key in keys if _MACRO.search(key[0])}
        self._macros = sorted({macro for key in self._macro_keys for macro in _MACRO.findall(key[0])})
        self._static_matcher = KeyMatcher((key[0], key) for key in keys - self._macro_keys)
        self._macro_matcher_cache: tuple[dict[str, str], KeyMatcher] = ({}, KeyMatcher([]))

    def bind_macros(self, expand: ExpandMacros) -> Callable[[str], set[LoreKey]]:
        """Return a function that finds the keys in a text, using the current macro values from `expand`."""
        if not self._macros:
            return self._static_matcher.scan_text
        values = {macro: expand(macro) for macro in self._macros}
        cached_values, macro_matcher = self._macro_matcher_cache
        if cached_values != values:
            macro_matcher = KeyMatcher((_expand_key(key[0], values), key) for key in self._macro_keys)
            self._macro_matcher_cache = values, macro_matcher
        return lambda text: self._static_matcher.scan_text(text) | macro_matcher.scan_text(text)


_scanner_cache: WeakValueDictionary[frozenset[LoreKey], KeyScanner] = WeakValueDictionary()


def get_scanner(keys: frozenset[LoreKey]) -> KeyScanner:
    """Return the scanner for `keys`, which is shared by all books with the same keys."""
    scanner = _scanner_cache.get(keys)
    if scanner is None:
        scanner = _scanner_cache[keys] = KeyScanner(keys)
    return scanner


def _expand_key(key: str, values: dict[str, str]) -> str:
    if is_pattern(key):
        return _MACRO.sub(lambda macro: _escape_macro_value(macro[0], values[macro[0]]), key)
    return _MACRO.sub(lambda macro: values[macro[0]], key)


def _escape_macro_value(macro: str, value: str) -> str:
    """Escape `value` as a regex literal. An unexpanded `macro`, such as a group's `<name>`, remains regex syntax."""
    return macro if value == macro else str(re2.escape(replace_surrogates(value)))


def _build_filters(
    patterns: list[tuple[str, list[LoreKey]]],
) -> Iterator[tuple[Callable[[bytes], Any], list[list[LoreKey]]]]:
    """Yield RE2 filters, which run only the patterns whose literal parts occur.

    A filter too large to compile is split in two.
    """
    if len(patterns) == 1:
        [(pattern, keys)] = patterns
        search = compile_pattern(pattern).search
        yield lambda text: [0] if search(text) else [], [keys]
    elif patterns:
        group = re2.Filter()
        for pattern, _ in patterns:
            compiled = compile_pattern(pattern)
            group.Add(compiled.pattern, compiled.options)
        try:
            group.Compile()
        except re2.error:
            yield from _build_filters(patterns[::2])
            yield from _build_filters(patterns[1::2])
        else:
            yield group.Match, [keys for _, keys in patterns]


def _normalize_for_matching(text: str, *, case_sensitive: bool) -> str:
    text = replace_surrogates(text)
    text = unicodedata.normalize("NFKC", text) if case_sensitive else fold_text(text)
    return " ".join(text.replace("’", "'").split())


def _is_inside_word(text: str, index: int) -> bool:
    return 0 < index < len(text) and _is_spaced_letter(text[index - 1]) and _is_spaced_letter(text[index])


@lru_cache(maxsize=4096)
def _is_spaced_letter(char: str) -> bool:
    """Return whether `char` is a letter, digit or combining mark of a script that separates words with spaces."""
    return unicodedata.category(char)[0] in "LNM" and not _UNSPACED.match(char)
