"""The world book as an immutable view of its records. Edit methods return the records to store."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from rpd.errors import NotFound
from rpd.game.lore import merging
from rpd.game.lore.cache import IdentityCache
from rpd.game.lore.editing import edit_source
from rpd.game.lore.entry import LoreEntry, normalize_entry_text, normalize_title
from rpd.game.lore.index import LoreIndex
from rpd.game.lore.markdown import render_entry
from rpd.game.lore.section import PREAMBLE_ID, LoreChanges, LoreRecord, LoreSection, generate_entry_id, get_section
from rpd.text import BOM, fold_text

LORE = "lore"
WORLD_BOOK_FILE_NAME = "rp-worldbook.md"

_book_cache: IdentityCache[WorldBook] = IdentityCache(max_size=1024, max_unreferenced=4)


class LoreMergeResult(NamedTuple):
    changes: LoreChanges
    """One new record for each entry that was added."""
    skipped: int


class WorldBook:
    def __init__(self, collection: Mapping[str, LoreRecord]) -> None:
        ids = sorted(collection, key=lambda id: (id != PREAMBLE_ID, collection[id]["place"], id))
        self._records = {id: collection[id] for id in ids}
        self.sections: Mapping[str, LoreSection] = {
            id: get_section(collection[id]["source"]) for id in ids if id != PREAMBLE_ID
        }
        """By id, in file order."""
        self.index = LoreIndex(self.sections)

    @staticmethod
    def from_records(collection: Mapping[str, LoreRecord]) -> WorldBook:
        """Return the indexed book for `collection`. The first call is slow for a large book, so run it in a thread."""
        return WorldBook.get_cached(collection) or _book_cache.put_value(collection, WorldBook(collection))

    @staticmethod
    def get_cached(collection: Mapping[str, LoreRecord]) -> WorldBook | None:
        """Return the result of `from_records` if it is cached, and otherwise None."""
        return _book_cache.get_value(collection)

    def render_markdown(self) -> str:
        """Return the text of the whole file."""
        parts: list[str] = []
        for record in self._records.values():
            # Adjacent records from different branches may lack a separating line break.
            if parts and not _is_line_terminated(parts[-1]) and not record["source"].startswith(("\n", "\r\n")):
                parts.append("\n")
            parts.append(record["source"])
        return "".join(parts)

    def get_section(self, id: str) -> LoreSection:
        if id not in self.sections:
            raise NotFound("lore_not_found", f"No lore entry has the id {id}. List or find entries to see their ids.")
        return self.sections[id]

    def find_ids_by_title(self, title: str) -> list[str]:
        """Return the ids of the entries whose title equals `title`, ignoring case."""
        name = fold_text(normalize_title(title))
        return [id for id, section in self.sections.items() if section.folded_title == name]

    def list_problems(self, id: str) -> list[str]:
        section = self.get_section(id)
        dangling = [link for link in section.entry.links if not self.index.ids_by_link[link]]
        return [*section.problems, *(f'The link "{link}" is no entry\'s title or key.' for link in dangling)]

    def add_entry(self, entry: LoreEntry) -> LoreChanges:
        return self._append_sources([render_entry(entry)])

    def update_entry(self, id: str, **fields: Any) -> LoreChanges:
        """Set the `LoreEntry` fields in `fields`, and preserve the rest of the entry's source."""
        old = self.get_section(id).source
        new = edit_source(old, fields)
        return {} if new == old else {id: LoreRecord(source=new, place=self._records[id]["place"])}

    def remove_entry(self, id: str) -> LoreChanges:
        self.get_section(id)
        return {id: None}

    def merge_entries(self, entries: Iterable[LoreEntry]) -> LoreMergeResult:
        """Append `entries`, skipping exact duplicates and those whose title and text are already in the book."""
        existing = {(section.folded_title, section.entry.text) for section in self.sections.values()}
        entries = list(entries)
        sources = dict.fromkeys(
            render_entry(entry)
            for entry in entries
            if not existing
            or (fold_text(normalize_title(entry.title)), normalize_entry_text(entry.text)) not in existing
        )
        return LoreMergeResult(self._append_sources(sources), skipped=len(entries) - len(sources))

    def merge_saved_file(self, base: str, saved: str) -> LoreChanges:
        """Return the changes that a user made between `base`, the file as last written, and `saved`.

        Fields that the user did not change keep this book's values. On a conflict, the user's value is used.
        """
        return merging.merge_saved_file(self._records, base, saved)

    def _append_sources(self, sources: Iterable[str]) -> LoreChanges:
        last = next(reversed(self._records.values()), LoreRecord(source="", place=0))
        newline = "\r\n" if "\r\n" in last["source"] else "\n"
        separator = _get_entry_separator(last["source"])
        changes: LoreChanges = {}
        for offset, source in enumerate(sources, 1):
            record = LoreRecord(source=(separator + source).replace("\n", newline), place=last["place"] + offset)
            changes[generate_entry_id(source, self._records, changes)] = record
            separator = "\n"
        return changes


def _is_line_terminated(text: str) -> bool:
    return text == BOM or text.endswith("\n")


def _get_entry_separator(text: str) -> str:
    """Return the newlines that leave one blank line between `text` and a new entry."""
    if text in ("", BOM) or text.endswith(("\n\n", "\n\r\n")):
        return ""
    return "\n" if text.endswith("\n") else "\n\n"
