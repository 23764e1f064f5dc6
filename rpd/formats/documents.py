"""Markdown documents, which may be a world book, random tables, or both."""

import re

from rpd.errors import Invalid
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.entry_warnings import disable_placeholder_entry
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.lorebooks import ImportedLore, validate_entry_count
from rpd.formats.tables import read_markdown_tables
from rpd.game.lore import markdown
from rpd.game.lore.entry import LoreEntry
from rpd.game.tables import RandomTable

_TITLE = re.compile(r"^# (.*)", re.MULTILINE)
_TABLE_DELIMITER_ROW = re.compile(r"^(?=.*\|)(?=.*-)[ \t>|:-]+$", re.MULTILINE)
_ROLL_HEADING = re.compile(
    r"^[ |*]*(?:\d*d(?:\d+|%)|roll|点数|骰值)\b[^|\n]*\|.*\n[ |:]*-", re.MULTILINE | re.IGNORECASE
)


def read_document(text: str, name: str, normalizer: CardTextNormalizer) -> tuple[ImportedLore, list[RandomTable]]:
    """Parse `text`, which has LF line endings. A document with only headings and tables yields no lore."""
    warnings = normalizer.warnings
    preamble, *sources = markdown.split_sections(text)
    validate_entry_count(len(sources))
    entries = [_read_entry(source, normalizer) for source in sources]
    description = _TITLE.sub("", preamble, count=1).strip()
    if _TABLE_DELIMITER_ROW.search(text) and all(map(_is_table_only, entries)):
        if outside_text := _extract_body_text(preamble):
            warnings.add_warning("text_outside_entries", outside_text)
        return ImportedLore(), read_markdown_tables("".join([preamble, *sources]), name)
    if not entries:
        return ImportedLore(), []
    if description:
        warnings.add_warning("text_outside_entries", description)
    title = _TITLE.search(preamble)
    lore = ImportedLore(
        tuple(disable_placeholder_entry(entry, warnings) for entry in entries),
        enabled=sum(not entry.disabled for entry in entries),
        name=title[1].strip() if title else "",
        description=description,
    )
    return lore, _extract_random_tables(entries, warnings)


def _read_entry(source: str, normalizer: CardTextNormalizer) -> LoreEntry:
    warnings = normalizer.warnings
    entry, problems = markdown.parse_entry(source)
    for problem in problems:
        warnings.add_warning("entry_problems", f"{entry.title}: {problem}")
    if len(markdown.ANNOTATION.findall(source)) > len(list(markdown.iter_settings(source))):
        warnings.add_warning("comments", entry.title)
    normalizer(entry.text)  # Only to report its scripts and macros.
    return entry


def _is_table_only(entry: LoreEntry) -> bool:
    return entry == LoreEntry(entry.title, entry.text) and not _extract_body_text(entry.text)


def _extract_body_text(text: str) -> str:
    return " ".join(line for line in text.split("\n") if "|" not in line and line[:1] != "#").strip(" -")


def _extract_random_tables(entries: list[LoreEntry], warnings: ImportWarnings) -> list[RandomTable]:
    """Return the tables in `entries` whose first column is a roll, as random tables."""
    tables: dict[str, RandomTable] = {}
    for entry in entries:
        if "|" not in entry.text or not _ROLL_HEADING.search(entry.text):
            continue
        try:
            entry_tables = read_markdown_tables(entry.text, entry.title)
        except Invalid as error:
            warnings.add_warning("table_kept_as_lore", error.message)
            continue
        for table in entry_tables:
            if tables.setdefault(table.key, table) != table:
                warnings.add_warning("table_kept_as_lore", table.name)
    return list(tables.values())
