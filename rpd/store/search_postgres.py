"""The inverted index as a PostgreSQL GIN index."""

from collections.abc import Collection, Generator, Iterable, Mapping

from sqlalchemy import Connection, text

# Terms are sent as one string, which the driver encodes much faster than an array.
_INSERT = text("INSERT INTO search_terms VALUES (:tree, :seq, string_to_array(:terms, ' '))")
_SELECT_MATCHES = text("SELECT seq FROM search_terms WHERE terms @> string_to_array(:terms, ' ') ORDER BY seq DESC")
_DELETE = text("DELETE FROM search_terms WHERE tree = :tree AND seq = ANY(:seqs)")


def add_terms(connection: Connection, tree_number: int, terms: Mapping[int, Iterable[str]]) -> None:
    rows = [{"tree": tree_number, "seq": seq, "terms": " ".join(event_terms)} for seq, event_terms in terms.items()]
    connection.execute(_INSERT, rows)


def find_events_with_terms(connection: Connection, tree_number: int, terms: Collection[str]) -> Generator[int]:
    yield from connection.scalars(_SELECT_MATCHES, {"terms": " ".join(terms)}).all()


def remove_terms(connection: Connection, tree_number: int, seqs: Collection[int]) -> None:
    connection.execute(_DELETE, {"tree": tree_number, "seqs": list(seqs)})
