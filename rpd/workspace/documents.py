"""Files that are rendered from a record collection instead of being stored as bytes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.game.lore import book
from rpd.loop.records import Change, Records, RecordsByKey, build_changes


@dataclass(frozen=True)
class Document:
    """A rendered file. `render` and `merge_edit` can be slow, so call them in a worker thread."""

    name: str
    collection: str
    render: Callable[[RecordsByKey], str]
    merge_edit: Callable[[RecordsByKey, str, str], Mapping[str, Any]]
    """Takes the collection, the base text and the saved text, and returns the records to store."""

    def render_content(self, records: Records) -> bytes:
        return self.render(records[self.collection]).encode()

    def compute_changes(self, records: Records, base: str, saved: str) -> list[Change]:
        edited = self.merge_edit(records[self.collection], base, saved)
        return records.minimize_changes(build_changes(self.collection, edited))


DOCUMENTS = {
    "worldbook": Document(
        book.WORLD_BOOK_FILE_NAME,
        book.LORE,
        render=lambda lore: book.WorldBook.from_records(lore).render_markdown(),
        merge_edit=lambda lore, base, saved: book.WorldBook.from_records(lore).merge_saved_file(base, saved),
    )
}
