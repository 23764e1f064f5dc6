"""Computes everything that an import adds to a session, without storing it. This blocks."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import count

from rpd.errors import TooLarge
from rpd.formats.card_kind import CardKind
from rpd.formats.cards import Card
from rpd.formats.import_warnings import ImportWarnings
from rpd.formats.reader import ImportedFile
from rpd.game import tables
from rpd.game.characters import CHARACTERS, MAX_NAME_LENGTH
from rpd.game.lore import book
from rpd.game.macros import MACROS, MAX_MACROS, expand_macros
from rpd.game.setting import SETTING
from rpd.loop.events import CompactionEvent, EventPayload, MessageEvent, UserOperationEvent
from rpd.loop.records import Change, build_changes
from rpd.loop.session_state import SessionState
from rpd.tools.tables import build_table_change
from rpd.transfer.importing.card_storage import build_card_files
from rpd.transfer.importing.card_text import build_character_changes, build_setting_changes
from rpd.transfer.importing.chat import build_chat_events, drop_existing_prefix
from rpd.transfer.importing.options import ImportOptions
from rpd.transfer.importing.report import ImportAdditions, ImportContents
from rpd.workspace import FILES


def has_started(state: SessionState) -> bool:
    return bool(state.turn or state.history.entries)


class ImportPlan:
    def __init__(self, state: SessionState, imported: ImportedFile, options: ImportOptions) -> None:
        self._state, self._imported, self._options = state, imported, options
        self._warnings = ImportWarnings()
        self._changes: list[Change] = []
        self._greeting: Sequence[MessageEvent] = ()
        self._turn_events: Sequence[EventPayload] = ()
        self.records = state.records
        """The records after the import."""
        self.blobs: dict[str, bytes] = {}
        self.image_digest: str | None = None
        self._add_macros()
        self._add_lore()
        for table in imported.tables:
            self._add_table(table)
        if imported.card:
            self._add_card(imported.card)

    @property
    def campaign_name(self) -> str:
        return str(self.records[SETTING].get("campaign_name", ""))

    def set_default_campaign_name(self) -> None:
        if not self.campaign_name:
            self._apply_changes([Change(SETTING, "campaign_name", self._imported.name[:MAX_NAME_LENGTH].strip())])

    def add_chat(self, existing_messages: Iterable[MessageEvent], token_budget: int) -> None:
        """Add the messages that are not in `existing_messages`. `token_budget` limits the model's history."""
        all_messages = [
            MessageEvent(
                "user" if message.is_player else "assistant", self._expand_macros(message.text), message.speaker
            )
            for message in self._imported.messages
        ]
        chat = drop_existing_prefix(all_messages, existing_messages)
        self._warn_duplicates(len(all_messages) - len(chat))
        if chat and chat[0].role == "assistant" and not has_started(self._state):
            self._greeting, chat = chat[:1], chat[1:]
        self._turn_events = build_chat_events(chat, self._state.turn + 1, token_budget)
        if any(isinstance(event, CompactionEvent) for event in self._turn_events):
            self._warnings.add_warning("chat_beyond_window")

    def build_events(self, notice: str) -> list[EventPayload]:
        """Return no events if the session already contains everything."""
        if not (self._changes or self._greeting or self._turn_events):
            return []
        value = {"name": self._imported.name, "added": asdict(self.added)}
        import_event = UserOperationEvent("import", value, tuple(self._changes), notice)
        return [import_event, *self._greeting, *self._turn_events]

    @property
    def added(self) -> ImportAdditions:
        def list_new_keys(collection: str) -> list[str]:
            return [key for key in self.records[collection] if key not in self._state.records[collection]]

        return ImportAdditions(
            lore=len(list_new_keys(book.LORE)),
            characters=len(list_new_keys(CHARACTERS)),
            tables=len(list_new_keys(tables.TABLES)),
            messages=sum(isinstance(event, MessageEvent) for event in (*self._greeting, *self._turn_events)),
            files=tuple(list_new_keys(FILES)),
        )

    @property
    def contents(self) -> ImportContents:
        card, warnings = self._imported.card, self._imported.notes + self._warnings.build_report()
        kind = self._options.resolve_kind(card) if card else None
        return replace(ImportContents.from_file(self._imported), kind=kind, notes=warnings)

    def _add_macros(self) -> None:
        self._apply_changes(build_changes(MACROS, self._options.get_nonblank_macros()))
        if len(self.records[MACROS]) > max(MAX_MACROS, len(self._state.records[MACROS])):
            raise TooLarge("too_many_macros", f"The limit is {MAX_MACROS} macros. Fill in fewer.")

    def _add_lore(self) -> None:
        if entries := self._imported.lore.entries:
            merged = book.WorldBook.from_records(self.records[book.LORE]).merge_entries(entries)
            self._apply_changes(build_changes(book.LORE, merged.changes))
            self._warn_duplicates(merged.skipped)

    def _add_table(self, table: tables.RandomTable) -> None:
        for number in count(1):
            suffix = f" ({number})" if number > 1 else ""
            name = table.name[: tables.MAX_NAME_LENGTH - len(suffix)] + suffix
            change = build_table_change(table.model_copy(update={"name": name}))
            existing_record = self.records[tables.TABLES].get(change.key)
            if existing_record is None:
                break
            if existing_record | {"name": name} == change.value:
                self._warn_duplicates(1)
                return
        if suffix:
            self._warnings.add_warning("table_renamed", name)
        self._apply_changes([change])

    def _add_card(self, card: Card) -> None:
        kind, greeting = self._options.resolve_kind(card), self._options.resolve_greeting(card)
        files = build_card_files(self.records[FILES], card, self._imported.lore, self._warnings)
        self.blobs, self.image_digest = files.blobs, files.image_digest
        self._apply_changes([*files.changes, *build_setting_changes(self.records, card, kind)])
        if kind is CardKind.CHARACTER:
            is_mid_game = self._state.turn > 0
            self._apply_changes(
                build_character_changes(
                    self.records,
                    card,
                    greeting,
                    self._warnings,
                    is_duplicate=files.is_duplicate,
                    is_mid_game=is_mid_game,
                )
            )
        if files.is_duplicate:
            self._warnings.add_warning("already_there", card.name)
        if greeting and not has_started(self._state):
            self._greeting = [MessageEvent("assistant", self._expand_macros(greeting))]
        elif greeting:
            self._warnings.add_warning("greeting_not_posted")

    def _expand_macros(self, text: str) -> str:
        return expand_macros(text, self.records[MACROS])

    def _warn_duplicates(self, duplicate_count: int) -> None:
        if duplicate_count:
            self._warnings.add_warning("already_there", count=duplicate_count)

    def _apply_changes(self, changes: Sequence[Change]) -> None:
        changes = self.records.minimize_changes(changes)
        self._changes += changes
        self.records = self.records.apply_changes(changes)
