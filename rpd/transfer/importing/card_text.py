"""Maps a card's text to the world, the DM notes and a character. Existing text is only appended to."""

from collections.abc import Iterable

from rpd.errors import TooLarge
from rpd.formats.card_kind import CardKind
from rpd.formats.cards import Card
from rpd.formats.import_warnings import ImportWarnings
from rpd.game.characters import CHARACTERS, FIELD_LABELS, MAX_FIELD_LENGTH, MAX_NAME_LENGTH, Roster
from rpd.game.names import normalize_name
from rpd.game.setting import MAX_TEXT_LENGTH, SETTING, SETTING_HEADINGS
from rpd.loop.records import Change, Records
from rpd.tools.characters import build_character_changes as store_character


def build_setting_changes(records: Records, card: Card, kind: CardKind) -> list[Change]:
    persona = [card.description, card.personality]
    examples = card.examples and f"{FIELD_LABELS['mes_example']}:\n{card.examples}"
    world, dm_notes = {
        CardKind.CHARACTER: ([card.scenario], [card.instructions]),
        CardKind.STORYBOOK: ([*persona, card.scenario], [card.instructions, examples]),
        CardKind.DM: ([card.scenario], [*persona, card.instructions, examples]),
    }[kind]
    changes = []
    for field, texts in {"world": world, "dm_prompt": dm_notes}.items():
        text = _append_new_texts(records[SETTING].get(field, ""), texts, SETTING_HEADINGS[field], MAX_TEXT_LENGTH)
        changes.append(Change(SETTING, field, text or None))
    return changes


def build_character_changes(
    records: Records,
    card: Card,
    greeting: str | None,
    warnings: ImportWarnings,
    *,
    is_duplicate: bool,
    is_mid_game: bool,
) -> list[Change]:
    """`is_duplicate` means that the same card was imported before."""
    roster, name = Roster.from_records(records[CHARACTERS]), card.name[:MAX_NAME_LENGTH].strip()
    existing = roster.find_character(name)
    # Its text may since have been split into other fields, where duplicate detection would miss it.
    if existing and is_duplicate:
        return []
    old_record = records[CHARACTERS][existing.id] if existing else {}
    texts = {"description": card.description, "personality": card.personality, "mes_example": card.examples}
    edits: dict[str, object] = {
        field: _append_new_texts(old_record.get(field, ""), [text], FIELD_LABELS[field], MAX_FIELD_LENGTH)
        for field, text in texts.items()
    }
    edits["first_mes"] = old_record.get("first_mes") or greeting
    nickname = card.nickname[:MAX_NAME_LENGTH].strip()
    if normalize_name(nickname) and not roster.find_character(nickname):
        edits["aliases"] = [*old_record.get("aliases", ()), nickname]
    if not existing:
        # Characters imported at the start are always injected. One imported later is injected only when mentioned.
        edits["always"] = not is_mid_game or all(other.player for other in roster.by_id.values())
    character_id, record = roster.apply_edits(name, edits)
    if existing and record != old_record:
        warnings.add_warning("character_extended", existing.name)
    return store_character(records, character_id, record)


def _append_new_texts(old_text: str, texts: Iterable[str], label: str, max_chars: int) -> str:
    combined = old_text
    for text in texts:
        if text and f"\n{text}\n" not in f"\n{combined}\n":
            combined = f"{combined}\n\n{text}" if combined else text
    if len(combined) > max(max_chars, len(old_text)):
        message = f'"{label}" would pass {max_chars:,} characters. Move some of the card\'s text into its lore.'
        raise TooLarge("text_too_long", message)
    return combined
