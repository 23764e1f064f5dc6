"""`update_sheet`: merges changes into the exported character, and rebuilds it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments, UpdateArguments
from rpd.features.rules.dnd5e.characters.builder import apply_arguments, export_character
from rpd.features.rules.dnd5e.characters.custom_items import validate_custom_item
from rpd.features.rules.dnd5e.characters.inventory import (
    MAX_ATTUNED_ITEMS,
    apply_equipment,
    get_armor_slot,
    parse_equipment,
    subtract_item,
)
from rpd.features.rules.dnd5e.characters.item_schema import StrictModel
from rpd.features.rules.dnd5e.characters.items import get_item
from rpd.features.rules.dnd5e.characters.levels import EXPERIENCE_THRESHOLDS, compute_earned_level, parse_class
from rpd.features.rules.dnd5e.characters.scores import parse_scores
from rpd.features.rules.dnd5e.characters.selections import Policy
from rpd.features.rules.dnd5e.damage import heal_creature
from rpd.features.rules.dnd5e.economy import compute_resource_maximum
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.sheet import EXPERIENCE, CharacterSheet, is_monster_sheet, parse_character_sheet
from rpd.features.rules.dnd5e.statistics import get_statistics


class CurrentValues(StrictModel):
    """The keys of `overrides` that set a current value once."""

    hit_points: int | None = Field(default=None, ge=1)
    temporary_hit_points: int | None = Field(default=None, ge=0)
    resources: dict[str, Annotated[int, Field(ge=0)]] = Field(default={})


def update_sheet(state: GameState, creature: Creature, raw_arguments: Mapping[str, Any]) -> None:
    """A selection that the changes make illegal is dropped, and a new choice stays pending."""
    if is_monster_sheet(creature.sheet):
        names = [other.name for other in state.creatures.values() if not is_monster_sheet(other.sheet)]
        raise IllegalAction("not_a_character", f"{creature.name} has no character sheet.", names)
    changes = parse_arguments(UpdateArguments, raw_arguments)
    current = {key: value for key, value in changes.overrides.items() if key in CurrentValues.model_fields}
    current_values = parse_arguments(CurrentValues, current)
    sheet, previous_maximum = parse_character_sheet(creature.sheet), compute_max_hit_points(state, creature)
    arguments = _merge_changes(creature, sheet, changes)
    arguments = arguments.model_copy(
        update={"overrides": {key: value for key, value in changes.overrides.items() if key not in current}}
    )
    apply_arguments(
        creature,
        arguments,
        Policy(_list_validated_fields(sheet, changes, arguments), fills_all=changes.choose_defaults),
        sheet,
    )
    _adjust_hit_points(state, creature, previous_maximum)
    _apply_current_values(state, creature, current_values)
    if (level := parse_character_sheet(creature.sheet).level) != sheet.level:
        state.report_line(f"{creature.name} is now level {level}.")
        state.report_fact("level", target=creature.name, level=level)


def _adjust_hit_points(state: GameState, creature: Creature, previous_maximum: int) -> None:
    """Change the current hit points of a conscious creature by as much as its maximum changed."""
    if creature.is_active:
        creature.hit_points = max(1, creature.hit_points + compute_max_hit_points(state, creature) - previous_maximum)


def _list_validated_fields(sheet: CharacterSheet, changes: UpdateArguments, merged: SheetArguments) -> set[str]:
    fields = set(changes.model_fields_set) - {"classes"}
    has_new_class = not set(merged.classes or ()) <= {entry.index for entry in sheet.classes}
    implied = {"classes": has_new_class, "improvements": changes.improvement is not None, "spells": changes.add_spells}
    return fields | {field for field, is_changed in implied.items() if is_changed}


def _merge_changes(creature: Creature, sheet: CharacterSheet, changes: UpdateArguments) -> SheetArguments:
    exported = SheetArguments.model_validate(export_character(creature))
    update = {
        field: value
        for field in changes.model_fields_set & set(SheetArguments.model_fields)
        if (value := getattr(changes, field)) is not None
    }
    update |= {
        "classes": _merge_classes(creature, sheet, changes),
        "abilities": sheet.abilities | parse_scores(changes.abilities or {}),
        "choices": changes.choices,
        "custom_items": sheet.custom_items | changes.custom_items,
    }
    if sum(update["classes"].values()) < sheet.level:
        update.setdefault("experience", 0)
    if changes.improvement is not None:
        update["improvements"] = (*update.get("improvements", sheet.improvements), changes.improvement)
    if changes.spells is not None or changes.add_spells:
        spells = (*sheet.prepared_spells, *sheet.known_spells) if changes.spells is None else changes.spells
        update |= {"spells": (*spells, *changes.add_spells), "prepared_spells": changes.prepared_spells}
    for name, fields in changes.custom_items.items():
        validate_custom_item(name, fields)
    return exported.model_copy(update=update | _merge_equipment(creature, sheet, changes, update["custom_items"]))


def _merge_classes(creature: Creature, sheet: CharacterSheet, changes: UpdateArguments) -> dict[str, int]:
    """`level` changes the starting class. `level_up` needs the experience, unless levels come by milestone."""
    levels = {entry.index: entry.level for entry in sheet.classes}
    if changes.classes:
        levels = {parse_class(name): level for name, level in changes.classes.items()}
    elif changes.class_name and parse_class(changes.class_name) != sheet.classes[0].index:
        levels = {parse_class(changes.class_name): sheet.level}
    first_class = next(iter(levels))
    if changes.level is not None and not changes.classes:
        levels[first_class] += changes.level - sheet.level
    if changes.level_up:
        experience = creature.counters.get(EXPERIENCE, 0) if changes.experience is None else changes.experience
        if sheet.leveling == "xp" and compute_earned_level(experience) <= sheet.level < len(EXPERIENCE_THRESHOLDS):
            message = f"{creature.name} has {experience} XP, and level_up needs {EXPERIENCE_THRESHOLDS[sheet.level]}."
            raise IllegalAction("not_enough_experience", message, ["set level", "set leveling to milestone"])
        index = first_class if changes.level_up is True else parse_class(changes.level_up)
        levels[index] = levels.get(index, 0) + 1
    return levels


def _merge_equipment(
    creature: Creature, sheet: CharacterSheet, changes: UpdateArguments, custom_items: Mapping[str, Any]
) -> dict[str, Any]:
    """`equip` replaces the armour or shield in use, and attunes while fewer than three items are attuned."""
    inventory = parse_equipment(creature.inventory if changes.equipment is None else changes.equipment, custom_items)
    inventory += parse_equipment(changes.add_items, custom_items)
    for name, quantity in parse_equipment(changes.remove_items, custom_items).items():
        subtract_item(inventory, name, quantity)
    if changes.equipment is not None:
        sheet = apply_equipment(sheet.model_copy(update={"custom_items": custom_items}), inventory, None, None)
    added = [get_item(name, custom_items) for name in changes.equip]
    removed = {
        match_name(get_item(name, custom_items).name, sheet.equipped, "equipped_item") for name in changes.unequip
    }
    slots = {get_armor_slot(item) for item in added} - {None}
    kept = [get_item(name, custom_items) for name in sheet.equipped if name in inventory and name not in removed]
    equipped = [item.name for item in (*(item for item in kept if get_armor_slot(item) not in slots), *added)]
    attuned = [
        *(name for name in sheet.attuned if name in inventory),
        *(item.name for item in added if item.requires_attunement),
    ]
    return {
        "equipment": dict(inventory),
        "equipped": equipped if changes.equipped is None else changes.equipped,
        "attuned": list(dict.fromkeys(attuned))[:MAX_ATTUNED_ITEMS] if changes.attuned is None else changes.attuned,
    }


def _apply_current_values(state: GameState, creature: Creature, values: CurrentValues) -> None:
    if values.hit_points is not None:
        creature.hit_points = min(creature.hit_points, values.hit_points)
        if creature.hit_points < values.hit_points:
            heal_creature(state, creature, values.hit_points - creature.hit_points, can_revive=True)
    if values.temporary_hit_points is not None:
        creature.temporary_hit_points = values.temporary_hit_points
    for given_name, remaining in values.resources.items():
        name = match_name(given_name, get_statistics(creature).resources, "resource")
        creature.spent[name] = max(0, compute_resource_maximum(creature, name) - remaining)
