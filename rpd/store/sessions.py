"""One row for each session, with its head and the metadata shown in session lists."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from rpd.errors import NotFound
from rpd.store.tables import sessions


@dataclass(frozen=True)
class SessionRow:
    id: str
    tree: str
    preset: str
    """The whole preset as JSON, so that later edits to its files do not affect this session."""
    created_at: float
    played_at: float
    head: int = 0
    turn: int = 0
    title: str = ""
    """The name set by the owner."""
    caption: str = ""
    """The name derived from the story."""
    cover: str | None = None
    archived: bool = False
    deleted_at: float | None = None
    """Zero or negative for a session that was never completely stored: see `purge.UNFINISHED`."""


_IS_RESTORABLE = sessions.c.deleted_at > 0
_UPDATE = sessions.update().where(sessions.c.id == bindparam("session"))


def insert_session(connection: Connection, row: SessionRow) -> None:
    connection.execute(sessions.insert(), asdict(row))


def update_session(connection: Connection, /, session_id: str, **values: Any) -> None:
    connection.execute(_UPDATE, {"session": session_id, **values})


def get_session_row(connection: Connection, session_id: str, *, deleted: bool = False) -> SessionRow:
    row = connection.execute(select(sessions).where(sessions.c.id == session_id)).mappings().first()
    if row is None or (row["deleted_at"] is not None) != deleted:
        raise build_not_found_error()
    return SessionRow(**row)


def undelete_session(connection: Connection, session_id: str) -> None:
    """Clear `deleted_at`. Raise NotFound unless `session_id` is deleted and was completely stored."""
    statement = sessions.update().where(sessions.c.id == session_id, _IS_RESTORABLE).values(deleted_at=None)
    if not connection.execute(statement).rowcount:
        raise build_not_found_error()


def build_not_found_error() -> NotFound:
    """Also used for a session that the caller may not access, so that its existence is not disclosed."""
    return NotFound("session_not_found", "There is no such session.")


def list_sessions(
    connection: Connection,
    *conditions: ColumnElement[bool],
    query: str,
    archived: bool,
    offset: int,
    limit: int,
    deleted: bool = False,
) -> list[SessionRow]:
    """Most recently played first. With `deleted`, most recently deleted first, and `archived` is ignored."""
    status_condition = (
        _IS_RESTORABLE if deleted else sessions.c.deleted_at.is_(None) & (sessions.c.archived == archived)
    )
    name = func.coalesce(func.nullif(sessions.c.title, ""), sessions.c.caption)
    rows = connection.execute(
        select(sessions)
        .where(status_condition, *conditions)
        .where(name.icontains(query, autoescape=True))
        .order_by((sessions.c.deleted_at if deleted else sessions.c.played_at).desc())
        .offset(offset)
        .limit(limit)
    )
    return [SessionRow(**row) for row in rows.mappings()]
