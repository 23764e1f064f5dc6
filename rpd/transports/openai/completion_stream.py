"""A buffered completion that any number of requests can stream independently."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field

from rpd.errors import RpdError
from rpd.loop.model import Usage

KEEPALIVE_INTERVAL_SECONDS = 15.0


@dataclass
class CompletionStream:
    chunks: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    truncated: bool = False
    failure: RpdError | None = None
    is_done: bool = False
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    def append_chunk(self, chunk: str) -> None:
        if chunk:
            self.chunks.append(chunk)
            self._notify_readers()

    def finish_stream(self) -> None:
        self.is_done = True
        self._notify_readers()

    async def iter_chunks(self) -> AsyncIterator[str]:
        """Yield new text, or "" after KEEPALIVE_INTERVAL_SECONDS without any. Raises `failure` at the end, if set."""
        read_count = 0
        while read_count < len(self.chunks) or not self.is_done:
            if read_count == len(self.chunks):
                with suppress(TimeoutError):
                    async with asyncio.timeout(KEEPALIVE_INTERVAL_SECONDS):
                        await self._changed.wait()
            new_chunks, read_count = self.chunks[read_count:], len(self.chunks)
            if new_chunks or not self.is_done:
                yield "".join(new_chunks)
        if self.failure:
            raise self.failure

    def _notify_readers(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()
