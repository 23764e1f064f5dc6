"""The card library interface for pages and API routes."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from rpd.config.cache import FileCache
from rpd.errors import NotFound
from rpd.features.card_library import scanner
from rpd.features.card_library.index import CardIndex, ListedCard
from rpd.features.card_library.scanner import UnreadableFile
from rpd.formats.card_summary import build_not_a_card_error, read_card_image
from rpd.formats.reader import ImportedFile, read_file
from rpd.sessions.manager import Daemon
from rpd.sessions.services import Services
from rpd.sessions.thumbnails import ThumbnailCache
from rpd.text import fold_text


@dataclass(frozen=True)
class CardCategory:
    name: str
    """The directory's path, relative to the library root."""
    count: int
    """Includes the cards in subdirectories."""


@dataclass(frozen=True)
class CardListing:
    cards: list[ListedCard]
    total: int
    """The number of matches across all pages."""
    categories: list[CardCategory]
    unreadable: list[UnreadableFile]
    folder: str


class CardLibrary:
    def __init__(self, services: Services) -> None:
        self._config = config = services.config
        self._index_cache = FileCache(config.settings.home / "cache" / "cards")
        self._thumbnails = services.get_singleton(ThumbnailCache)
        self._index: CardIndex | None = None
        self._scan_lock = asyncio.Lock()

    async def search_cards(self, query: str = "", category: str = "", offset: int = 0, limit: int = 60) -> CardListing:
        """Rescan the directory, and return the cards that contain every word of `query`."""
        # Shielded: if the client disconnects, the scan completes under the lock and the next request reuses it.
        return await asyncio.shield(self._search_under_lock(query, category, slice(offset, offset + limit)))

    async def load_card(self, path: str) -> ImportedFile:
        """Parse the card at `path` for a preview or an import."""

        def read_card() -> ImportedFile:
            file = scanner.resolve_card_path(self._resolve_root(), path)
            return read_file(file.name, scanner.read_card_bytes(file))

        imported = await asyncio.to_thread(read_card)
        if imported.card is None:
            raise build_not_a_card_error()
        return imported

    async def get_card_thumbnail(self, path: str) -> bytes:
        def locate_card() -> tuple[Path, str]:
            file = scanner.resolve_card_path(self._resolve_root(), path)
            return file, f"{file} {scanner.get_file_signature(file.stat())}"

        file, key = await asyncio.to_thread(locate_card)
        return await self._thumbnails.get_thumbnail(key, lambda: asyncio.to_thread(_read_card_image, file))

    async def _search_under_lock(self, query: str, category: str, page: slice) -> CardListing:
        async with self._scan_lock:
            return await asyncio.to_thread(self._search_index, query, category, page)

    def _search_index(self, query: str, category: str, page: slice) -> CardListing:
        root = self._resolve_root()
        if self._index is None or self._index.root != root:
            self._index = CardIndex(root, self._index_cache)
        rows, unreadable = self._index.refresh_rows()
        categories = _count_categories(row.card.category for row in rows if row.card)
        for word in set(fold_text(query).split()):
            rows = [row for row in rows if word in row.words]
        path_prefix = f"{category.strip('/')}/".lstrip("/")
        cards = [row.card for row in rows if row.card and row.card.path.startswith(path_prefix)]
        return CardListing(cards[page], len(cards), categories, unreadable, str(root))

    def _resolve_root(self) -> Path:
        return self._config.settings.cards_directory.resolve()


def get_card_library(daemon: Daemon) -> CardLibrary:
    return daemon.services.get_singleton(CardLibrary)


def _read_card_image(card_path: Path) -> bytes:
    if image := read_card_image(scanner.read_card_bytes(card_path)):
        return image
    raise NotFound("no_picture", "This card has no picture.")


def _count_categories(directories: Iterable[str]) -> list[CardCategory]:
    counts: Counter[str] = Counter()
    for path, count in Counter(filter(None, directories)).items():
        for name in accumulate(path.split("/"), lambda parent, part: f"{parent}/{part}"):
            counts[name] += count
    return [CardCategory(name, counts[name]) for name in sorted(counts, key=lambda name: fold_text(name).split("/"))]
