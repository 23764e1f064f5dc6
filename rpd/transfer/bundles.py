"""Exports a session as a bundle, and restores a session from one."""

import asyncio
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import AsyncIterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

from pydantic import ValidationError
from sqlalchemy import Connection

from rpd.config.home import translate_storage_errors
from rpd.config.presets import Preset
from rpd.errors import Invalid
from rpd.formats.bundle import Bundle, BundleWriter, collect_required_digests, validate_bundle_size
from rpd.formats.bundle_checks import validate_workspace_size
from rpd.formats.bundle_manifest import BundleManifest, BundleTables, build_bundle_error
from rpd.loop.batch import EventBatch
from rpd.loop.events import Event
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.records import Records
from rpd.loop.replay import Replayer
from rpd.loop.session_state import SessionState
from rpd.loop.turn import end_turn
from rpd.sessions.manager import Daemon, generate_id
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.sessions.session_staging import stage_session
from rpd.store import blobs, dice_secrets, events, session_data, sessions
from rpd.store.database import Database
from rpd.store.sessions import SessionRow
from rpd.workspace import FILES

EVENTS_PER_WRITE = 250


async def export_bundle(session: Session) -> BinaryIO:
    """Rotate the session's dice secret and return the bundle as a temporary file, which the caller closes."""
    log = session.log
    async with log.write_lock:
        await session.ingest_file_edits()
        # If cancelled midway, the session would keep rolling with a secret that is stored as closed.
        await run_shielded(log.rotate_dice_secret())
        state = log.state
        manifest, log_events = await log.database.run_read(_read_session, session.id, state.head)
    with translate_storage_errors(session.services.config.settings.home), ExitStack() as on_failure:
        file = on_failure.enter_context(await _create_temporary_file(session.services))
        await run_shielded(_write_bundle(file, session, manifest, log_events, state.records))
        on_failure.pop_all()
    return file


async def restore_bundle(daemon: Daemon, content: AsyncIterable[bytes]) -> Session:
    """Create a session with a new id from the bundle bytes in `content`."""
    with translate_storage_errors(daemon.config.settings.home), await _create_temporary_file(daemon.services) as file:
        async for chunk in content:
            validate_bundle_size(file.tell() + len(chunk))
            await asyncio.to_thread(file.write, chunk)
        bundle = await asyncio.to_thread(Bundle, file, daemon.services.registry.validate_change)
        row = _build_session_row(daemon.services, bundle.manifest)
        await run_shielded(_store_bundle(daemon.services.database, row, bundle))
    return await daemon.get_session(row.id)


async def _create_temporary_file(services: Services) -> BinaryIO:
    """Create the file in the home, because the system's temporary directory is often memory-backed."""
    return await asyncio.to_thread(lambda: tempfile.TemporaryFile(dir=services.config.settings.home))


def _read_session(connection: Connection, session_id: str, head: int) -> tuple[BundleManifest, list[Event]]:
    row = sessions.get_session_row(connection, session_id)
    inherited_events = session_data.read_inherited_events(connection, row.tree, row.id)
    own_events = [event for event in events.read_session_events(connection, row.tree, row.id) if event.seq <= head]
    tables = {name: session_data.read_session_rows(connection, name, row.id) for name in BundleTables.model_fields}
    tables["dice_secrets"] = [
        *session_data.read_inherited_secrets(connection, row.tree, inherited_events),
        *session_data.read_closed_secrets(connection, row.id),
    ]
    tables["seats"] = [{**seat, "digest": "", "seen_at": 0} for seat in tables["seats"]]
    manifest = BundleManifest(
        title=row.title,
        caption=row.caption,
        cover=row.cover,
        created_at=row.created_at,
        played_at=row.played_at,
        preset=json.loads(row.preset),
        first_own=own_events[0].seq,
        head=head,
        tables=BundleTables.model_validate(tables),
    )
    return manifest, [Event.from_row(event) for event in (*inherited_events, *own_events)]


async def _write_bundle(
    file: BinaryIO, session: Session, manifest: BundleManifest, log_events: Sequence[Event], records: Records
) -> None:
    paths = defaultdict(list)
    for path, record in records[FILES].items():
        paths[record["blob"]].append(path)
    writer = BundleWriter(file)
    try:
        await asyncio.to_thread(writer.add_log, manifest, log_events)
        for digest in sorted(await asyncio.to_thread(collect_required_digests, log_events, manifest)):
            await asyncio.to_thread(writer.add_content, await session.log.read_blob(digest), paths[digest])
        for document in session.services.registry.get_documents(session.preset):
            text = await asyncio.to_thread(document.render_content, records)
            await asyncio.to_thread(writer.add_content, text, [document.name])
    finally:
        await asyncio.to_thread(writer.close)
    await asyncio.to_thread(file.seek, 0)


def _build_session_row(services: Services, manifest: BundleManifest) -> SessionRow:
    try:
        preset = Preset.model_validate(manifest.preset)
    except ValidationError as error:
        raise build_bundle_error(f"its preset is invalid ({Invalid.from_validation(error).message})") from None
    services.registry.resolve_scope(preset)
    session_id = generate_id()
    metadata = manifest.model_dump(include={"title", "caption", "cover", "created_at", "played_at"})
    return SessionRow(session_id, session_id, preset.model_dump_json(), **metadata)


async def _store_bundle(database: Database, row: SessionRow, bundle: Bundle) -> None:
    """Write in small transactions, so that other sessions can write between them."""
    async with stage_session(database, row):
        for digest in bundle.digests:
            await database.run_write(
                blobs.put_blobs, row.tree, {digest: await asyncio.to_thread(bundle.read_blob, digest)}
            )
        batch_builder = await asyncio.to_thread(EventBatchBuilder, row, bundle)
        for start in range(0, len(bundle.events), EVENTS_PER_WRITE):
            batch = await asyncio.to_thread(batch_builder.build_batch, bundle.events[start : start + EVENTS_PER_WRITE])
            await database.run_write(batch.insert_rows)
        await database.run_write(_insert_table_rows, row.id, bundle)
        log = await SessionLog.open_session(database, replace(row, head=bundle.manifest.head))
        # A resumed turn would act on approvals that this home's owner never gave.
        if log.state.playing or log.state.asked:
            await end_turn(log, "interrupted")


def _insert_table_rows(connection: Connection, session_id: str, bundle: Bundle) -> None:
    for name, rows in bundle.manifest.tables.model_dump().items():
        session_data.insert_session_rows(connection, name, session_id, rows)
    last_event = bundle.events[-1]
    dice_secrets.rotate_secret(connection, session_id, last_event.seq)
    sessions.update_session(connection, session_id, head=last_event.seq, turn=last_event.turn)


class EventBatchBuilder:
    """Batches a bundle's events with the checkpoints and search index entries that appending them would create."""

    def __init__(self, row: SessionRow, bundle: Bundle) -> None:
        self._row = row
        self._first_own_seq = bundle.manifest.first_own
        self._replayer = Replayer(row.tree)
        self._child_counts = Counter(event.parent for event in bundle.events)
        self._states = {0: SessionState()}
        """The state at each event seq, retained until all children of that event are added."""

    def build_batch(self, log_events: Sequence[Event]) -> EventBatch:
        batch = EventBatch(self._row.tree, self._replayer, {})
        for event in log_events:
            self._add_event(batch, replace(event, session=self._row.id) if event.seq >= self._first_own_seq else event)
        return batch

    def _add_event(self, batch: EventBatch, event: Event) -> None:
        parent_state = self._states[event.parent]
        new_state = batch.add_event(parent_state, event)
        if new_state.records[FILES] is not parent_state.records[FILES]:
            validate_workspace_size(new_state.records[FILES])
        if self._child_counts[event.seq]:
            self._states[event.seq] = new_state
        self._child_counts[event.parent] -= 1
        if not self._child_counts[event.parent]:
            del self._states[event.parent]
