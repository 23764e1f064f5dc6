"""The preview and the result of an import. These types are public API."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from rpd.formats.card_kind import CardKind
from rpd.formats.cards import Greeting
from rpd.formats.import_warnings import ImportWarningInfo
from rpd.formats.reader import ImportedFile
from rpd.game.macros import CLOCK_MACROS

ImportFormat = Literal["card", "lorebook", "chat", "tables"]


@dataclass(frozen=True)
class LoreCount:
    total: int
    enabled: int


@dataclass(frozen=True)
class ImportContents:
    """The contents of the file, including anything that the session already has."""

    name: str
    format: ImportFormat
    kind: CardKind | None
    lore: LoreCount
    messages: int
    tables: int
    notes: tuple[ImportWarningInfo, ...]

    @staticmethod
    def from_file(imported: ImportedFile) -> ImportContents:
        return ImportContents(
            name=imported.name,
            format=detect_import_format(imported),
            kind=imported.card.guess.kind if imported.card else None,
            lore=LoreCount(imported.lore.total, imported.lore.enabled),
            messages=len(imported.messages),
            tables=len(imported.tables),
            notes=imported.notes,
        )


@dataclass(frozen=True)
class MacroDefault:
    name: str
    value: str
    """The owner's default value, or an empty string."""


@dataclass(frozen=True)
class ImportPreview(ImportContents):
    macros: tuple[MacroDefault, ...]
    reason: str = ""
    greetings: tuple[Greeting, ...] = ()
    greeting: int | None = None
    """The index of the default greeting."""
    creator: str = ""
    creator_notes: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImportAdditions:
    lore: int
    characters: int
    tables: int
    messages: int
    """Includes the greeting."""
    files: tuple[str, ...]


@dataclass(frozen=True)
class ImportReport(ImportContents):
    added: ImportAdditions
    tidy_prompt: str


@dataclass(frozen=True)
class ImportStartReport(ImportReport):
    id: str
    turn: int | None
    """The turn in which the DM opens the scene, if the file has no greeting or chat."""


def detect_import_format(imported: ImportedFile) -> ImportFormat:
    if imported.card:
        return "card"
    if imported.messages:
        return "chat"
    return "tables" if imported.tables and not imported.lore.entries else "lorebook"


def build_preview(imported: ImportedFile, macro_defaults: Mapping[str, str]) -> ImportPreview:
    """`macro_defaults` are the macros in the owner's settings."""
    contents, card = vars(ImportContents.from_file(imported)), imported.card
    macros = tuple(
        MacroDefault(name, macro_defaults.get(name, "")) for name in imported.macros if name not in CLOCK_MACROS
    )
    if card is None:
        return ImportPreview(**contents, macros=macros)
    return ImportPreview(
        **contents,
        macros=macros,
        reason=card.guess.reason,
        greetings=card.greetings,
        greeting=card.greetings.index(Greeting(card.default_greeting)) if card.default_greeting else None,
        creator=card.creator,
        creator_notes=card.creator_notes,
        tags=card.tags,
    )
