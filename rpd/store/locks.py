"""Advisory locks for read-modify-write transactions."""

from sqlalchemy import Connection, text

_LOCK = text("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))")


def acquire_lock(connection: Connection, name: str) -> None:
    """Lock `name` exclusively until the transaction ends. No-op on SQLite, which has a single writer."""
    if connection.dialect.name == "postgresql":
        connection.execute(_LOCK, {"name": name})
