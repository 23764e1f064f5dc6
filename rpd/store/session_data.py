"""The rows and events of one session, whose event tree may be shared with forks."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, select

from rpd.store import events
from rpd.store.events import EventRow
from rpd.store.schema import load_all_tables
from rpd.store.tables import dice_secrets

type RowMapping = Mapping[str, Any]


def read_inherited_events(connection: Connection, tree_id: str, session_id: str) -> list[EventRow]:
    """Return the path up to a fork's first event. Each of the fork's own events descends from one of these."""
    return [
        row
        for first_event in events.read_session_events(connection, tree_id, session_id, first=1)
        for row in events.read_branch_events(connection, tree_id, first_event.parent)
    ]


def read_inherited_secrets(connection: Connection, tree_id: str, inherited: Sequence[EventRow]) -> list[RowMapping]:
    """Return the closed dice secrets of `inherited`, with `closed_after` clamped to each author's last seq."""
    secret_rows: list[RowMapping] = []
    # A restored fork's inherited events have no author; their secrets are stored under `tree_id`.
    for author, last_seq in {row.session or tree_id: row.seq for row in inherited}.items():
        for secret in read_closed_secrets(connection, author):
            secret_rows.append({**secret, "closed_after": min(secret["closed_after"], last_seq)})
            if secret["closed_after"] >= last_seq:
                break
    return secret_rows


def read_closed_secrets(connection: Connection, session_id: str) -> list[RowMapping]:
    return [
        row for row in read_session_rows(connection, dice_secrets.name, session_id) if row["closed_after"] is not None
    ]


def read_session_rows(connection: Connection, table_name: str, session_id: str) -> list[RowMapping]:
    """Return a session's rows in `table_name`, without the database-specific `session` and `position` columns."""
    table = load_all_tables()[table_name]
    portable_columns = [column for column in table.c if column.name not in ("session", "position")]
    query = select(*portable_columns).where(table.c.session == session_id).order_by(*table.primary_key)
    return [dict(row) for row in connection.execute(query).mappings()]


def insert_session_rows(
    connection: Connection, table_name: str, session_id: str, new_rows: Sequence[RowMapping]
) -> None:
    if new_rows:
        connection.execute(load_all_tables()[table_name].insert(), [{**row, "session": session_id} for row in new_rows])
