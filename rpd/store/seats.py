"""A multiplayer table's seats, rules and out-of-character chat. A rewind affects none of them."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import Boolean, Column, Connection, Float, Integer, Table, Text, bindparam, select

from rpd.store.locks import acquire_lock
from rpd.store.tables import metadata

seats = Table(
    "seats",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("session", "id")),
    Column("digest", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("name", "character")),
    *(Column(name, Boolean, nullable=False) for name in ("joined", "away")),
    *(Column(name, Float, nullable=False) for name in ("created_at", "seen_at")),
)
table_rules = Table(
    "table_rules",
    metadata,
    Column("session", Text, primary_key=True),
    *(Column(name, Boolean, nullable=False) for name in ("rounds", "hide_spoilers")),
    *(Column(name, Integer, nullable=False) for name in ("round_seconds", "messages_per_minute", "longest_message")),
    Column("went_on_at", Float, nullable=False),
)
table_talk = Table(
    "table_talk",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("session", Text, nullable=False, index=True),
    *(Column(name, Text, nullable=False) for name in ("name", "text")),
    Column("at", Float, nullable=False),
)


@dataclass(frozen=True)
class Seat:
    session: str
    id: str
    digest: str
    """The digest of the seat's token. Empty for the host's seat."""
    name: str
    created_at: float
    character: str = ""
    """The character's name when the seat claimed it, because the DM may assign a secret name later."""
    joined: bool = False
    away: bool = False
    seen_at: float = 0.0

    @property
    def character_name(self) -> str:
        return self.character or self.name

    @property
    def speaker(self) -> str:
        return f"{self.character} ({self.name})" if self.character not in ("", self.name) else self.name


@dataclass(frozen=True)
class TableRules:
    rounds: bool = False
    round_seconds: int = 0
    """The round's timeout, from its first action, or 0 for no timeout."""
    went_on_at: float = 0.0
    """The time at which the host last advanced the round."""
    hide_spoilers: bool = False
    messages_per_minute: int = 20
    longest_message: int = 4_000


@dataclass(frozen=True)
class TableChatMessage:
    id: int
    name: str
    text: str
    at: float


_SELECT_BY_DIGEST = select(seats).where(seats.c.digest == bindparam("digest"))
_SELECT_RULES = select(*(table_rules.c[field.name] for field in fields(TableRules))).where(
    table_rules.c.session == bindparam("session")
)


def find_seat_by_digest(connection: Connection, digest: str) -> Seat | None:
    row = connection.execute(_SELECT_BY_DIGEST, {"digest": digest}).mappings().first()
    return Seat(**row) if row else None


def list_seats(connection: Connection, session_id: str) -> list[Seat]:
    query = select(seats).where(seats.c.session == session_id).order_by(seats.c.created_at, seats.c.id)
    return [Seat(**row) for row in connection.execute(query).mappings()]


def lock_seats(connection: Connection, session_id: str) -> list[Seat]:
    """Return the session's seats, locked against other nodes until the transaction ends."""
    upsert_rules(connection, session_id)
    return list_seats(connection, session_id)


def add_seat(connection: Connection, seat: Seat) -> None:
    connection.execute(seats.insert(), asdict(seat))


def update_seat(connection: Connection, session_id: str, /, seat_id: str, **values: Any) -> None:
    connection.execute(seats.update().where(seats.c.session == session_id, seats.c.id == seat_id).values(values))


def remove_seat(connection: Connection, session_id: str, seat_id: str) -> None:
    connection.execute(seats.delete().where(seats.c.session == session_id, seats.c.id == seat_id))


def find_rules(connection: Connection, session_id: str) -> TableRules | None:
    """Return the table rules, or None if the session has never had a seat or a rule."""
    row = connection.execute(_SELECT_RULES, {"session": session_id}).first()
    return TableRules(*row) if row else None


def upsert_rules(connection: Connection, session_id: str, /, **values: Any) -> None:
    acquire_lock(connection, f"table {session_id}")
    if find_rules(connection, session_id) is None:
        connection.execute(table_rules.insert(), {"session": session_id, **asdict(TableRules()), **values})
    elif values:
        connection.execute(table_rules.update().where(table_rules.c.session == session_id).values(values))


def add_chat_message(connection: Connection, session_id: str, name: str, text: str, timestamp: float) -> None:
    connection.execute(table_talk.insert(), {"session": session_id, "name": name, "text": text, "at": timestamp})


def list_chat_messages(
    connection: Connection, session_id: str, limit: int, before: int | None = None
) -> list[TableChatMessage]:
    """Return the last `limit` messages with an id below `before`, oldest first."""
    columns = table_talk.c
    query = select(columns.position, columns.name, columns.text, columns.at).where(columns.session == session_id)
    if before is not None:
        query = query.where(columns.position < before)
    return [TableChatMessage(*row) for row in connection.execute(query.order_by(columns.position.desc()).limit(limit))][
        ::-1
    ]
