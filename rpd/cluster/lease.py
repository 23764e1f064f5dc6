"""This node's handles for a session's turn lease and edit lease."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy import Connection

from rpd.cluster.message_bus import BusMessage, MessageBus
from rpd.errors import RpdError
from rpd.loop.log import SessionLog, run_shielded
from rpd.store import leases

RELEASED_TOPIC = "released"
ACQUIRE_INTERVAL_SECONDS = 0.5


class Lease:
    def __init__(self, log: SessionLog, bus: MessageBus, on_loss: Callable[[], None] = lambda: None) -> None:
        self.epoch: int | None = None
        """Remains set after the lease is lost, so that writes which depend on it fail."""
        self._log = log
        self._bus = bus
        self._on_loss = on_loss

    def set_epoch(self, epoch: int | None) -> None:
        if epoch != self.epoch:
            if self.epoch:
                self._bus.held_leases.pop(self.epoch, None)
            if epoch:
                self._bus.held_leases[epoch] = self._on_loss
            self.epoch = epoch

    async def release_lease(self, release_operation: Callable[[Connection, int], None]) -> None:
        if epoch := self.epoch:
            self.set_epoch(None)
            with suppress(RpdError):  # It is no longer renewed, so it expires anyway.
                await run_shielded(self._log.database.run_write(release_operation, epoch))


class EditLease(Lease):
    """A distributed lock that expires if its holder fails."""

    def __init__(self, log: SessionLog, bus: MessageBus, refresh: Callable[[], Awaitable[None]]) -> None:
        super().__init__(log, bus)
        self.released = asyncio.Event()
        self._refresh = refresh
        self._local_lock = asyncio.Lock()

    async def __aenter__(self) -> None:
        await self._local_lock.acquire()
        try:
            while not await run_shielded(self._try_acquire()):
                with suppress(TimeoutError):
                    async with asyncio.timeout(ACQUIRE_INTERVAL_SECONDS):
                        await self.released.wait()
            await self._refresh()
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *_error: object) -> None:
        try:
            await self.release_lease(leases.release_lease)
        finally:
            self._bus.send_message(BusMessage(self._log.id, RELEASED_TOPIC, None))
            self._local_lock.release()

    async def _try_acquire(self) -> bool:
        self.released.clear()
        self.set_epoch(await self._log.database.run_write(leases.acquire_lease, self._log.id, "edit"))
        return self.epoch is not None
