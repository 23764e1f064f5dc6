"""Tombstones of purged sessions, from which each node learns which working copies to delete.

A missing session row is not sufficient: the node may be connected to another database, or to an older dump.
"""

from sqlalchemy import Column, Connection, Table, Text, select

from rpd.store.tables import metadata, sessions

# The column is not named `session`, because a purge deletes rows by that column.
purge_marks = Table("purge_marks", metadata, Column("purged", Text, primary_key=True))


def add_mark(connection: Connection, session_id: str) -> None:
    connection.execute(purge_marks.delete().where(purge_marks.c.purged == session_id))
    connection.execute(purge_marks.insert().values(purged=session_id))


def list_purged_sessions(connection: Connection) -> set[str]:
    """Return the purged session ids, excluding any that an existing session has reused."""
    purged = purge_marks.c.purged
    return set(connection.scalars(select(purged).where(purged.not_in(select(sessions.c.id)))))


def prune_marks(connection: Connection, retained_ids: set[str]) -> None:
    connection.execute(purge_marks.delete().where(purge_marks.c.purged.not_in(retained_ids)))
