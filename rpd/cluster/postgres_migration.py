"""Migrates a home's sessions from its SQLite file to PostgreSQL."""

import asyncio
from contextlib import AsyncExitStack

from rpd.config.home import DATABASE_FILE, MOVED_FILE, lock_home
from rpd.config.settings import Settings
from rpd.errors import Invalid, NotFound
from rpd.store.database import Database
from rpd.store.tables import sessions
from rpd.store.transfer import copy_database


async def move_to_postgres(settings: Settings) -> int:
    """Return the number of migrated sessions.

    The SQLite file is renamed to MOVED_FILE, so that no daemon reopens it.
    """
    if settings.database_url is None:
        raise Invalid("invalid_settings", "Set RPD_DATABASE_URL to the PostgreSQL database to move to.")
    path = settings.home / DATABASE_FILE
    if not await asyncio.to_thread(path.exists):
        raise NotFound("nothing_to_move", f"There is no {path}. Check RPD_HOME.")
    lock = await asyncio.to_thread(lock_home, settings.home)
    try:
        async with AsyncExitStack() as stack:
            source = await asyncio.to_thread(Database, path)
            stack.push_async_callback(source.close)
            target = await asyncio.to_thread(Database, settings.database_url.get_secret_value())
            stack.push_async_callback(target.close)
            row_counts = await asyncio.to_thread(_copy_tables, source, target)
        await asyncio.to_thread(path.rename, settings.home / MOVED_FILE)
    finally:
        lock.release()
    return row_counts[sessions.name]


def _copy_tables(source: Database, target: Database) -> dict[str, int]:
    with source.begin_transaction() as source_connection, target.begin_transaction() as target_connection:
        return copy_database(source_connection, target_connection)
