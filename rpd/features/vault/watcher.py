"""Refresh the vault index in the background, so that a turn never waits for an unchanged vault.

It polls, because network drives and containers do not deliver file system events.
"""

import asyncio
import time
from collections.abc import Callable

import structlog

from rpd.errors import NotFound
from rpd.features.vault.directory import VaultDirectory
from rpd.features.vault.index import VaultIndex, build_index

logger = structlog.get_logger()

MIN_POLL_INTERVAL_SECONDS, MAX_POLL_INTERVAL_SECONDS = 2.0, 60.0
POLL_INTERVAL_PER_SCAN_SECOND = 30
IDLE_TIMEOUT_SECONDS = 30 * 60


class Vault:
    def __init__(self, find_directory: Callable[[], VaultDirectory | None]) -> None:
        self.find_directory = find_directory
        self.is_index_stale = False
        """Set after a write, so that the next turn waits for a new index."""
        self._cached_index: tuple[VaultDirectory, VaultIndex] | None = None
        self._refresh_lock = asyncio.Lock()
        self._used_at = self._refreshed_at = time.monotonic()
        self._poll_interval = 0.0

    def require_directory(self) -> VaultDirectory:
        if directory := self.find_directory():
            return directory
        raise NotFound("no_vault", "No vault is attached. Attach one in the panel, or in config.toml.")

    async def get_index(self, directory: VaultDirectory) -> VaultIndex:
        self._used_at = time.monotonic()
        if self._cached_index and self._cached_index[0] == directory and not self.is_index_stale:
            return self._cached_index[1]
        return await self.refresh_index(directory)

    async def refresh_index(self, directory: VaultDirectory) -> VaultIndex:
        async with self._refresh_lock:
            # Clear the cache so that other callers wait for a new index, even if this refresh is cancelled.
            if self.is_index_stale:
                self._cached_index, self.is_index_stale = None, False
            started_at = time.monotonic()
            self._cached_index = directory, await build_index(directory)
            self._refreshed_at = time.monotonic()
            self._poll_interval = min(
                (self._refreshed_at - started_at) * POLL_INTERVAL_PER_SCAN_SECOND, MAX_POLL_INTERVAL_SECONDS
            )
            return self._cached_index[1]

    async def poll_directory(self) -> None:
        while True:
            if (directory := self.find_directory()) and self._is_due():
                try:
                    await self.refresh_index(directory)
                except Exception:
                    logger.exception("vault_not_indexed")
                    self._refreshed_at, self._poll_interval, self.is_index_stale = (
                        time.monotonic(),
                        MAX_POLL_INTERVAL_SECONDS,
                        True,
                    )
            await asyncio.sleep(MIN_POLL_INTERVAL_SECONDS)

    def _is_due(self) -> bool:
        now = time.monotonic()
        return now - self._refreshed_at >= (
            self._poll_interval if now - self._used_at < IDLE_TIMEOUT_SECONDS else MAX_POLL_INTERVAL_SECONDS
        )
