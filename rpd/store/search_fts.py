"""The inverted index from terms to events: the only dialect-specific part of search.

Each term is prefixed with its tree's number, so search time does not depend on other campaigns.
"""

from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from typing import Protocol

from sqlalchemy import Connection

from rpd.store import search_postgres, search_sqlite

PAGE_SIZE = search_sqlite.PAGE_SIZE


class _TermIndex(Protocol):
    def add_terms(self, connection: Connection, tree_number: int, terms: Mapping[int, Iterable[str]]) -> None: ...
    def find_events_with_terms(
        self, connection: Connection, tree_number: int, terms: Collection[str]
    ) -> Generator[int]: ...
    def remove_terms(self, connection: Connection, tree_number: int, seqs: Collection[int]) -> None: ...


_INDEXES: dict[str, _TermIndex] = {"sqlite": search_sqlite, "postgresql": search_postgres}


def add_terms(connection: Connection, tree_number: int, terms: Mapping[int, Iterable[str]]) -> None:
    scoped = {seq: _prefix_terms(tree_number, event_terms) for seq, event_terms in terms.items()}
    _INDEXES[connection.dialect.name].add_terms(connection, tree_number, scoped)


def find_events_with_terms(connection: Connection, tree_number: int, terms: Collection[str]) -> Generator[int]:
    """Yield the seq of each event that contains all of `terms`, newest first."""
    return _INDEXES[connection.dialect.name].find_events_with_terms(
        connection, tree_number, list(_prefix_terms(tree_number, terms))
    )


def remove_terms(connection: Connection, tree_number: int, seqs: Collection[int]) -> None:
    _INDEXES[connection.dialect.name].remove_terms(connection, tree_number, seqs)


def _prefix_terms(tree_number: int, terms: Iterable[str]) -> Iterator[str]:
    prefix = f"{tree_number}x"  # A letter, because FTS5 would split the term at a punctuation mark.
    return (prefix + term for term in terms)
