"""Embeddings of the chunks of indexed texts, keyed by embedding model."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from rpd.store.locks import acquire_lock
from rpd.store.search_tables import texts, vectors


class VectorRow(NamedTuple):
    seq: int
    part: int
    signs: bytes
    vector: bytes


def add_vectors(connection: Connection, tree_id: str, model: str, rows: Sequence[VectorRow]) -> None:
    """Insert `rows`, skipping texts that were purged, or embedded for a fork, while `rows` was being computed."""
    acquire_lock(connection, tree_id)
    embedded_query = select(vectors.c.seq).where(vectors.c.tree == tree_id, vectors.c.model == model)
    pending_query = select(texts.c.seq).where(
        texts.c.tree == tree_id,
        texts.c.seq.in_({row.seq for row in rows}),
        ~embedded_query.where(vectors.c.seq == texts.c.seq).exists(),
    )
    pending_seqs = set(connection.execute(pending_query).scalars())
    if new_rows := [{**row._asdict(), "tree": tree_id, "model": model} for row in rows if row.seq in pending_seqs]:
        connection.execute(vectors.insert(), new_rows)


def read_sign_bits(connection: Connection, tree_id: str, model: str, first_seq: int) -> list[tuple[int, bytes]]:
    """Return `(seq, signs)` for each chunk with a seq of at least `first_seq`, in order."""
    query = select(vectors.c.seq, vectors.c.signs).where(
        vectors.c.tree == tree_id, vectors.c.model == model, vectors.c.seq >= first_seq
    )
    return [(seq, bits) for seq, bits in connection.execute(query.order_by(vectors.c.seq, vectors.c.part))]


def read_vectors(
    connection: Connection, tree_id: str, model: str, seqs: Collection[int]
) -> dict[tuple[int, int], bytes]:
    """Return the vectors of the events in `seqs`, keyed by `(seq, part)`."""
    query = select(vectors.c.seq, vectors.c.part, vectors.c.vector).where(
        vectors.c.tree == tree_id, vectors.c.model == model, vectors.c.seq.in_(seqs)
    )
    return {(seq, part): vector for seq, part, vector in connection.execute(query)}
