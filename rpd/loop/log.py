"""The event log of one open session. All event writes go through `SessionLog`."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from rpd.loop.attribution import apply_audience, mark_named_speakers
from rpd.loop.batch import EventBatch
from rpd.loop.events import BranchedEvent, Event, EventPayload, ModelResponseEvent, TurnStartedEvent
from rpd.loop.peers import Commit, Peers, WriteCallback
from rpd.loop.records import Records
from rpd.loop.replay import Replayer
from rpd.loop.session_state import SessionState
from rpd.store import blobs as blob_store
from rpd.store import dice_secrets, events, sessions, spending
from rpd.store.database import Database

type TransactionCallback = Callable[[Connection, Sequence[Event]], object]


class _PreparedBatch(NamedTuple):
    position: tuple[int, int]
    """The parent and the seq of the batch's first event."""
    batch: EventBatch
    state: SessionState


class SessionLog:
    def __init__(self, database: Database, session_id: str, tree_id: str, dice_secret: bytes) -> None:
        self.database = database
        self.id = session_id
        self.tree_id = tree_id
        self.dice_secret = dice_secret
        self.state = SessionState()
        self.listeners: list[Callable[[Sequence[Event]], None]] = []
        self.peers = Peers(database)
        self._append_lock = asyncio.Lock()
        self._replayer = Replayer(tree_id)

    @property
    def write_lock(self) -> AbstractAsyncContextManager[None]:
        """Hold this lock from reading `state` until the events that depend on it are appended."""
        return self.peers.write_lock

    @classmethod
    async def open_session(cls, database: Database, row: sessions.SessionRow) -> SessionLog:
        log = cls(database, row.id, row.tree, await database.run_read(dice_secrets.get_active_secret, row.id))
        log.state = await log.load_state_at(row.head)
        return log

    @classmethod
    def initialize_session(
        cls,
        connection: Connection,
        database: Database,
        row: sessions.SessionRow,
        onto: SessionState,
        *initial_payloads: EventPayload,
    ) -> SessionLog:
        """Create the dice secret and the initial events for `row`, which is already stored."""
        log = cls(database, row.id, row.tree, dice_secrets.rotate_secret(connection, row.id, onto.head))
        prepared = log._prepare_batch(initial_payloads, {}, onto, events.reserve_next_seq(connection, row.tree))
        log.state = log._insert_batch(connection, prepared).state
        return log

    @classmethod
    async def create_session(
        cls,
        database: Database,
        row: sessions.SessionRow,
        onto: SessionState,
        initial_payloads: Sequence[EventPayload],
        in_transaction: Callable[[Connection], object] | None = None,
    ) -> SessionLog:
        def insert_session(connection: Connection) -> SessionLog:
            sessions.insert_session(connection, row)
            log = cls.initialize_session(connection, database, row, onto, *initial_payloads)
            if in_transaction:
                in_transaction(connection)
            return log

        return await database.run_write(insert_session)

    async def append_events(
        self,
        *payloads: EventPayload,
        onto: SessionState | None = None,
        blobs: Mapping[str, bytes] | None = None,
        in_transaction: TransactionCallback | None = None,
        is_large: bool = False,
    ) -> Sequence[Event]:
        """Store `payloads`, `blobs` and the writes of `in_transaction` atomically.

        To move the head, pass the state to continue from as `onto`, and a `BranchedEvent` as the first payload. With
        `is_large`, the batch is prepared before the transaction, which blocks the writes of other sessions.
        """
        prepare = partial(self._prepare_batch, payloads, blobs or {})

        def write_events(
            prepared: _PreparedBatch | None, connection: Connection, current_state: SessionState
        ) -> Commit:
            state, seq = onto or current_state, events.reserve_next_seq(connection, self.tree_id)
            if prepared and prepared.position != (state.head, seq):  # A fork or another node appended concurrently.
                self._replayer.clear_cache()
                prepared = None
            commit = self._insert_batch(connection, prepared or prepare(state, seq))
            if in_transaction:
                in_transaction(connection, commit.written)
            return commit

        async def commit_events() -> Sequence[Event]:
            async with self._append_lock:
                prepared = await self._prepare_in_thread(partial(prepare, onto or self.state)) if is_large else None
                return await self._commit_write(partial(write_events, prepared))

        return await run_shielded(commit_events())

    async def load_state_at(self, seq: int) -> SessionState:
        """Return the state after the event `seq`, which may be on any branch of the tree."""
        return await self.database.run_read(self._load_state, seq)

    async def load_state_or_empty(self, seq: int) -> SessionState:
        """Like `load_state_at`, for a client-supplied `seq`. Return an empty state if the event does not exist."""
        return await self.load_state_at(seq) if await self.read_branch_events(seq, last=1) else SessionState()

    async def sync_from_database(self) -> None:
        """Load the events that other nodes have stored, and the current dice secret."""

        def read_updates(connection: Connection) -> tuple[Commit, bytes]:
            return self.read_latest_state(connection), dice_secrets.get_active_secret(connection, self.id)

        async with self._append_lock:
            commit, self.dice_secret = await self.database.run_read(read_updates)
            self._apply_commit(commit)

    def read_latest_state(self, connection: Connection) -> Commit:
        """Return the stored state, which is ahead of `self.state` if another node has appended events."""
        rows = events.read_session_events(connection, self.tree_id, self.id, after=self.state.head)
        missed = [Event.from_row(row) for row in rows]
        if any(isinstance(event.body, BranchedEvent) for event in missed):
            return Commit(self._load_state(connection, missed[-1].seq), missed=missed)
        return Commit(self._replayer.apply_remote_events(self.state, missed) if missed else self.state, missed=missed)

    async def read_branch_events(self, head: int | None = None, **filters: Any) -> list[Event]:
        """Return the events on the current branch, or on the path to `head`.

        `filters` are passed to the `store.events` query.
        """
        head = self.state.head if head is None else head
        return await self._read_events(
            lambda connection: events.read_branch_events(connection, self.tree_id, head, **filters)
        )

    async def read_session_events(self, **filters: Any) -> list[Event]:
        """Return this session's events on all branches. `filters` are passed to the `store.events` query."""
        return await self._read_events(
            lambda connection: events.read_session_events(connection, self.tree_id, self.id, **filters)
        )

    async def read_blob(self, digest: str) -> bytes:
        return await self.database.run_read(blob_store.read_blob, self.tree_id, digest)

    async def rotate_dice_secret(self) -> None:
        """The caller must hold `write_lock`, so that no node has a roll in progress."""
        secret = self.dice_secret

        def rotate_secret(connection: Connection, state: SessionState) -> Commit:
            nonlocal secret
            secret = dice_secrets.rotate_secret(connection, self.id, state.head)
            return Commit(state)

        async with self._append_lock:
            await self._commit_write(rotate_secret)
            self.dice_secret = secret

    def _prepare_batch(
        self, payloads: Sequence[EventPayload], blobs: Mapping[str, bytes], state: SessionState, first_seq: int
    ) -> _PreparedBatch:
        batch, position, now = EventBatch(self.tree_id, self._replayer, blobs), (state.head, first_seq), time.time()
        for seq, payload in enumerate(mark_named_speakers(payloads), first_seq):
            segment = seq if isinstance(payload, BranchedEvent) else state.line
            turn = state.turn + isinstance(payload, TurnStartedEvent)
            event = Event(seq, state.head, segment, self.id, turn, now, apply_audience(payload, state.audience))
            state = batch.add_event(state, event)
        return _PreparedBatch(position, batch, state)

    async def _prepare_in_thread(self, prepare: Callable[[int], _PreparedBatch]) -> _PreparedBatch:
        try:
            return await asyncio.to_thread(prepare, await self.database.run_read(events.get_last_seq, self.tree_id) + 1)
        except Exception:
            self._replayer.clear_cache()
            raise

    def _insert_batch(self, connection: Connection, prepared: _PreparedBatch) -> Commit:
        _, batch, state = prepared
        batch.insert_rows(connection)
        for event in batch.events:
            if isinstance(payload := event.body, ModelResponseEvent):
                spending.record_usage(connection, self.id, event.turn, payload.model, **asdict(payload.usage))
        sessions.update_session(connection, self.id, head=state.head, turn=state.turn, played_at=time.time())
        return Commit(state, batch.events)

    async def _commit_write(self, write: WriteCallback) -> Sequence[Event]:
        try:
            commit = await self.peers.run_transaction(write, self.state)
        except Exception:
            self._replayer.clear_cache()
            raise
        self._apply_commit(commit)
        return commit.written

    def _apply_commit(self, commit: Commit) -> None:
        self.state = commit.state
        if new_events := [*commit.missed, *commit.written]:
            for listener in self.listeners:
                listener(new_events)

    def _load_state(self, connection: Connection, seq: int) -> SessionState:
        state, current_records = self._replayer.load_state(connection, seq), self.state.records
        # Reuse equal collection objects, so that identity-keyed caches stay valid.
        collections = {
            name: current_records[name] if current_records[name] == collection else collection
            for name, collection in state.records.collections.items()
        }
        return replace(state, records=Records(collections))

    async def _read_events(self, query: Callable[[Connection], list[events.EventRow]]) -> list[Event]:
        return await self.database.run_read(lambda connection: [Event.from_row(row) for row in query(connection)])


async def run_shielded[T](coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` to completion even if the caller is cancelled, because a commit in a thread cannot be aborted."""
    task = asyncio.create_task(coroutine)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise
