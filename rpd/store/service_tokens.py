"""Service tokens for other programs, and the sessions that each token owns."""

from dataclasses import asdict, dataclass

from sqlalchemy import Column, ColumnElement, Connection, Float, Table, Text, exists, select

from rpd.errors import NotFound
from rpd.store.tables import metadata, sessions

service_tokens = Table(
    "service_tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("created_at", Float, nullable=False),
)
service_sessions = Table(
    "service_sessions",
    metadata,
    Column("session", Text, primary_key=True),
    Column("service", Text, nullable=False, index=True),
)


@dataclass(frozen=True)
class ServiceToken:
    id: str
    name: str
    created_at: float


_SELECT_TOKENS = select(service_tokens.c.id, service_tokens.c.name, service_tokens.c.created_at)


def add_token(connection: Connection, service: ServiceToken, digest: str) -> None:
    connection.execute(service_tokens.insert(), {**asdict(service), "digest": digest})


def list_tokens(connection: Connection) -> list[ServiceToken]:
    return [ServiceToken(*row) for row in connection.execute(_SELECT_TOKENS.order_by(service_tokens.c.created_at))]


def find_token_by_digest(connection: Connection, digest: str) -> ServiceToken | None:
    row = connection.execute(_SELECT_TOKENS.where(service_tokens.c.digest == digest)).first()
    return ServiceToken(*row) if row else None


def remove_token(connection: Connection, service_id: str) -> None:
    """Delete the token. Its sessions are kept, and remain accessible to the owner."""
    if not connection.execute(service_tokens.delete().where(service_tokens.c.id == service_id)).rowcount:
        raise NotFound("token_not_found", "There is no service token with this id.")


def assign_session(connection: Connection, session_id: str, service_id: str) -> None:
    connection.execute(service_sessions.insert(), {"session": session_id, "service": service_id})


def get_owner_service(connection: Connection, session_id: str) -> str | None:
    query = select(service_sessions.c.service).where(service_sessions.c.session == session_id)
    service_id: str | None = connection.scalar(query)
    return service_id


def build_ownership_filter(service_id: str) -> ColumnElement[bool]:
    """Build a condition on `sessions` that matches those owned by `service_id`.

    It uses EXISTS: with IN, SQLite would list all of the service's sessions for every query.
    """
    return exists().where(service_sessions.c.session == sessions.c.id, service_sessions.c.service == service_id)
