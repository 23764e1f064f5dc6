"""Transports messages between nodes with LISTEN and NOTIFY, and renews this node's leases."""

import asyncio
import json
import secrets
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from typing import Any, NamedTuple

import psycopg
import structlog
from sqlalchemy import URL

from rpd.store import leases
from rpd.store.postgres import open_connection

logger = structlog.get_logger()

CHANNEL = "rpd"
# A NOTIFY payload must be shorter than 8,000 bytes.
MAX_PART_CHARS = 7_900
MAX_UNSENT_MESSAGES = 10_000
RETRY_DELAY_SECONDS = 0.5
RENEW_INTERVAL_SECONDS = 1.0
FLUSH_TIMEOUT_SECONDS = 1.0

BusConnection = psycopg.AsyncConnection[Any]


class BusMessage(NamedTuple):
    session: str
    topic: str
    message: Any


class MessageBus:
    def __init__(self, url: URL, on_message: Callable[[BusMessage], None], on_reconnect: Callable[[], None]) -> None:
        self.node_id = secrets.token_hex(8)
        self.listening = asyncio.Event()
        self.held_leases: dict[int, Callable[[], None]] = {}
        """Maps each lease epoch to renew to the callback to run if that lease is lost."""
        self._url = url
        self._on_message = on_message
        self._on_reconnect = on_reconnect
        self._unsent: deque[str] = deque(maxlen=MAX_UNSENT_MESSAGES)
        self._send_requested = asyncio.Event()
        self._flushed = asyncio.Event()
        self._flushed.set()

    def create_workers(self) -> Iterable[Coroutine[Any, Any, None]]:
        return map(self._run_with_reconnect, (self._run_listener, self._run_sender, self._renew_leases))

    def send_message(self, message: BusMessage) -> None:
        self._unsent.append(json.dumps(message))
        self._flushed.clear()
        self._send_requested.set()

    async def flush_messages(self) -> None:
        try:
            await asyncio.wait_for(self._flushed.wait(), FLUSH_TIMEOUT_SECONDS)
        except TimeoutError:
            logger.warning("nodes_not_told", node=self.node_id)

    async def _run_with_reconnect(self, worker: Callable[[BusConnection], Awaitable[None]]) -> None:
        was_logged = False
        while True:
            try:
                async with await open_connection(self._url) as connection:
                    was_logged = False
                    await worker(connection)
            except psycopg.Error as error:
                if not was_logged:
                    logger.warning("database_unreachable", node=self.node_id, error=type(error).__name__)
                was_logged = True
                await asyncio.sleep(RETRY_DELAY_SECONDS)

    async def _run_listener(self, connection: BusConnection) -> None:
        await connection.execute(f"LISTEN {CHANNEL}")
        self.listening.set()
        self._on_reconnect()
        parts: list[str] = []
        # The parts of a batch are one transaction, so they arrive together and in order.
        async for notification in connection.notifies():
            sender_id, parts_left, part = notification.payload.split(" ", 2)
            if sender_id != self.node_id:
                parts.append(part)
                if parts_left == "0":
                    for message in json.loads("".join(parts)):
                        self._on_message(BusMessage(*message))
                    parts.clear()

    async def _run_sender(self, connection: BusConnection) -> None:
        """Send messages in batches. Those queued while one batch is in flight form the next batch."""
        while True:
            while self._unsent:
                batch = list(self._unsent)
                self._unsent.clear()
                try:
                    await connection.execute(
                        "SELECT pg_notify(%s, part) FROM unnest(%s::text[]) AS part",
                        (CHANNEL, self._split_payload(batch)),
                    )
                except psycopg.Error:
                    self._unsent = deque([*batch, *self._unsent], MAX_UNSENT_MESSAGES)
                    raise
            self._flushed.set()
            self._send_requested.clear()
            await self._send_requested.wait()

    def _split_payload(self, batch: list[str]) -> list[str]:
        text = f"[{','.join(batch)}]"
        parts = [text[offset : offset + MAX_PART_CHARS] for offset in range(0, len(text), MAX_PART_CHARS)]
        return [f"{self.node_id} {len(parts) - number} {part}" for number, part in enumerate(parts, 1)]

    async def _renew_leases(self, connection: BusConnection) -> None:
        while True:
            if epochs := list(self.held_leases):
                renewed = {epoch async for (epoch,) in await connection.execute(leases.RENEW_SQL, (epochs,))}
                for epoch in set(epochs) - renewed:
                    if on_loss := self.held_leases.pop(epoch, None):
                        on_loss()
            await asyncio.sleep(RENEW_INTERVAL_SECONDS)
