"""Image thumbnails, generated off the event loop and cached on disk."""

import asyncio
from collections.abc import Awaitable, Callable

from rpd.config.cache import FileCache
from rpd.errors import Invalid, NotFound, TooLarge
from rpd.formats.images import create_thumbnail
from rpd.sessions.services import Services

SMALL_SIZE, LARGE_SIZE = (320, 480), (1280, 1280)
# A page requests dozens at once, which would exhaust the thread pool that turns need.
MAX_CONCURRENT_RENDERS = 2


class ThumbnailCache:
    def __init__(self, services: Services) -> None:
        self._cache = FileCache(services.config.settings.home / "cache" / "thumbnails")
        self._render_semaphore = asyncio.Semaphore(MAX_CONCURRENT_RENDERS)

    async def get_thumbnail(
        self, key: str, read_image: Callable[[], Awaitable[bytes]], size: tuple[int, int] = SMALL_SIZE
    ) -> bytes:
        """Return the cached thumbnail, or render it. `key` must change whenever the image changes."""
        async with self._render_semaphore:
            cached = await asyncio.to_thread(self._cache.read_entry, f"{key} {size}")
            return cached or await asyncio.to_thread(self._render_thumbnail, key, await read_image(), size)

    async def evict_thumbnails(self, key: str) -> None:
        for size in (SMALL_SIZE, LARGE_SIZE):
            await asyncio.to_thread(self._cache.remove_entry, f"{key} {size}")

    def _render_thumbnail(self, key: str, image: bytes, size: tuple[int, int]) -> bytes:
        try:
            thumbnail = create_thumbnail(image, size)
        except (Invalid, TooLarge) as error:
            raise NotFound("no_picture", error.message) from error
        self._cache.write_entry(f"{key} {size}", thumbnail)
        return thumbnail
