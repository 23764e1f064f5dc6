"""Permanent deletion. Every table with a `session` column is covered automatically."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import Column, Connection, bindparam, func, select

from rpd.store import search
from rpd.store.compression import unpack_payload
from rpd.store.locks import acquire_lock
from rpd.store.schema import load_all_tables
from rpd.store.sessions import SessionRow
from rpd.store.tables import blobs, checkpoints, dice_secrets, events, sessions

UNFINISHED = 0.0
"""The `deleted_at` of a session whose creation has not completed."""
# `events.session` is the author, not the owner: forks may still reference the event.
_SHARED_TABLES = (events,)


def list_session_tables() -> list[str]:
    return [name for name, table in load_all_tables().items() if "session" in table.c and table not in _SHARED_TABLES]


def list_deleted_before(connection: Connection, cutoff_time: float, *, unfinished_too: bool) -> list[str]:
    query = select(sessions.c.id).where(func.abs(sessions.c.deleted_at) < cutoff_time)
    return list(connection.scalars(query if unfinished_too else query.where(sessions.c.deleted_at != UNFINISHED)))


def defer_unfinished_purge(connection: Connection, deleted_at: float) -> None:
    """Stores `deleted_at` negated: only a positive value marks a session that can be undeleted."""
    unfinished = sessions.c.deleted_at == UNFINISHED
    connection.execute(sessions.update().where(unfinished).values(deleted_at=-deleted_at))


def lock_tree_sessions(connection: Connection, tree_id: str) -> list[SessionRow]:
    """Lock the tree until the transaction ends, and return its sessions.

    Soft-deleted sessions are included, because they can still be undeleted.
    """
    acquire_lock(connection, tree_id)
    rows = connection.execute(select(sessions).where(sessions.c.tree == tree_id))
    return [SessionRow(**row) for row in rows.mappings()]


def remove_session(connection: Connection, session_id: str) -> None:
    """Delete a session's rows. Its closed dice secrets are kept while its events exist, for audits of forks."""
    for name in list_session_tables():
        table = load_all_tables()[name]
        delete = table.delete().where(table.c.session == session_id)
        connection.execute(delete.where(table.c.closed_after.is_(None)) if table is dice_secrets else delete)
    connection.execute(sessions.delete().where(sessions.c.id == session_id))


def remove_tree(connection: Connection, tree_id: str) -> None:
    search.remove_texts(connection, tree_id)
    _remove_dice_secrets(connection, _list_event_authors(connection, tree_id))
    for table in (events, checkpoints, blobs):
        connection.execute(table.delete().where(table.c.tree == tree_id))


def prune_events(connection: Connection, tree_id: str, seqs: Collection[int]) -> None:
    """Delete the tree's events that are not in `seqs`, with their checkpoints, index entries and dice secrets."""
    authors = _list_event_authors(connection, tree_id)
    search.remove_texts(connection, tree_id, _delete_except(connection, tree_id, events.c.seq, seqs))
    _delete_except(connection, tree_id, checkpoints.c.seq, seqs)
    _remove_dice_secrets(connection, authors - _list_event_authors(connection, tree_id))


def prune_blobs(connection: Connection, tree_id: str, digests: Collection[str]) -> None:
    _delete_except(connection, tree_id, blobs.c.digest, digests)


def iter_checkpoints(connection: Connection, tree_id: str) -> Iterator[bytes]:
    return map(unpack_payload, connection.scalars(select(checkpoints.c.data).where(checkpoints.c.tree == tree_id)))


def _list_event_authors(connection: Connection, tree_id: str) -> set[str]:
    """Return the ids of the sessions that wrote the tree's events.

    A restored fork's inherited events have no author, and are attributed to the tree's first session.
    """
    query = select(events.c.session).where(events.c.tree == tree_id).distinct()
    return {author or tree_id for author in connection.scalars(query)}


def _remove_dice_secrets(connection: Connection, authors: Collection[str]) -> None:
    connection.execute(dice_secrets.delete().where(dice_secrets.c.session.in_(authors)))


def _delete_except(
    connection: Connection, tree_id: str, key_column: Column[Any], retained_keys: Collection[Any]
) -> list[Any]:
    """Delete the tree's rows whose `key_column` is not in `retained_keys`, and return the deleted keys."""
    in_tree = key_column.table.c.tree == tree_id
    deleted_keys = [
        value for value in connection.scalars(select(key_column).where(in_tree)) if value not in retained_keys
    ]
    if deleted_keys:
        delete = key_column.table.delete().where(in_tree, key_column == bindparam("deleted_key"))
        connection.execute(delete, [{"deleted_key": value} for value in deleted_keys])
    return deleted_keys
