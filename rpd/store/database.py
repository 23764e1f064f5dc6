"""Runs synchronous SQL off the event loop, in a SQLite file or on a PostgreSQL server."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Concatenate

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from rpd.errors import RpdError
from rpd.store.migrate import migrate_schema
lazy from rpd.store.postgres import open_engine, parse_url

SQLITE_READER_COUNT = 2
POSTGRES_READER_COUNT = POSTGRES_WRITER_COUNT = 4


class Database:
    def __init__(self, database_location: Path | str) -> None:
        """Open a SQLite file or a PostgreSQL URL, and migrate the schema. Blocks."""
        self._engine, writer_count, reader_count = (
            _create_sqlite_engine(database_location)
            if isinstance(database_location, Path)
            else _create_postgres_engine(database_location)
        )
        self.url = self._engine.url
        self._write_executor = ThreadPoolExecutor(writer_count, "rpd-write")
        self._read_executor = ThreadPoolExecutor(reader_count, "rpd-read")
        with self.begin_transaction() as connection:
            migrate_schema(connection)
        if isinstance(database_location, Path):
            # Fill the pool now: a connection opened later, while the file is unwritable, would stay read-only.
            for connection in [self._engine.connect() for _ in range(writer_count + reader_count)]:
                connection.close()

    async def run_read[**P, T](
        self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run_in_executor(self._read_executor, lambda connection: query(connection, *args, **kwargs))

    async def run_write[**P, T](
        self, operation: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `operation` in one transaction, which is durable on return.

        On PostgreSQL, write transactions run concurrently: see `locks.acquire_lock`.
        """
        return await self._run_in_executor(
            self._write_executor, lambda connection: operation(connection, *args, **kwargs)
        )

    async def close(self) -> None:
        await asyncio.to_thread(self._write_executor.shutdown)
        await asyncio.to_thread(self._read_executor.shutdown)
        await asyncio.to_thread(self._engine.dispose)

    async def _run_in_executor[T](self, executor: ThreadPoolExecutor, operation: Callable[[Connection], T]) -> T:
        def run_transaction() -> T:
            with self.begin_transaction() as connection:
                return operation(connection)

        return await asyncio.get_running_loop().run_in_executor(executor, run_transaction)

    @contextmanager
    def begin_transaction(self) -> Iterator[Connection]:
        """Yield a connection inside a transaction. Blocks."""
        try:
            with self._engine.begin() as connection:
                yield connection
        except DBAPIError as error:
            # Keep only the first line: later lines may contain row data.
            cause = str(error.orig).partition("\n")[0]
            message = f"The database {self.url.database} failed: {cause}.{_get_recovery_hint(error.orig)}"
            raise RpdError("storage_failed", message) from error


def _get_recovery_hint(error: BaseException | None) -> str:
    # The lowest byte of an extended result code is its primary code.
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
            return " Check its disk's free space and its permissions."
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return " It is damaged: stop rpd, keep a copy of the home, and restore a backup."
    return ""


def _create_sqlite_engine(path: Path) -> tuple[Engine, int, int]:
    # Errors must not include parameters, which contain story text and dice secrets.
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True)
    event.listen(engine, "connect", _configure_connection)
    return engine, 1, SQLITE_READER_COUNT


def _create_postgres_engine(url: str) -> tuple[Engine, int, int]:

    return (
        open_engine(parse_url(url), POSTGRES_WRITER_COUNT + POSTGRES_READER_COUNT),
        POSTGRES_WRITER_COUNT,
        POSTGRES_READER_COUNT,
    )


def _configure_connection(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
