"""Queues a session's input and runs its turns serially, whether or not a client is connected."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

import structlog

from rpd.errors import Conflict, RpdError, TooMany
from rpd.loop.events import ErrorInfo, MessageEvent, TurnStartedEvent, parse_payload, serialize_payload
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.peers import CHANGED_TOPIC
from rpd.loop.turn import TurnRunner, end_turn
from rpd.sessions.broadcaster import QueuedMessage, UpdateBroadcaster
from rpd.sessions.task_tracker import TaskTracker
from rpd.sessions.turn_result import TurnResult, read_turn_result
from rpd.store import inbox
from rpd.store.inbox import InboxRow

logger = structlog.get_logger()

MAX_PENDING_MESSAGES = 100
CANCEL_TOPIC = "cancel"


@dataclass(frozen=True)
class TurnHandle:
    """Handle for a persisted message. Await `wait_for_result()` for the `TurnResult`."""

    turn: int
    """Provisional while the message is pending."""
    wait_for_result: Callable[[], Awaitable[TurnResult]]


@dataclass
class PendingMessage:
    message: MessageEvent
    is_local: bool = False
    """Whether this node received the message, and must therefore start its turn."""
    start_seq: int | None = None
    """The seq of the start event of the turn that claimed the message."""


def build_inbox_row(message: MessageEvent) -> InboxRow:
    message = _ensure_client_id(message)
    return InboxRow(message.client_id, serialize_payload(message).decode())


def _ensure_client_id(message: MessageEvent) -> MessageEvent:
    return message if message.client_id else replace(message, client_id=secrets.token_hex(8))


class TurnScheduler:
    def __init__(
        self,
        log: SessionLog,
        feed: UpdateBroadcaster,
        task_tracker: TaskTracker,
        create_turn: Callable[[], TurnRunner],
        ingest_file_edits: Callable[[], Awaitable[None]],
        on_turn_end: Callable[[], Awaitable[None]],
    ) -> None:
        self._log = log
        self._feed = feed
        self._task_tracker = task_tracker
        self._create_turn = create_turn
        self._ingest_file_edits = ingest_file_edits
        self._on_turn_end = on_turn_end
        self._pending: dict[str, PendingMessage] = {}
        self._inbox_lock = asyncio.Lock()
        self._local_start_seq: int | None = None
        """The seq of the start event of the turn that this node is running."""
        self._stop_requested = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        self._progress = asyncio.Event()
        self._failure: RpdError | None = None
        self._closed = False
        self.select_messages: Callable[[Mapping[str, MessageEvent]], list[str]] = list
        """Returns the client ids of the pending messages for the next turn, or none if no turn is due."""
        self.on_pending_change: Callable[[], None] = lambda: None
        log.peers.subscribe_to_topic(CANCEL_TOPIC, self._stop_turn)
        task_tracker.loaded_logs.add(log)

    @property
    def is_busy(self) -> bool:
        return self._worker is not None or (self._log.peers.has_remote_turn and not self._closed)

    @property
    def pending_messages(self) -> dict[str, MessageEvent]:
        return {client_id: pending_message.message for client_id, pending_message in self._pending.items()}

    def schedule_if_due(self) -> None:
        """Call when the result of `select_messages` may have changed."""
        if self._has_work():
            self._ensure_worker()

    async def resume_turns(self) -> None:
        """Recover after a restart or another node's failure, from any state of the previous run."""
        async with self._log.write_lock:
            if self._local_start_seq is None:
                if not self._log.state.asked:
                    await self._end_interrupted_turn()
                elif await self._log.peers.adopt_turn():
                    self.run_open_turn()
        await self.sync_inbox()
        self.schedule_if_due()

    async def sync_inbox(self) -> None:
        """Load the messages that were stored or claimed before a restart or by another node."""
        async with self._inbox_lock:
            pending = {}
            for inbox_row in await self._log.database.run_read(
                inbox.list_pending_messages, self._log.id, list(self._pending)
            ):
                pending_message = self._pending.get(inbox_row.client_id)
                if pending_message and inbox_row.claimed_by:
                    pending_message.start_seq = inbox_row.claimed_by
                elif not inbox_row.claimed_by and isinstance(message := parse_payload(inbox_row.message), MessageEvent):
                    pending[inbox_row.client_id] = pending_message or PendingMessage(message)
            if list(pending) != list(self._pending):
                self._set_pending(pending)
        if self._has_work() and any(pending_message.is_local for pending_message in self._pending.values()):
            self._ensure_worker()
        self._notify_progress()

    async def send_message(self, message: MessageEvent) -> TurnHandle:
        if len(self._pending) >= MAX_PENDING_MESSAGES and message.client_id not in self._pending:
            raise TooMany(
                "inbox_full",
                f"{MAX_PENDING_MESSAGES} messages are already waiting, which is the limit. Retry "
                f"after the current turn.",
            )
        return await run_shielded(self._enqueue_message(_ensure_client_id(message)))

    async def cancel_turn(self) -> bool:
        """Return True once the running turn has ended, or False immediately if none is running."""
        start_seq = self._get_running_start_seq()
        while start_seq and self._get_running_start_seq() == start_seq:
            self._log.peers.publish_message(CANCEL_TOPIC, start_seq)
            await self._progress.wait()
        return start_seq is not None

    @asynccontextmanager
    async def lock_between_turns(self) -> AsyncIterator[None]:
        """Block new turns and ingest file edits. Raises `Conflict` if a turn is running."""
        await self._wait_until(lambda: self._local_start_seq is None or self._log.state.playing)
        async with self._log.write_lock:
            if self._local_start_seq is not None or not await self._end_interrupted_turn():
                raise Conflict("turn_running", "A turn is running. Wait for it, or cancel it first.")
            await self._ingest_file_edits()
            yield

    def run_open_turn(self) -> TurnHandle:
        """Call inside `lock_between_turns`, after logging the start of a turn."""
        start_seq = self._mark_turn_running()
        self._ensure_worker()
        return TurnHandle(self._log.state.turn, lambda: self._wait_for_turn_result(start_seq))

    async def wait_until_idle(self) -> None:
        await self._wait_until(lambda: not self.is_busy)

    async def close(self) -> None:
        self._closed = True
        if worker := self._worker:
            worker.cancel()
            await asyncio.wait([worker])
        if not self._log.state.asked:
            with suppress(RpdError):  # The turn is then ended when the session is next opened.
                await self._end_interrupted_turn()
        await self._log.peers.release_turn()
        self._failure = RpdError("closed", "rpd stopped before this message was answered. It is still stored.")
        self._local_start_seq = self._worker = None
        self._notify_progress()

    async def _enqueue_message(self, message: MessageEvent) -> TurnHandle:
        inbox_row = build_inbox_row(message)
        async with self._inbox_lock:
            existing_row = await self._log.database.run_write(inbox.enqueue_message, self._log.id, inbox_row)
            if existing_row and (start_seq := existing_row.claimed_by):
                (start_event,) = await self._log.read_branch_events(start_seq, last=1)
                return TurnHandle(start_event.turn, lambda: self._wait_for_turn_result(start_seq))
            pending_message = self._pending.get(inbox_row.client_id) or PendingMessage(message)
            pending_message.is_local = True
            self._set_pending({**self._pending, inbox_row.client_id: pending_message})
        self._log.peers.publish_to_peers(CHANGED_TOPIC)
        self._ensure_worker()
        return TurnHandle(self._log.state.turn + 1, lambda: self._wait_for_message_result(pending_message))

    async def _wait_for_message_result(self, pending_message: PendingMessage) -> TurnResult:
        while pending_message.start_seq is None:
            if self._failure:
                raise self._failure
            await self._progress.wait()
        return await self._wait_for_turn_result(pending_message.start_seq)

    async def _wait_for_turn_result(self, start_seq: int) -> TurnResult:
        def has_ended() -> bool:
            return self._log.state.head >= start_seq != self._get_running_start_seq()

        await self._wait_until(lambda: has_ended() or self._failure is not None)
        return await read_turn_result(self._log, start_seq, self._failure)

    def _get_running_start_seq(self) -> int | None:
        """Return the seq of the start event of the turn that is running on any node."""
        return self._log.state.turn_start if self.is_busy and self._log.peers.has_remote_turn else self._local_start_seq

    def _has_work(self) -> bool:
        return bool(
            self._local_start_seq
            or (self._pending and not self._log.peers.has_remote_turn and self.select_messages(self.pending_messages))
        )

    def _ensure_worker(self) -> None:
        if self._worker is None and not self._closed:
            self._failure = None
            self._worker = self._task_tracker.start_task(self._run_worker())

    async def _run_worker(self) -> None:
        structlog.contextvars.bind_contextvars(session=self._log.id)
        try:
            while self._has_work():
                await self._claim_messages()
                if self._local_start_seq:
                    turn = self._create_turn()
                    with self._task_tracker.track_turn(self._log, turn.agent.tools):
                        await turn.run_turn(self._stop_requested)
                    self._local_start_seq = None
                    self._notify_progress()
                    await self._on_turn_end()
        except Exception as error:
            logger.exception("session_stopped")
            await self._log.peers.release_turn()
            internal_error = RpdError("internal_error", "Play stopped. The daemon's log has the details.")
            self._failure = error if isinstance(error, RpdError) else internal_error
            if self._local_start_seq:
                self._feed.publish_unlogged_turn_end(ErrorInfo.from_error(self._failure))
        self._local_start_seq = self._worker = None
        self._notify_progress()

    async def _claim_messages(self) -> None:
        """Start a turn for the messages that are due, unless a turn is already open."""
        async with self._log.write_lock:
            if self._local_start_seq or not self._has_work() or not await self._end_interrupted_turn():
                return
            await self._ingest_file_edits()
            claimed = {client_id: self._pending[client_id] for client_id in self.select_messages(self.pending_messages)}
            if not claimed:
                return
            await self._log.append_events(
                TurnStartedEvent(),
                *(pending_message.message for pending_message in claimed.values()),
                in_transaction=lambda connection, events: inbox.claim_messages(
                    connection, self._log.id, claimed, events[0].seq
                ),
            )
            start_seq = self._mark_turn_running()
            for pending_message in claimed.values():
                pending_message.start_seq = start_seq
            self._set_pending(
                {key: pending_message for key, pending_message in self._pending.items() if key not in claimed}
            )

    def _mark_turn_running(self) -> int:
        self._stop_requested.clear()
        self._local_start_seq = self._log.state.turn_start
        return self._local_start_seq

    def _stop_turn(self, start_seq: int) -> None:
        if start_seq == self._local_start_seq:
            self._stop_requested.set()

    async def _end_interrupted_turn(self) -> bool:
        """End an open turn that no node is running. Return False if another node is running it."""
        if self._log.state.playing and await self._log.peers.adopt_turn():
            await end_turn(self._log, "interrupted")
        return not self._log.state.playing

    def _set_pending(self, pending: dict[str, PendingMessage]) -> None:
        self._pending = pending
        queued = tuple(
            QueuedMessage(client_id, message.text, message.speaker, message.seat, message.audience)
            for client_id, message in self.pending_messages.items()
        )
        self._feed.set_waiting(replace(self._feed.waiting, queued=queued))
        self.on_pending_change()

    async def _wait_until(self, predicate: Callable[[], bool]) -> None:
        while not predicate():
            await self._progress.wait()

    def _notify_progress(self) -> None:
        self._progress.set()
        self._progress = asyncio.Event()
