"""The append-only event tree. Payloads are opaque here; `rpd.loop` interprets them."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import CTE, ColumnElement, Connection, Select, bindparam, func, select

from rpd.store.bulk import insert_rows
from rpd.store.compression import pack_payload, unpack_payload
from rpd.store.locks import acquire_lock
from rpd.store.tables import events

NO_LIMIT = 2**31 - 1


class EventRow(NamedTuple):
    seq: int
    parent: int
    line: int
    session: str
    turn: int
    kind: str
    at: float
    data: bytes


def _build_path_segments_cte() -> CTE:
    """Select each segment on the path from the root to `:head` in `:tree`, with its last seq on that path.

    The recursion visits segments, not events, so it takes one step for each branch point.
    """
    tree_id = bindparam("tree", type_=events.c.tree.type)
    head, segment_start, parent = events.alias(), events.alias(), events.alias()
    path = (
        select(head.c.line, head.c.seq)
        .where(head.c.tree == tree_id, head.c.seq == bindparam("head"))
        .cte(recursive=True)
    )
    return path.union_all(
        select(parent.c.line, parent.c.seq)
        .join_from(path, segment_start, (segment_start.c.tree == tree_id) & (segment_start.c.seq == path.c.line))
        .join(parent, (parent.c.tree == tree_id) & (parent.c.seq == segment_start.c.parent))
    )


_PATH_SEGMENTS = _build_path_segments_cte()


def is_on_path(segment: ColumnElement[int], seq: ColumnElement[int]) -> ColumnElement[bool]:
    """Build a condition that matches the events on the path to `:head` in `:tree`."""
    return seq <= select(_PATH_SEGMENTS.c.seq).where(_PATH_SEGMENTS.c.line == segment).scalar_subquery()


_IN_TREE = events.c.tree == bindparam("tree")
_SELECT_ROWS = select(*(events.c[name] for name in EventRow._fields)).where(_IN_TREE)
_SELECT_ROWS_BY_SEQ = _SELECT_ROWS.where(events.c.seq.in_(bindparam("seqs", expanding=True)))
_SELECT_LAST_SEQ = select(func.max(events.c.seq)).where(_IN_TREE)


def reserve_next_seq(connection: Connection, tree_id: str) -> int:
    """Return the next seq, and lock the tree until the transaction ends, because forks also write to it."""
    acquire_lock(connection, tree_id)
    return get_last_seq(connection, tree_id) + 1


def get_last_seq(connection: Connection, tree_id: str) -> int:
    return connection.execute(_SELECT_LAST_SEQ, {"tree": tree_id}).scalar() or 0


def pack_row(row: EventRow) -> EventRow:
    return EventRow._make((*row[:-1], pack_payload(row.data)))


def insert_packed_events(connection: Connection, tree_id: str, rows: Sequence[EventRow]) -> None:
    insert_rows(connection, events, tree_id, rows)


def read_path_segments(connection: Connection, tree_id: str, head: int) -> dict[int, int]:
    """Map each segment on the path to `head` to its last seq on that path.

    An event is on the path if its seq is at most the value for its segment.
    """
    rows = connection.execute(select(_PATH_SEGMENTS), {"tree": tree_id, "head": head})
    return {row.line: row.seq for row in rows}


def find_common_ancestor(connection: Connection, tree_id: str, left_head: int, right_head: int) -> int:
    """Return the seq of the newest event on the paths to both heads."""
    left_segments, right_segments = (
        read_path_segments(connection, tree_id, left_head),
        read_path_segments(connection, tree_id, right_head),
    )
    segment = max(left_segments.keys() & right_segments.keys())
    return min(left_segments[segment], right_segments[segment])


def read_branch_events(
    connection: Connection,
    tree_id: str,
    head: int,
    *,
    after: int = 0,
    before: int = NO_LIMIT,
    kinds: Collection[str] = (),
    turn: int | None = None,
    last: int = NO_LIMIT,
) -> list[EventRow]:
    """Return the `last` matching events on the path to `head`, oldest first."""
    query = _build_branch_query(tuple(kinds), turn is not None)
    values = {"tree": tree_id, "head": head, "after": after, "before": min(before, head + 1), "last": last}
    return _fetch_rows(connection, query, values | {"turn": turn})[::-1]


@cache
def _build_branch_query(kinds: tuple[str, ...], filter_by_turn: bool) -> Select[Any]:
    query = _SELECT_ROWS.where(
        events.c.seq > bindparam("after"),
        events.c.seq < bindparam("before"),
        is_on_path(events.c.line, events.c.seq),
    )
    if kinds:
        query = query.where(events.c.kind.in_(kinds))
    if filter_by_turn:
        query = query.where(events.c.turn == bindparam("turn"))
    return query.order_by(events.c.seq.desc()).limit(bindparam("last"))


def read_session_events(
    connection: Connection,
    tree_id: str,
    session_id: str,
    *,
    after: int = 0,
    kinds: Collection[str] = (),
    turn: int | None = None,
    first: int = NO_LIMIT,
) -> list[EventRow]:
    """Return the `first` matching events that `session_id` wrote on any branch, oldest first."""
    query = _SELECT_ROWS.where(events.c.session == session_id, events.c.seq > after)
    if kinds:
        query = query.where(events.c.kind.in_(kinds))
    if turn is not None:
        query = query.where(events.c.turn == turn)
    return _fetch_rows(connection, query.order_by(events.c.seq).limit(first), {"tree": tree_id})


def read_events_by_seq(connection: Connection, tree_id: str, seqs: Sequence[int]) -> list[EventRow]:
    return _fetch_rows(connection, _SELECT_ROWS_BY_SEQ, {"tree": tree_id, "seqs": seqs})


def _fetch_rows(connection: Connection, query: Select[Any], values: dict[str, Any]) -> list[EventRow]:
    return [EventRow._make((*row[:-1], unpack_payload(row[-1]))) for row in connection.execute(query, values)]
