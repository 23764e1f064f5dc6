"""`rp:standing`: build the campaign section of the system prompt. It contains no clock or counter values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rpd.game.characters import CHARACTERS, Roster
from rpd.game.images import IMAGE_ID_LENGTH, PORTRAITS, map_card_images
from rpd.game.lore.book import LORE, WorldBook
from rpd.game.lore.entry import LoreEntry
from rpd.game.lore.selection import select_system_entries
from rpd.game.macros import MACROS, expand_macros, list_clock_macros
from rpd.game.setting import PINS, SETTING, SETTING_HEADINGS
from rpd.game.tables import TABLES
from rpd.inject.context import SessionMemo, format_bounded_list, get_roster, get_world_book, limit_traces
from rpd.loop.events import InjectionTrace, Section
from rpd.loop.history import escape_context_tags
from rpd.loop.hooks import Step, SystemHook
from rpd.loop.model import AssistantMessage
from rpd.loop.reasons import CodedReason, Reason, split_reason
from rpd.portraits import select_portraits
from rpd.store import assets
from rpd.text import estimate_tokens
from rpd.workspace.file_records import FILES

SECTION_NAME = "rp:standing"
NO_WORLD = "There is no world yet, unless one has been agreed on or saved in the conversation below."

# Fractions of the tokens that remain after the world and the notes.
CONSTANTS_FRACTION = 0.25
CHARACTER_LIST_FRACTION = 0.03
LIST_FRACTION = 0.015
MAX_LIST_BASE_TOKENS = 40_000


@dataclass(frozen=True)
class SystemSectionInfo:
    """What the turn hooks need to know about the system section of the current request."""

    lore_ids: frozenset[str]
    clock_macros: Sequence[str]
    token_count: int

    def compute_budget(self, step: Step, fraction: float) -> int:
        return int(max(step.available_tokens - self.token_count, 0) * fraction)


class _SystemSectionBuilder:
    def __init__(self, macros: Mapping[str, str]) -> None:
        self.macros = macros
        self.parts: list[str] = []
        self.included: list[InjectionTrace] = []
        self.omitted: list[InjectionTrace] = []

    def add_text(self, heading: str, text: str, reason: Reason) -> None:
        if text:
            self.parts.append(_format_subsection(heading, text, self.macros))
            self.included.append(InjectionTrace(heading, *split_reason(reason)))

    def add_list(self, heading: str, names: Sequence[str], max_tokens: int, tool: str) -> None:
        text, listed_count = format_bounded_list(
            (expand_macros(name, self.macros) for name in names), len(names), max_tokens
        )
        if listed_count < len(names):
            text += f" (see {tool})"
            reason = CodedReason("index_cut", {"shown": listed_count, "total": len(names), "tokens": max_tokens})
            self.omitted.append(InjectionTrace(heading, *split_reason(reason)))
        self.add_text(heading, text, "an index by name")

    def add_constants(self, book: WorldBook, budget: int) -> list[str]:
        """Add the constant entries that fit `budget` tokens, and return the titles of those omitted."""
        selection = select_system_entries(book, budget)
        omitted, remaining_tokens = [activated.entry for activated in selection.omitted], budget
        for activated in selection.included:
            entry = activated.entry
            tokens = estimate_tokens(expand_macros(entry.text, self.macros))
            if tokens > remaining_tokens:  # Macro expansion made it longer.
                omitted.append(entry)
                continue
            remaining_tokens -= tokens
            self.parts.append(_format_constant(entry, self.macros))
            self.included.append(InjectionTrace(entry.title, "constant"))
        reason = CodedReason("constant_cut", {"tokens": budget})
        traces = (InjectionTrace(entry.title, *split_reason(reason)) for entry in omitted)
        self.omitted += limit_traces(traces, len(omitted), reason)
        return [entry.title for entry in omitted]


async def _build_section(step: Step) -> Section:
    records, book, roster = step.thread.records, await get_world_book(step), get_roster(step)
    builder = _SystemSectionBuilder(records[MACROS])
    if not _has_world(step, book, roster):
        builder.add_text("World", NO_WORLD, "no world, notes, lore, character or greeting is set")
    for field, heading in SETTING_HEADINGS.items():
        builder.add_text(heading, records[SETTING].get(field, ""), CodedReason("setting", {"field": field}))
    builder.add_text("Pinned facts", "\n".join(f"- {fact}" for fact in records[PINS].values()), "pinned")
    available_tokens = max(step.available_tokens - sum(map(estimate_tokens, builder.parts)), 0)
    character_budget, list_budget = (
        int(min(available_tokens, MAX_LIST_BASE_TOKENS) * fraction)
        for fraction in (CHARACTER_LIST_FRACTION, LIST_FRACTION)
    )
    omitted_titles = builder.add_constants(book, int(available_tokens * CONSTANTS_FRACTION))
    builder.add_list("Lore to look up when it matters", omitted_titles, list_budget, "rp_lore")
    # The lists change most often, so they come last, where a change invalidates the least cached prefix.
    characters = sorted(roster.by_id.values(), key=lambda character: (not character.player, not character.always))
    builder.add_list("Characters", [character.label for character in characters], character_budget, "rp_character")
    builder.add_list("Random tables", [table["name"] for table in records[TABLES].values()], list_budget, "rp_table")
    ids_with_portrait = await _list_characters_with_portraits(step, roster)
    names_with_portrait = [character.name for character in characters if character.id in ids_with_portrait]
    builder.add_list("Characters with a portrait", names_with_portrait, list_budget, "rp_assets")
    builder.add_list("Files", sorted(records[FILES]), list_budget, "search")
    return Section(SECTION_NAME, "\n\n".join(builder.parts), tuple(builder.included), tuple(builder.omitted))


async def get_system_section_info(step: Step) -> SystemSectionInfo:
    """Inspect the section as sent, because the DM's own edits update it only at the next compaction."""
    sections = step.request_prefix.sections if step.request_prefix else ()
    section = next((section for section in sections if section.name == SECTION_NAME), None)
    return _inspect_section(step, section, await get_world_book(step), step.thread.records[MACROS])


@SessionMemo
def _inspect_section(section: Section | None, book: WorldBook, macros: Mapping[str, str]) -> SystemSectionInfo:
    if section is None:
        return SystemSectionInfo(frozenset(), (), 0)
    titles = {trace.title for trace in section.holds}
    constants = ((id, book.sections[id].entry) for id in book.index.constant_ids)
    included_ids = (
        id for id, entry in constants if entry.title in titles and _format_constant(entry, macros) in section.text
    )
    return SystemSectionInfo(frozenset(included_ids), list_clock_macros(section.text), estimate_tokens(section.text))


async def _list_characters_with_portraits(step: Step, roster: Roster) -> set[str]:
    records = step.thread.records
    card_asset_ids = {id: blob[:IMAGE_ID_LENGTH] for id, blob in map_card_images(records[FILES], roster).items()}
    asset_ids = [*card_asset_ids.values()]
    listed_flags = (
        await step.log.database.run_read(assets.get_listed_flags, step.log.id, asset_ids) if asset_ids else {}
    )
    # A card's portrait is added to the asset library only on first use.
    ids_with_card_portrait = (id for id, asset_id in card_asset_ids.items() if listed_flags.get(asset_id, True))
    return {*ids_with_card_portrait, *await select_portraits(step.log, records)}


def _has_world(step: Step, book: WorldBook, roster: Roster) -> bool:
    records, history = step.thread.records, step.thread.history
    has_setting = any(records[SETTING].get(field) for field in ("world", "dm_prompt", "prompt_prefix"))
    has_narration = any(isinstance(entry.message, AssistantMessage) for entry in history.iter_transcript_reversed())
    return bool(has_setting or has_narration or roster.by_id or history.past or book.index.sections)


def _format_constant(entry: LoreEntry, macros: Mapping[str, str]) -> str:
    return _format_subsection(f"Lore: {entry.title}", entry.text, macros)


def _format_subsection(heading: str, text: str, macros: Mapping[str, str]) -> str:
    return escape_context_tags(expand_macros(f"## {heading}\n{text}", macros))


SYSTEM_SECTION_HOOK = SystemHook(
    SECTION_NAME, _build_section, frozenset({SETTING, PINS, MACROS, CHARACTERS, LORE, TABLES, FILES, PORTRAITS})
)
