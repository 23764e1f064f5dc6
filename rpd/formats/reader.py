"""The entry point for imports: detect a card, lorebook, chat or random table by content, and parse it."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from rpd.errors import Invalid
from rpd.formats import lenient_json
from rpd.formats.archive import ZipArchive
from rpd.formats.card_files import (
    CardPayload,
    derive_file_title,
    extract_card_image,
    extract_embedded_card,
    validate_file_size,
)
from rpd.formats.card_text import CardTextNormalizer
from rpd.formats.cards import Card, create_card_normalizer, get_card_book, is_card, read_card
from rpd.formats.chats import ChatFileMessage, is_chat_row, read_chat
from rpd.formats.documents import read_document
from rpd.formats.import_warnings import ImportWarningInfo, ImportWarnings
from rpd.formats.lorebooks import ImportedLore, find_lorebook, read_lorebook
from rpd.formats.tables import read_csv_tables
from rpd.game.tables import RandomTable

_CODE_FENCE = re.compile(r"\s*```\w*(\r?\n.*\n)```\s*", re.DOTALL)
_RANGED_ROWS = re.compile(r'(?:^"?\d[^,;\t\n]{0,10}[,;\t].*\n+){2}', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class ImportedFile:
    name: str
    card: Card | None = None
    lore: ImportedLore = field(default_factory=ImportedLore)
    messages: tuple[ChatFileMessage, ...] = ()
    tables: tuple[RandomTable, ...] = ()
    macros: tuple[str, ...] = ()
    """The names of the user-definable macros in the card or the lore."""
    notes: tuple[ImportWarningInfo, ...] = ()


def read_file(name: str, data: bytes) -> ImportedFile:
    """Parse the whole file, or raise `RpdError`. CPU-bound, so call it in a worker thread."""
    validate_file_size(len(data))
    warnings = ImportWarnings()
    return replace(_parse_by_format(name, data, warnings), notes=warnings.build_report())


def _parse_by_format(name: str, data: bytes, warnings: ImportWarnings) -> ImportedFile:
    title = derive_file_title(name)
    if embedded := extract_embedded_card(io.BytesIO(data), warnings):
        return _read_card(title, data, *embedded, warnings)
    text = _strip_code_fence(lenient_json.decode_text(data))
    if not text or text.isspace():
        raise Invalid("empty_file", "The file is empty. Download or export it again.")
    # The suffix only selects the JSON error message for a file that is invalid from its first character.
    if lenient_json.has_json_prefix(text) or (name.lower().endswith((".json", ".jsonl")) and "## " not in text):
        return _read_json(title, text, warnings)
    return _read_text(name, CardTextNormalizer(warnings).sanitize_text(text), warnings)


def _strip_code_fence(text: str) -> str:
    """Remove an enclosing code fence, which text copied from a chat assistant often has."""
    match = _CODE_FENCE.fullmatch(text)
    return match[1] if match and "\n```" not in match[1] else text


def _read_json(title: str, text: str, warnings: ImportWarnings) -> ImportedFile:
    documents = lenient_json.iter_json_documents(text)
    first_document = next(documents, None)
    rows = first_document if isinstance(first_document, list) else [first_document]
    if rows and is_chat_row(rows[0]):
        character, messages = read_chat(chain(rows, documents), warnings)
        return ImportedFile(character or title, messages=messages)
    payload = CardPayload(text, first_document)
    book = find_lorebook(first_document)
    if is_card(payload.fields):
        _expect_end(documents)
        return _read_card(title, b"", payload, None, warnings)
    if book:
        _expect_end(documents)
        normalizer = CardTextNormalizer(warnings, extract_comments=True)
        lore = read_lorebook(book, normalizer)
        return ImportedFile(lore.name or title, lore=lore, macros=normalizer.macros)
    raise Invalid("unknown_format", "This JSON is not a character card, a lorebook or a SillyTavern chat.")


def _expect_end(documents: Iterator[Any]) -> None:
    for _ in documents:
        raise Invalid("broken_json", "The file holds more than one JSON document. Save each in its own file.")


def _read_card(
    title: str, data: bytes, payload: CardPayload, archive: ZipArchive | None, warnings: ImportWarnings
) -> ImportedFile:
    fields = payload.fields
    name, normalizer = create_card_normalizer(fields, title, warnings)
    lore = read_lorebook(get_card_book(fields), normalizer)
    image = extract_card_image(data, fields, archive, warnings)
    card = read_card(fields, name, normalizer, payload.text.replace("\0", ""), image)
    return ImportedFile(name, card, lore, macros=normalizer.macros)


def _read_text(name: str, text: str, warnings: ImportWarnings) -> ImportedFile:
    title = derive_file_title(name)
    # CSV has no signature, so detect it by suffix, or else by rows that start with a range.
    if not name.lower().endswith((".csv", ".tsv")):
        normalizer = CardTextNormalizer(warnings)
        lore, tables = read_document(text, title, normalizer)
        if lore.entries or tables:
            return ImportedFile(lore.name or title, lore=lore, tables=tuple(tables), macros=normalizer.macros)
        if not _RANGED_ROWS.search(text + "\n"):
            raise Invalid(
                "unknown_format",
                "This is not a card, lorebook, chat or table. In a Markdown world book, start each entry "
                "with '## Title'. Give a plain list for a random table a name that ends in .csv.",
            )
    return ImportedFile(title, tables=tuple(read_csv_tables(text, title, warnings)))
