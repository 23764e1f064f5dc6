"""A cluster node: routes messages from other nodes to its sessions, and takes over the sessions of failed nodes."""

import asyncio
from contextlib import suppress
from typing import Any
from weakref import WeakValueDictionary

import structlog

from rpd.cluster.message_bus import RETRY_DELAY_SECONDS, BusMessage, MessageBus
from rpd.cluster.peers import ClusterPeers
from rpd.cluster.replica import DRAFT_REQUEST_TOPIC, SessionReplica
from rpd.errors import NotFound, RpdError
from rpd.loop.log import SessionLog
from rpd.loop.peers import CHANGED_TOPIC
from rpd.sessions.purge import remove_session_directories
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.sessions.single_node import SessionOpener, SingleNodeCluster
from rpd.store import leases, purge_marks
from rpd.store.sessions import SessionRow

logger = structlog.get_logger()

ORPHAN_SCAN_INTERVAL_SECONDS = 0.5
PURGED_TOPIC = "purged"


class ClusterNode(SingleNodeCluster):
    def __init__(self, services: Services, open_session: SessionOpener) -> None:
        super().__init__(services)
        self._open_session = open_session
        self._bus = MessageBus(services.database.url, self._on_bus_message, self._on_reconnect)
        self._peers: WeakValueDictionary[str, ClusterPeers] = WeakValueDictionary()
        self._orphan_scan_task: asyncio.Task[None] | None = None
        self._takeovers: dict[str, asyncio.Task[None]] = {}
        self._purge_check_due = asyncio.Event()
        self._is_stopping = False

    async def start_node(self) -> None:
        for coroutine in self._bus.create_workers():
            self._services.run_in_background(coroutine)
        self._services.closing.push_async_callback(self._bus.flush_messages)
        await self._bus.listening.wait()
        self._orphan_scan_task = asyncio.create_task(self._scan_for_orphans())
        self._services.run_in_background(self._watch_purges())
        self.publish_to_peers("", PURGED_TOPIC)  # A node purges just before it starts.

    async def stop_takeovers(self) -> None:
        self._is_stopping = True
        dispatch_tasks = (peers.dispatch_task for peers in self._peers.values())
        tasks = [task for task in (self._orphan_scan_task, *self._takeovers.values(), *dispatch_tasks) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def create_local_session(self, row: SessionRow, log: SessionLog) -> Session:
        peers = ClusterPeers(
            log, self._bus, lambda: session.reload_from_database(), lambda: self._reload_session(session)
        )
        log.peers = self._peers[log.id] = peers
        session: Session = super().create_local_session(row, log)
        SessionReplica(session, self._bus.node_id)
        peers.publish_to_peers(DRAFT_REQUEST_TOPIC, self._bus.node_id)
        return session

    def publish_to_peers(self, session_id: str, topic: str, message: Any = None) -> None:
        self._bus.send_message(BusMessage(session_id, topic, message))

    def _on_bus_message(self, bus_message: BusMessage) -> None:
        if bus_message.topic == PURGED_TOPIC:
            self._purge_check_due.set()
        elif not self._is_stopping and (peers := self._peers.get(bus_message.session)):
            peers.receive_message(bus_message)

    def _on_reconnect(self) -> None:
        """Resync everything, because notifications sent while disconnected are not redelivered."""
        self._purge_check_due.set()
        for session_id in list(self._peers):
            self._on_bus_message(BusMessage(session_id, CHANGED_TOPIC, None))
            self.publish_to_peers(session_id, DRAFT_REQUEST_TOPIC, self._bus.node_id)

    async def _reload_session(self, session: Session) -> None:
        while not session.closed:
            try:
                await session.log.peers.sync_session()
                return
            except NotFound:
                with suppress(NotFound):  # The daemon closes a session that it finds deleted.
                    await self._open_session(session.id)
                return
            except RpdError as error:
                if error.code != "storage_failed":
                    raise
                await asyncio.sleep(RETRY_DELAY_SECONDS)

    async def _watch_purges(self) -> None:
        while await self._purge_check_due.wait():
            self._purge_check_due.clear()
            try:
                purged_ids = await self._services.database.run_read(purge_marks.list_purged_sessions)
                await asyncio.to_thread(remove_session_directories, self._services, purged_ids)
            except RpdError:  # The bus logs an unreachable database.
                self._purge_check_due.set()
                await asyncio.sleep(RETRY_DELAY_SECONDS)

    async def _scan_for_orphans(self) -> None:
        previous_ids: set[str] = set()
        while True:
            await asyncio.sleep(ORPHAN_SCAN_INTERVAL_SECONDS)
            with suppress(RpdError):  # The bus logs an unreachable database.
                orphaned_ids = await self._services.database.run_read(leases.list_orphaned_sessions)
                # A session found in only one scan most likely has input that its node is about to claim.
                for session_id in (orphaned_ids & previous_ids) - self._takeovers.keys():
                    self._takeovers[session_id] = asyncio.create_task(self._recover_session(session_id))
                previous_ids = orphaned_ids

    async def _recover_session(self, session_id: str) -> None:
        try:
            await (await self._open_session(session_id)).scheduler.resume_turns()
            # The failed node may have stored events that it never published.
            self.publish_to_peers(session_id, CHANGED_TOPIC)
        except RpdError as error:
            logger.warning("session_not_resumed", session=session_id, error=error.code)
            await asyncio.sleep(leases.LEASE_TTL_SECONDS)
        finally:
            del self._takeovers[session_id]
