"""Permanently removes soft-deleted sessions after the retention period."""

import asyncio
import time

import structlog
from pydantic_core import from_json
from sqlalchemy import Connection

from rpd.errors import NotFound, RpdError
from rpd.loop.blob_references import collect_blob_digests
from rpd.loop.events import Event
from rpd.sessions.services import SYNC_MANIFESTS_DIRECTORY, Services
from rpd.store import events, purge, purge_marks, session_data, sessions
from rpd.workspace.directories import SESSIONS_DIRECTORY

logger = structlog.get_logger()

RETENTION_DAYS = 30
RETENTION_SECONDS = RETENTION_DAYS * 24 * 3600
STAGING_GRACE_SECONDS = 24 * 3600


async def purge_deleted_sessions(services: Services) -> list[str]:
    """Return the purged ids. A session that cannot be purged is logged and retried on the next run.

    Call this before opening any session: an open session caches data about its whole tree.
    """
    purged_ids, cutoff_time = [], time.time() - RETENTION_SECONDS
    is_single_node = not services.config.settings.database_url
    if not is_single_node:
        # An unfinished session may be left from a crash, or another node may still be storing it. A session staged
        # after this transaction is still unfinished, so the query below excludes it.
        await services.database.run_write(purge.defer_unfinished_purge, cutoff_time + STAGING_GRACE_SECONDS)
    for session_id in await services.database.run_read(
        purge.list_deleted_before, cutoff_time, unfinished_too=is_single_node
    ):
        try:
            await services.database.run_write(_purge_and_mark, session_id)
            purged_ids.append(session_id)
        except NotFound:
            pass  # Another node has purged or undeleted it.
        except RpdError as error:
            logger.warning("session_not_purged", session=session_id, reason=str(error))
    if marked_ids := await services.database.run_read(purge_marks.list_purged_sessions):
        failed_ids = await asyncio.to_thread(remove_session_directories, services, marked_ids)
        if is_single_node:  # In a cluster, an offline node still needs the marks.
            await services.database.run_write(purge_marks.prune_marks, failed_ids)
    return purged_ids


def remove_session_directories(services: Services, purged_ids: set[str]) -> set[str]:
    """Return the ids in `purged_ids` whose directories could not be removed, to retry on the next run. This blocks."""
    settings, failed_ids = services.config.settings, set()
    roots = settings.workspace_directory / SESSIONS_DIRECTORY, settings.home / SYNC_MANIFESTS_DIRECTORY
    for session_id in purged_ids & {path.name for root in roots for path in root.glob("*")}:
        try:
            services.workspace.delete_session_directories(session_id)
        except (OSError, RpdError) as error:
            logger.warning("folder_not_purged", session=session_id, reason=str(error))
            failed_ids.add(session_id)
    return failed_ids


def _purge_and_mark(connection: Connection, session_id: str) -> None:
    purge_session(connection, session_id)
    purge_marks.add_mark(connection, session_id)


def purge_session(connection: Connection, session_id: str) -> None:
    """Remove a deleted session, and the events and blobs of its tree that no other session references."""
    tree_id = sessions.get_session_row(connection, session_id, deleted=True).tree
    purge.remove_session(connection, session_id)
    remaining_sessions = purge.lock_tree_sessions(connection, tree_id)
    if not remaining_sessions:
        purge.remove_tree(connection, tree_id)
        return
    seqs: set[int] = set()
    digests: set[str] = set()
    for row in remaining_sessions:
        own_events = events.read_session_events(connection, tree_id, row.id)
        required_events = [*session_data.read_inherited_events(connection, tree_id, row.id), *own_events]
        rows = (
            table_row
            for table in purge.list_session_tables()
            for table_row in session_data.read_session_rows(connection, table, row.id)
        )
        unscanned_events = (Event.from_row(event) for event in required_events if event.seq not in seqs)
        digests |= collect_blob_digests(unscanned_events, rows, row.cover)
        seqs.update(event.seq for event in required_events)
    purge.prune_events(connection, tree_id, seqs)
    for checkpoint in purge.iter_checkpoints(connection, tree_id):
        digests.update(from_json(checkpoint)["digests"].values())
    purge.prune_blobs(connection, tree_id, digests)
