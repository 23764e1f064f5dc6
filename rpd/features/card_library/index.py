"""Caches a summary of each card file until its size or modification time changes. Every function blocks."""

from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rpd.config.cache import FileCache
from rpd.errors import RpdError
from rpd.features.card_library import scanner
from rpd.features.card_library.scanner import UnreadableFile
from rpd.formats.card_kind import CardKind
from rpd.formats.card_summary import summarize_card
from rpd.text import fold_text

# Increment this when the content of a summary changes.
INDEX_VERSION = 3


@dataclass(frozen=True, slots=True)
class ListedCard:
    path: str
    """Relative to the library root. Pass it as `card` for a thumbnail, preview or import."""
    category: str
    name: str
    kind: CardKind
    tags: tuple[str, ...]
    creator: str
    blurb: str
    lore_entries: int
    greetings: int
    has_picture: bool


@dataclass(frozen=True, slots=True)
class CardIndexRow:
    stamp: scanner.CardFileSignature
    card: ListedCard | None = None
    words: str = ""
    """The case-folded search text. It starts with the name, so it is also the sort key."""
    trouble: UnreadableFile | None = None


class CardIndex:
    def __init__(self, root: Path, file_cache: FileCache) -> None:
        self.root = root
        self._cache, self._cache_key = file_cache, f"{INDEX_VERSION} {root}"
        try:
            self._rows = _get_rows_adapter().validate_json(file_cache.read_entry(self._cache_key) or "{}")
        except ValidationError:
            self._rows = {}

    def refresh_rows(self) -> tuple[list[CardIndexRow], list[UnreadableFile]]:
        """Return the rows that contain a card, sorted by name, and the unreadable files."""
        scan_result, rows = scanner.scan_library(self.root), {}
        for path, signature in scan_result.signatures.items():
            cached_row = self._rows.get(path)
            try:
                rows[path] = (
                    cached_row if cached_row and cached_row.stamp == signature else self._read_row(path, signature)
                )
            except OSError as error:  # Not cached: a permission change does not alter the signature.
                scan_result.add_open_error(path, error)
        if rows != self._rows:
            self._rows = dict(sorted(rows.items(), key=lambda item: item[1].words))
            self._cache.write_entry(self._cache_key, _get_rows_adapter().dump_json(self._rows))
        unreadable_files = [*scan_result.unreadable_files, *(row.trouble for row in rows.values() if row.trouble)]
        cards = [row for row in self._rows.values() if row.card]
        return cards, sorted(unreadable_files, key=attrgetter("path"))

    def _read_row(self, path: str, signature: scanner.CardFileSignature) -> CardIndexRow:
        category, _, file_name = path.rpartition("/")
        try:
            with (self.root / path).open("rb", buffering=0) as file:
                summary = summarize_card(file_name, file)
        except RpdError as error:
            return CardIndexRow(signature, trouble=UnreadableFile(path, error.code, error.message))
        card = ListedCard(path, category, *(getattr(summary, field) for field in summary.__match_args__))
        search_fields = [card.name, path.rpartition(".")[0], card.creator, *card.tags, card.blurb]
        return CardIndexRow(signature, card, fold_text("\n".join(search_fields)))


@cache
def _get_rows_adapter() -> TypeAdapter[dict[str, CardIndexRow]]:
    return TypeAdapter(dict[str, CardIndexRow])
