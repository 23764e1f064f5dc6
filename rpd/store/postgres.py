"""PostgreSQL connections. The driver is an optional dependency, so import this module lazily."""

from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from rpd.errors import Invalid, RpdError

try:
    import psycopg
    from psycopg.abc import Buffer
    from psycopg.types.string import StrDumperUnknown, TextLoader
except ImportError as error:
    raise RpdError(
        "postgres_not_installed", "PostgreSQL needs rpd's `postgres` extra. Install `rpd[postgres]`."
    ) from error

# Without these, an unreachable server blocks until the TCP timeout, about 15 minutes.
TIMEOUT_OPTIONS = {"connect_timeout": "5", "keepalives_idle": "5", "tcp_user_timeout": "15000"}
# Releases the locks of a node that hangs inside a transaction.
IDLE_TRANSACTION_TIMEOUT = "30s"
# PostgreSQL's text type cannot store NUL, so it is escaped with a Unicode noncharacter.
ESCAPE_CHAR = "\ufdd0"


def parse_url(text: str) -> URL:
    """Parse a PostgreSQL URL. Errors never include `text`, which may contain a password."""
    try:
        url = make_url(text.strip())
    except ArgumentError, ValueError:
        url = None
    # An unescaped @ moves part of the password into a URL component that errors do include.
    if url is None or url.get_backend_name() not in ("postgres", "postgresql") or text.count("@") > 1:
        raise Invalid(
            "invalid_settings",
            "Write RPD_DATABASE_URL as postgresql://user:password@host/database, with any other @ as %40.",
        )
    return url.set(drivername="postgresql+psycopg", query={**TIMEOUT_OPTIONS, **url.query})


def open_engine(url: URL, pool_size: int) -> Engine:
    engine = create_engine(url, hide_parameters=True, pool_size=pool_size, pool_pre_ping=True)
    event.listen(engine, "connect", _configure_connection)
    return engine


async def open_connection(url: URL) -> psycopg.AsyncConnection[Any]:
    """Open an autocommit connection outside the pool."""
    _, options = url.get_dialect()().create_connect_args(url)
    return await psycopg.AsyncConnection.connect(**options, autocommit=True)


class _EscapingDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace(ESCAPE_CHAR, ESCAPE_CHAR + "e").replace("\0", ESCAPE_CHAR + "0"))


class _UnescapingLoader(TextLoader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace(ESCAPE_CHAR + "0", "\0").replace(ESCAPE_CHAR + "e", ESCAPE_CHAR)


def _configure_connection(connection: psycopg.Connection[Any], _record: Any) -> None:
    connection.adapters.register_dumper(str, _EscapingDumper)
    connection.adapters.register_loader("text", _UnescapingLoader)
    connection.execute("SET client_encoding = 'UTF8'")
    connection.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_TIMEOUT}'")
    connection.commit()
