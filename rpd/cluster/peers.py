"""A session's peer interface in a cluster: fenced writes, and in-order message handling."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import structlog
from sqlalchemy import Connection

from rpd.cluster.lease import RELEASED_TOPIC, EditLease, Lease
from rpd.cluster.message_bus import BusMessage, MessageBus
from rpd.errors import Conflict
from rpd.loop.log import SessionLog, run_shielded
from rpd.loop.peers import CHANGED_TOPIC, Commit, Peers, WriteCallback
from rpd.loop.session_state import SessionState
from rpd.sessions.turn_scheduler import CANCEL_TOPIC
from rpd.store import leases, sessions
from rpd.store.locks import acquire_lock

logger = structlog.get_logger()

SUBSCRIBER_QUERY_TOPIC, SUBSCRIBER_REPLY_TOPIC = "who_watches", "watching"
REPLY_TIMEOUT_SECONDS = 1.0


class ClusterPeers(Peers):
    def __init__(
        self,
        log: SessionLog,
        bus: MessageBus,
        reload: Callable[[], Awaitable[None]],
        on_change: Callable[[], Awaitable[None]],
    ) -> None:
        super().__init__(log.database)
        self.dispatch_task: asyncio.Task[None] | None = None
        self._log = log
        self._bus = bus
        self._reload = reload
        self._on_change = on_change
        self._reload_lock = asyncio.Lock()
        self._turn_lease = Lease(log, bus, self._stop_lost_turn)
        self._turn_start_seq = 0
        self.write_lock = self._edit_lease = EditLease(log, bus, self.sync_session)
        self._pending_messages: deque[BusMessage] = deque()
        self._subscriber_replied = asyncio.Event()
        self.subscribe_to_topic(SUBSCRIBER_REPLY_TOPIC, lambda _: self._subscriber_replied.set())

    def publish_to_peers(self, topic: str, message: Any = None) -> None:
        self._bus.send_message(BusMessage(self._log.id, topic, message))

    def receive_message(self, bus_message: BusMessage) -> None:
        """Queue `bus_message`, so that it is handled after the changes that its sender published before it."""
        if bus_message.topic == RELEASED_TOPIC:
            self._edit_lease.released.set()
        elif not (
            bus_message.topic == CHANGED_TOPIC and self._pending_messages and self._pending_messages[-1] == bus_message
        ):
            self._pending_messages.append(bus_message)
            self.dispatch_task = self.dispatch_task or asyncio.create_task(self._dispatch_messages())

    async def sync_session(self) -> None:
        async with self._reload_lock:
            await self._reload()

    async def run_transaction(self, write: WriteCallback, state: SessionState) -> Commit:
        commit, epoch = await self._database.run_write(self._write_fenced, write)
        if epoch or not commit.state.playing:
            self._set_turn_lease(epoch, commit.state)
        self.publish_to_peers(CHANGED_TOPIC)
        return commit

    @property
    def has_remote_turn(self) -> bool:
        return self._log.state.playing and self._turn_lease.epoch is None

    async def adopt_turn(self) -> bool:
        if self._turn_lease.epoch is None:
            await run_shielded(self._acquire_turn_lease(self._log.state))
        return self._turn_lease.epoch is not None

    async def release_turn(self) -> None:
        await self._turn_lease.release_lease(leases.expire_lease)

    async def has_remote_subscribers(self) -> bool:
        self._subscriber_replied.clear()
        self.publish_to_peers(SUBSCRIBER_QUERY_TOPIC)
        with suppress(TimeoutError):
            async with asyncio.timeout(REPLY_TIMEOUT_SECONDS):
                await self._subscriber_replied.wait()
        return self._subscriber_replied.is_set()

    def _write_fenced(self, connection: Connection, write: WriteCallback) -> tuple[Commit, int | None]:
        """Run the write if this node still holds its leases.

        The turn lease is acquired and released in the transactions of the turn's first and last events.
        """
        acquire_lock(connection, self._log.tree_id)
        held_epochs = self._get_held_epochs()
        # An edit that ended concurrently released its lease; that is not a lost lease.
        if (held_epochs - leases.pin_leases(connection, held_epochs)) & self._get_held_epochs():
            raise _build_lease_lost_error()
        latest = self._log.read_latest_state(connection)
        commit = write(connection, latest.state)._replace(missed=latest.missed)
        if _get_open_turn_seq(commit.state) == _get_open_turn_seq(latest.state):
            return commit, None
        if self._turn_lease.epoch:
            leases.release_lease(connection, self._turn_lease.epoch)
        if not commit.state.playing:
            return commit, None
        if epoch := leases.acquire_lease(connection, self._log.id, "turn"):
            return commit, epoch
        raise _build_lease_lost_error()

    async def _acquire_turn_lease(self, state: SessionState) -> None:
        def acquire_if_unchanged(connection: Connection) -> int | None:
            acquire_lock(connection, self._log.tree_id)
            # If the head has advanced, the turn may have ended.
            is_unchanged = sessions.get_session_row(connection, self._log.id).head == state.head
            return leases.acquire_lease(connection, self._log.id, "turn") if is_unchanged else None

        if epoch := await self._database.run_write(acquire_if_unchanged):
            self._set_turn_lease(epoch, state)
            self.publish_to_peers(CHANGED_TOPIC)

    def _set_turn_lease(self, epoch: int | None, state: SessionState) -> None:
        self._turn_lease.set_epoch(epoch)
        self._turn_start_seq = state.turn_start

    def _get_held_epochs(self) -> set[int]:
        return {epoch for epoch in (self._turn_lease.epoch, self._edit_lease.epoch) if epoch}

    def _stop_lost_turn(self) -> None:
        self._deliver_locally(CANCEL_TOPIC, self._turn_start_seq)

    async def _dispatch_messages(self) -> None:
        while self._pending_messages:
            _, topic, message = self._pending_messages.popleft()
            try:
                if topic == CHANGED_TOPIC:
                    await self._on_change()
                self._deliver_locally(topic, message)
            except Exception:
                logger.exception("message_not_handled", session=self._log.id, topic=topic)
        self.dispatch_task = None


def _get_open_turn_seq(state: SessionState) -> int | None:
    return state.turn_start if state.playing else None


def _build_lease_lost_error() -> Conflict:
    return Conflict("lease_lost", "Another node has taken this session over. Try again.")
