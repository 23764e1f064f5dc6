"""One record of a world book: a section of the file, parsed once and shared by every book that contains it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypedDict
from weakref import WeakValueDictionary

from rpd.game.lore.entry import LoreEntry
from rpd.game.lore.keys import LoreKey
from rpd.game.lore.markdown import parse_entry
from rpd.text import estimate_tokens, fold_text

PREAMBLE_ID = "top"
"""The id of the record that holds the text above the first entry."""

_HEADING_TOKENS = 2


class LoreRecord(TypedDict):
    source: str
    place: float
    """The sort order. Records are written in ascending order of `place`, then of id."""


type LoreChanges = dict[str, LoreRecord | None]


@dataclass(slots=True, weakref_slot=True, eq=False)
class LoreSection:
    source: str
    entry: LoreEntry
    problems: tuple[str, ...]
    folded_title: str
    """The title after `fold_text`, for comparison."""
    tokens: int
    triggers: tuple[LoreKey, ...]
    secondary: tuple[LoreKey, ...]


_section_cache: WeakValueDictionary[str, LoreSection] = WeakValueDictionary()


def get_section(source: str) -> LoreSection:
    section = _section_cache.get(source)
    if section is None:
        section = _section_cache[source] = _parse_section(source)
    return section


def _parse_section(source: str) -> LoreSection:
    entry, problems = parse_entry(source)
    is_title_a_key = entry.constant or not entry.keys
    triggers = (*entry.keys, entry.title) if is_title_a_key else entry.keys
    tokens = estimate_tokens(entry.title) + estimate_tokens(entry.text) + _HEADING_TOKENS
    return LoreSection(
        source,
        entry,
        problems,
        fold_text(entry.title),
        tokens,
        _build_keys(entry, triggers),
        _build_keys(entry, entry.secondary),
    )


def _build_keys(entry: LoreEntry, words: tuple[str, ...]) -> tuple[LoreKey, ...]:
    return tuple([(word, entry.case_sensitive, entry.whole_words) for word in words])


def normalize_source(source: str) -> str:
    """Normalise line endings and strip surrounding whitespace, which editors and adjacent entries can change."""
    return source.replace("\r\n", "\n").strip()


def generate_entry_id(source: str, *used_ids: Collection[str]) -> str:
    """Derive an id from `source`, so that different entries created on different branches get different ids."""
    seed = normalize_source(source).encode(errors="replace")
    while True:
        seed = hashlib.sha256(seed).digest()
        candidate = seed[:5].hex()
        if not any(candidate in ids for ids in used_ids):
            return candidate
        # Mix in the id count, so that identical entries do not all repeat the same sequence of collisions.
        seed += str(sum(map(len, used_ids))).encode()
