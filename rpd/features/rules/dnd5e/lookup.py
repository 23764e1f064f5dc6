"""Full-text search of the SRD."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.ruleset import RuleEntry
from rpd.features.rules.dnd5e.rule_text import format_entry
from rpd.features.rules.dnd5e.srd import get_attribution, load_table
from rpd.game.names import normalize_name

ENTRY_KINDS = frozendict(
    conditions="condition",
    spells="spell",
    monsters="monster",
    equipment="item",
    magic_items="item",
    features="feature",
    traits="trait",
    feats="feat",
    skills="skill",
    weapon_properties="weapon property",
)
"""By SRD table."""
MAX_QUERY_CHARS = 200
MAX_ENTRIES = 5
MAX_FIRST_ENTRY_CHARS = 5000
MAX_OTHER_ENTRY_CHARS = 300
STOP_WORDS = frozenset(["a", "an", "can", "do", "does", "for", "how", "i", "is", "of", "the", "what", "work", "works"])
_NAME_SEARCH = "SELECT kind, name, text FROM entries(?) ORDER BY key = ? DESC, length(name), rowid LIMIT ?"
_TEXT_SEARCH = "SELECT kind, name, text FROM entries(?) ORDER BY bm25(entries, 0, 0, 20, 1), rowid LIMIT ?"


def lookup_rule(query: str) -> list[RuleEntry]:
    """Return the best match for `query`, then excerpts of the next ones. The first call builds the index."""
    if len(query) > MAX_QUERY_CHARS:
        raise IllegalAction("invalid_query", f"query has {len(query)} characters. The limit is {MAX_QUERY_CHARS}.")
    key = normalize_name(query)
    terms = [f'"{word}"' for word in re.findall(r"\w+", key) if word not in STOP_WORDS]
    if not terms:
        return []
    connection, all_terms = _build_index(), " AND ".join(terms)
    matches = [
        *connection.execute(_NAME_SEARCH, (f"name: ({all_terms})", key, MAX_ENTRIES)),
        *connection.execute(_TEXT_SEARCH, (all_terms, MAX_ENTRIES)),
    ] or list(connection.execute(_TEXT_SEARCH, (" OR ".join(f"{term}*" for term in terms), MAX_ENTRIES)))
    return [
        RuleEntry(
            kind,
            name,
            _truncate_text(text, MAX_OTHER_ENTRY_CHARS if index else MAX_FIRST_ENTRY_CHARS),
            get_attribution(),
        )
        for index, (kind, name, text) in enumerate(list(dict.fromkeys(matches))[:MAX_ENTRIES])
    ]


@cache
def _build_index() -> sqlite3.Connection:
    connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    connection.execute(
        "CREATE VIRTUAL TABLE entries USING fts5(kind UNINDEXED, key UNINDEXED, name, text, tokenize=porter)"
    )
    texts = defaultdict[tuple[str, str], list[str]](list)
    for kind, name, text in dict.fromkeys(_iter_entries()):
        texts[kind, name].append(text)
    rows = ((kind, normalize_name(name), name, "\n".join(parts)) for (kind, name), parts in texts.items())
    connection.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", rows)
    return connection


def _iter_entries() -> Iterator[tuple[str, str, str]]:
    """Yield (kind, name, text). A rule section is split at its headings, and a feature's tiers share one name."""
    for table, kind in ENTRY_KINDS.items():
        for entry in load_table(table).values():
            name = entry["name"].partition(" (")[0] if kind == "feature" else entry["name"]
            yield kind, name, format_entry(table, entry)
    for section in load_table("rule_sections").values():
        for subsection in re.split(r"^#+ ", section["desc"], flags=re.MULTILINE):
            heading, _, text = subsection.partition("\n")
            if text.strip():
                yield "rule", heading.strip(), text.strip()


def _truncate_text(text: str, max_chars: int) -> str:
    return text if len(text) <= max_chars else text[: max_chars - 1] + "…"
