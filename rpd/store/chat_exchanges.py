"""Fingerprints of chat clients' requests and responses, each mapped to a turn."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace

from sqlalchemy import Column, ColumnElement, Connection, Index, Integer, Table, Text, bindparam, func, select

from rpd.store.locks import acquire_lock
from rpd.store.sessions import SessionRow
from rpd.store.tables import metadata, sessions

SessionFilter = ColumnElement[bool]
"""A WHERE condition on the `sessions` table."""
ALL_SESSIONS: SessionFilter = sessions.c.deleted_at.is_(None)
ROWS_PER_PAGE = 32

chat_exchanges = Table(
    "chat_exchanges",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("session", Text, nullable=False),
    Column("chat", Text, nullable=False),
    Column("parent", Integer, nullable=False),
    Column("started", Integer, nullable=False),
    Column("ended", Integer, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("asked", Text, nullable=False),
    Column("told", Text, nullable=False),
    Column("mark", Integer, nullable=False),
    Index("chat_exchanges_by_words", "told", "asked", "mark"),
    Index("chat_exchanges_by_parent", "parent", "asked"),
    Index("chat_exchanges_by_turn", "session", "started"),
)
_columns = chat_exchanges.c


@dataclass(frozen=True)
class ChatExchangeRow:
    """Fingerprints of one exchange. A turn has a row for each version of its text; the newest is current."""

    session: str
    chat: str
    """Distinguishes the chats that share one session."""
    parent: int
    """If positive, the `started` of the previous exchange in the chat."""
    started: int
    ended: int
    turn: int
    asked: str
    told: str
    mark: int = 0
    """Distinguishes exchanges whose `asked` and `told` are equal."""


_SELECT_EXCHANGES = select(*(_columns[field.name] for field in fields(ChatExchangeRow))).join_from(
    chat_exchanges, sessions, sessions.c.id == _columns.session
)
_SELECT_PAGE_DESCENDING = (
    _SELECT_EXCHANGES.where(_columns.session == bindparam("session"), _columns.started <= bindparam("started"))
    .order_by(_columns.started.desc(), _columns.position.desc())
    .limit(bindparam("count"))
)


def add_exchange(connection: Connection, exchange: ChatExchangeRow) -> None:
    connection.execute(chat_exchanges.insert(), asdict(exchange))


def add_unique_exchange(connection: Connection, exchange: ChatExchangeRow) -> int:
    """Insert `exchange` with a disambiguating `mark`, and return that mark.

    Versions of a turn with identical text share a mark, which resolves to the newest version.
    """
    acquire_lock(connection, f"exchange {exchange.asked} {exchange.told}")
    same_fingerprints = (_columns.told == exchange.told) & (_columns.asked == exchange.asked)
    max_mark = connection.scalar(select(func.max(_columns.mark)).where(same_fingerprints))
    previous = find_latest_exchange(connection, exchange.session, exchange.chat)
    if previous and (previous.parent, previous.asked, previous.told) == (
        exchange.parent,
        exchange.asked,
        exchange.told,
    ):
        mark = previous.mark
    else:
        mark = 0 if max_mark is None else max_mark + 1
    add_exchange(connection, replace(exchange, mark=mark))
    return mark


def list_recent_exchanges(
    connection: Connection, /, session_filter: SessionFilter, limit: int, **column_values: str | int
) -> list[ChatExchangeRow]:
    query = _SELECT_EXCHANGES.where(session_filter, *(_columns[name] == value for name, value in column_values.items()))
    return [ChatExchangeRow(*row) for row in connection.execute(query.order_by(_columns.position.desc()).limit(limit))]


def iter_ancestry(connection: Connection, session_id: str, started: int) -> Iterator[ChatExchangeRow]:
    """Yield the current version of the exchange at `started`, then of each ancestor, newest first."""
    page: dict[int, ChatExchangeRow] = {}
    while started > 0:
        if started not in page:
            parameters = {"session": session_id, "started": started, "count": ROWS_PER_PAGE}
            rows = connection.execute(_SELECT_PAGE_DESCENDING, parameters).all()
            page = {row.started: ChatExchangeRow(*row) for row in reversed(rows)}
        if started not in page:
            return
        yield page[started]
        started = page[started].parent


def find_latest_exchange(connection: Connection, session_id: str, chat: str) -> ChatExchangeRow | None:
    """Return the exchange of `chat` with the highest `started`, or None."""
    query = _SELECT_EXCHANGES.where(_columns.session == session_id, _columns.chat == chat)
    row = connection.execute(query.order_by(_columns.started.desc()).limit(1)).first()
    return ChatExchangeRow(*row) if row else None


def restrict_to_session(session_filter: SessionFilter, session_id: str) -> SessionFilter:
    return session_filter & (sessions.c.id == session_id)


def list_recent_sessions(
    connection: Connection, session_filter: SessionFilter, limit: int, *, archived: bool
) -> list[SessionRow]:
    """Return sessions, most recently played first. Archived sessions are included only if `archived`."""
    query = select(sessions).where(session_filter, sessions.c.archived.in_({False, archived}))
    rows = connection.execute(query.order_by(sessions.c.played_at.desc()).limit(limit))
    return [SessionRow(**row) for row in rows.mappings()]
