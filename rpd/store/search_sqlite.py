"""The inverted index as a SQLite FTS5 table.

A rowid has the tree number in its high bits and the seq in its low `SEQ_BITS` bits.
"""

from collections.abc import Collection, Generator, Iterable, Iterator, Mapping

from sqlalchemy import Connection

SEQ_BITS = 32
SEQ_MASK = 2**SEQ_BITS - 1
PAGE_SIZE = 128


def add_terms(connection: Connection, tree_number: int, terms: Mapping[int, Iterable[str]]) -> None:
    rows = [(_build_rowid(tree_number, seq), " ".join(event_terms)) for seq, event_terms in terms.items()]
    connection.exec_driver_sql("INSERT INTO search_terms (rowid, terms) VALUES (?, ?)", rows)


def find_events_with_terms(connection: Connection, tree_number: int, terms: Collection[str]) -> Generator[int]:
    """Yield the matching seqs, fetching `PAGE_SIZE` rows at a time on demand."""
    match_expression = " ".join('"' + term.replace('"', '""') + '"' for term in terms)
    query = "SELECT rowid - ? FROM search_terms WHERE search_terms MATCH ? ORDER BY rowid DESC"
    with connection.exec_driver_sql(query, (_build_rowid(tree_number, 0), match_expression)) as rows:
        for page in rows.scalars().partitions(PAGE_SIZE):
            yield from page


def remove_terms(connection: Connection, tree_number: int, seqs: Collection[int]) -> None:
    connection.exec_driver_sql(
        "DELETE FROM search_terms WHERE rowid = ?", [(_build_rowid(tree_number, seq),) for seq in seqs]
    )
    # Deleted terms remain in the index pages until `optimize` merges them.
    connection.exec_driver_sql("INSERT INTO search_terms (search_terms) VALUES ('optimize')")


def iter_all_terms(connection: Connection) -> Iterator[tuple[int, int, list[str]]]:
    """Yield `(tree_number, seq, terms)` for every row, in rowid order."""
    for row_id, terms in connection.exec_driver_sql("SELECT rowid, terms FROM search_terms ORDER BY rowid"):
        yield row_id >> SEQ_BITS, row_id & SEQ_MASK, terms.split()


def _build_rowid(tree_number: int, seq: int) -> int:
    return tree_number << SEQ_BITS | seq
