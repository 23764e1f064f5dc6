"""Selects the sheets that a viewer may read, and builds their views. These functions block."""

from collections.abc import Iterator
from dataclasses import replace

from rpd.errors import NotFound
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.values import describe_sheet
from rpd.features.rules.web.sheet_model import Field, SheetView
from rpd.game.names import normalize_name
from rpd.web.i18n import Translator
lazy from rpd.features.rules.declarative.ruleset import DeclarativeRuleset
lazy from rpd.features.rules.web.sheet_5e import Dnd5eSheetBuilder
lazy from rpd.features.rules.web.sheet_toml import TomlSheetBuilder

INTERACTIVE_GROUPS = ("actions", "reactions")
"""The groups that the text form omits."""


def select_creatures(state: GameState, name: str, own_name: str, *, sees_foes: bool) -> list[Creature]:
    """Return the creature `name`. Without `name`, return the character `own_name`, or else every player character."""
    visible = {key: creature for key, creature in state.creatures.items() if sees_foes or creature.side == PARTY}
    characters = [creature for creature in visible.values() if creature.is_player]
    if not characters:
        raise NotFound("no_sheet", "No character in this campaign has a sheet yet.")
    if name:
        creatures_by_name = {creature.name: creature for creature in visible.values()}
        return [creatures_by_name[match_name(name, creatures_by_name, "character")]]
    return [creature for creature in characters if is_named(creature, own_name)] or characters


def is_named(creature: Creature, name: str) -> bool:
    return normalize_name(creature.name) == normalize_name(name)


def build_sheet_view(state: GameState, creature: Creature, t: Translator) -> SheetView:
    sheet = describe_sheet(state, creature.name)
    if isinstance(state.ruleset, DeclarativeRuleset):
        view = TomlSheetBuilder(sheet, t, state.ruleset.definition).build_view()
    else:
        view = Dnd5eSheetBuilder(sheet, t, creature).build_view()
    return replace(view, groups=[group for group in view.groups if group.fields])


def iter_text_lines(view: SheetView) -> Iterator[str]:
    yield " · ".join(filter(None, [view.name, view.summary]))
    for group in view.groups:
        if group.key not in INTERACTIVE_GROUPS and (texts := [*filter(None, map(_format_field, group.fields))]):
            yield f"{group.label}: {'; '.join(texts)}"


def _format_field(field: Field) -> str:
    """A field that is only a button, such as a rest, has no text."""
    if not (field.value or field.detail or field.rule_name):
        return ""
    notes = ", ".join(filter(None, [field.detail, field.tag.lower()]))
    return " ".join(filter(None, [field.label, field.value, notes and f"({notes})"]))
