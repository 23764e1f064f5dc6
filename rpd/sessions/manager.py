"""The daemon: owns one home and its sessions."""

import asyncio
import secrets
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

import structlog
from sqlalchemy import Connection

from rpd.config.presets import DEFAULT_PRESET, Preset
from rpd.errors import Conflict, NotFound, RpdError
from rpd.game.macros import MACROS
from rpd.game.setting import RULESET, SETTING
from rpd.loop import branches
from rpd.loop.events import BranchedEvent, CorrectionEvent, EventPayload, UserOperationEvent
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.peers import CHANGED_TOPIC
from rpd.loop.rebase import copy_corrections
from rpd.loop.records import Change, build_changes
from rpd.loop.session_state import SessionState
from rpd.sessions.rules_provider import RulesProvider
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.sessions.session_staging import stage_session
from rpd.sessions.single_node import SessionOpener, SingleNodeCluster
from rpd.store import assets, inbox, seats, sessions
from rpd.store.sessions import SessionRow

logger = structlog.get_logger()

MAX_CACHED_SESSIONS = 64


class Daemon:
    def __init__(
        self, services: Services, create_cluster: Callable[[Services, SessionOpener], SingleNodeCluster]
    ) -> None:
        self.services = services
        self.config = services.config
        self.cluster = create_cluster(services, self.get_session)
        # Weak references keep a session registered while anything uses it, so it never has a second instance.
        self._open_sessions: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._recent_sessions: OrderedDict[str, Session] = OrderedDict()
        self._open_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def create_session(
        self, preset: str = DEFAULT_PRESET, *, session_id: str = "", ruleset: str | None = None
    ) -> Session:
        loaded_preset = await self.services.load_preset(preset)
        row, events = _build_session_row(loaded_preset, session_id or generate_id()), self._build_initial_events()
        if ruleset:
            name = await self.services.registry.get_extension(RulesProvider).validate_ruleset(ruleset, loaded_preset)
            events.append(UserOperationEvent("defaults", {}, (Change(SETTING, RULESET, name),)))
        return self._register_session(
            row, await SessionLog.create_session(self.services.database, row, SessionState(), events)
        )

    @asynccontextmanager
    async def prepare_session(self, preset: Preset) -> AsyncIterator[SessionLog]:
        """Yield the log of a new session, which is hidden and cannot be opened until the block exits."""
        database, row = self.services.database, _build_session_row(preset, generate_id())
        async with stage_session(database, row):
            yield await run_shielded(
                database.run_write(
                    SessionLog.initialize_session, database, row, SessionState(), *self._build_initial_events()
                )
            )

    async def fork_session(self, source: Session, turn: int) -> Session:
        async with source.log.write_lock:
            await source.ingest_file_edits()
            state = await source.log.load_state_at(await branches.read_turn_end_seq(source.log, turn))
            if state.playing:
                raise Conflict("turn_running", f"Turn {turn} is still running. Wait for it, or cancel it first.")
            later_events = await source.log.read_branch_events(after=state.head, kinds=(CorrectionEvent.kind,))
            await source.log.rotate_dice_secret()
        now = time.time()
        row = replace(source.row, id=generate_id(), created_at=now, played_at=now, archived=False)
        log = await SessionLog.create_session(
            self.services.database,
            row,
            state,
            [BranchedEvent("fork"), *copy_corrections(later_events, state.head)],
            in_transaction=lambda connection: _copy_to_fork(connection, source, row.id),
        )
        session = self._register_session(row, log)
        await session.table.load_from_database()
        return session

    async def get_session(self, session_id: str) -> Session:
        async with self._open_locks.setdefault(session_id, asyncio.Lock()):
            session = self._open_sessions.get(session_id)
            if session is None:
                row = await self.services.database.run_read(sessions.get_session_row, session_id)
                session = self.cluster.create_local_session(
                    row, await SessionLog.open_session(self.services.database, row)
                )
                await session.load_and_resume()
            else:
                await self._refresh_session(session)
            return self._cache_session(session)

    async def delete_session(self, session_id: str) -> None:
        """Soft-delete the session. `undelete_session` restores it until it is purged."""
        async with self._open_locks.setdefault(session_id, asyncio.Lock()):
            await self.services.database.run_read(sessions.get_session_row, session_id)
            await self._close_session(session_id)
            await self.services.database.run_write(sessions.update_session, session_id, deleted_at=time.time())
            self.cluster.publish_to_peers(session_id, CHANGED_TOPIC)

    async def undelete_session(self, session_id: str) -> None:
        await self.services.database.run_write(sessions.undelete_session, session_id)

    async def close_sessions(self) -> None:
        await self.cluster.stop_takeovers()
        await asyncio.gather(*(session.close() for session in list(self._open_sessions.values())))

    async def run_startup_tasks(self) -> None:
        """Resume sessions with messages acknowledged before the last shutdown, and load the model's libraries."""
        for session_id in await self.services.database.run_read(inbox.list_pending_sessions):
            try:
                await self.get_session(session_id)
            except RpdError as error:
                logger.warning("session_not_resumed", session=session_id, error=error.code)
        try:
            await self.services.models.get_current_model()
        except RpdError as error:
            logger.warning("model_unusable", reason=error.message)

    def _build_initial_events(self) -> list[EventPayload]:
        macros = build_changes(MACROS, self.config.settings.macros)
        return [BranchedEvent("open"), *([UserOperationEvent("defaults", {}, tuple(macros))] if macros else [])]

    def _register_session(self, row: SessionRow, log: SessionLog) -> Session:
        return self._cache_session(self.cluster.create_local_session(row, log))

    async def _refresh_session(self, session: Session) -> None:
        try:
            await session.log.peers.sync_session()
        except NotFound:
            await self._close_session(session.id)
            raise

    async def _close_session(self, session_id: str) -> None:
        self._recent_sessions.pop(session_id, None)
        if session := self._open_sessions.pop(session_id, None):
            await session.close()

    def _cache_session(self, session: Session) -> Session:
        self._open_sessions[session.id] = self._recent_sessions[session.id] = session
        self._recent_sessions.move_to_end(session.id)
        while len(self._recent_sessions) > MAX_CACHED_SESSIONS:
            self._recent_sessions.popitem(last=False)
        return session


def _build_session_row(preset: Preset, session_id: str) -> SessionRow:
    now = time.time()
    return SessionRow(session_id, session_id, preset.model_dump_json(), created_at=now, played_at=now)


def generate_id() -> str:
    return secrets.token_hex(6)


def _copy_to_fork(connection: Connection, source: Session, fork_id: str) -> None:
    """A fork contains the whispers of `source`, so it inherits `hide_spoilers`."""
    assets.copy_assets(connection, source.id, fork_id)
    if source.table.rules.hide_spoilers:
        seats.upsert_rules(connection, fork_id, hide_spoilers=True)
