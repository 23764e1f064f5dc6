"""The search index of an event tree. The caller filters the results by branch."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from rpd.store import search_fts
from rpd.store.bulk import insert_rows
from rpd.store.search_tables import texts, trees, vectors


class TextRow(NamedTuple):
    seq: int
    line: int
    speaker: str
    corrects: int


_SELECT_TREE_NUMBER = select(trees.c.number).where(trees.c.tree == bindparam("tree"))
_SELECT_TEXTS = (
    select(*(texts.c[name] for name in TextRow._fields))
    .where(texts.c.tree == bindparam("tree"), texts.c.seq > bindparam("after"))
    .order_by(texts.c.seq)
)


def index_texts(connection: Connection, tree_id: str, terms: Mapping[TextRow, Iterable[str]]) -> None:
    if not terms:
        return
    number = get_tree_number(connection, tree_id)
    if not number:
        number = connection.execute(trees.insert().returning(trees.c.number), {"tree": tree_id}).scalar_one()
    insert_rows(connection, texts, tree_id, list(terms))
    search_fts.add_terms(connection, number, {row.seq: row_terms for row, row_terms in terms.items()})


def remove_texts(connection: Connection, tree_id: str, seqs: Collection[int] | None = None) -> None:
    """Remove the events in `seqs`, or the whole tree if None, from the index, with their terms and embeddings."""
    indexed = {seq for seq, *_ in iter_texts_after(connection, tree_id, 0)}
    if deleted_seqs := sorted(indexed if seqs is None else indexed.intersection(seqs)):
        search_fts.remove_terms(connection, get_tree_number(connection, tree_id), deleted_seqs)
        for table in (texts, vectors):
            delete = table.delete().where(table.c.tree == tree_id, table.c.seq == bindparam("deleted_seq"))
            connection.execute(delete, [{"deleted_seq": seq} for seq in deleted_seqs])
    if seqs is None:
        connection.execute(trees.delete().where(trees.c.tree == tree_id))


def get_tree_number(connection: Connection, tree_id: str) -> int:
    """Return the tree's number in the index, or 0, which matches nothing, if it has no indexed text."""
    return connection.execute(_SELECT_TREE_NUMBER, {"tree": tree_id}).scalar() or 0


def iter_texts_after(connection: Connection, tree_id: str, after: int) -> Iterator[tuple[int, int, str, int]]:
    """Yield the `TextRow` fields of each text with a seq above `after`, on all branches, oldest first."""
    for page in connection.execute(_SELECT_TEXTS, {"tree": tree_id, "after": after}).partitions(search_fts.PAGE_SIZE):
        yield from page
