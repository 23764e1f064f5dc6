"""Acknowledged input messages, stored outside the event tree until a turn claims them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from rpd.store.locks import acquire_lock
from rpd.store.tables import inbox


class InboxRow(NamedTuple):
    client_id: str
    message: str
    """The JSON payload of the event that the claiming turn appends."""
    claimed_by: int | None = None


_SELECT_ROWS = select(inbox.c.client_id, inbox.c.message, inbox.c.claimed_by).where(
    inbox.c.session == bindparam("session")
)
_SELECT_BY_CLIENT_ID = _SELECT_ROWS.where(inbox.c.client_id == bindparam("client_id"))
_INSERT = inbox.insert()
# A claimed row is kept to deduplicate its client id. Its message is then in the event log.
_CLAIM = (
    inbox.update()
    .where(inbox.c.session == bindparam("session_id"), inbox.c.client_id == bindparam("claimed_id"))
    .values(message="")
)


def enqueue_message(connection: Connection, session_id: str, inbox_row: InboxRow) -> InboxRow | None:
    """Insert `inbox_row` and return None, or return the existing row with the same `client_id`."""
    acquire_lock(connection, f"inbox {session_id}")
    existing = connection.execute(
        _SELECT_BY_CLIENT_ID, {"session": session_id, "client_id": inbox_row.client_id}
    ).first()
    if existing:
        return InboxRow._make(existing)
    connection.execute(_INSERT, {"session": session_id, **inbox_row._asdict()})
    return None


def list_pending_messages(
    connection: Connection, session_id: str, include_client_ids: Collection[str] = ()
) -> list[InboxRow]:
    """Return the unclaimed rows, plus any in `include_client_ids` even if claimed, oldest first."""
    condition = inbox.c.claimed_by.is_(None) | inbox.c.client_id.in_(include_client_ids)
    query = _SELECT_ROWS.where(condition).order_by(inbox.c.position)
    return [InboxRow._make(row) for row in connection.execute(query, {"session": session_id})]


def claim_messages(connection: Connection, session_id: str, client_ids: Iterable[str], seq: int) -> None:
    values = [{"session_id": session_id, "claimed_id": client_id, "claimed_by": seq} for client_id in client_ids]
    connection.execute(_CLAIM, values)


def list_pending_sessions(connection: Connection) -> list[str]:
    return list(connection.scalars(select(inbox.c.session).where(inbox.c.claimed_by.is_(None)).distinct()))
