"""Atomic creation of a session that takes several transactions to store."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from rpd.errors import RpdError
from rpd.loop.log import run_shielded
from rpd.sessions.purge import purge_session
from rpd.store import purge, sessions
from rpd.store.database import Database
from rpd.store.sessions import SessionRow


@asynccontextmanager
async def stage_session(database: Database, row: SessionRow) -> AsyncIterator[None]:
    """Insert `row`, marked as deleted until the block exits: it is hidden, and purged after a crash."""
    try:
        await run_shielded(database.run_write(sessions.insert_session, replace(row, deleted_at=purge.UNFINISHED)))
        yield
        await run_shielded(database.run_write(sessions.update_session, row.id, deleted_at=None))
    except BaseException:
        with suppress(RpdError):  # Either the session was completed, or it stays hidden until a later purge.
            await run_shielded(database.run_write(purge_session, row.id))
        raise
