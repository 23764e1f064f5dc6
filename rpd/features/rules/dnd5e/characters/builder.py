"""Builds a character from `create_sheet` arguments, and exports one to them."""

import re
from collections.abc import Mapping
from typing import Any

from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.classes import count_improvements
from rpd.features.rules.dnd5e.characters.custom_items import validate_custom_item
from rpd.features.rules.dnd5e.characters.inventory import apply_equipment, parse_equipment
from rpd.features.rules.dnd5e.characters.items import COPPER_PER_COIN
from rpd.features.rules.dnd5e.characters.kits import STARTING_GOLD, build_default_kit
from rpd.features.rules.dnd5e.characters.levels import EXPERIENCE_THRESHOLDS, parse_classes, validate_multiclassing
from rpd.features.rules.dnd5e.characters.options import list_racial_ability_pools
from rpd.features.rules.dnd5e.characters.overrides import parse_overrides
from rpd.features.rules.dnd5e.characters.scores import (
    apply_improvements,
    complete_scores,
    fill_improvements,
    list_priorities,
    parse_ability,
    parse_scores,
    roll_score,
)
from rpd.features.rules.dnd5e.characters.selections import Policy, apply_choices, apply_skills
from rpd.features.rules.dnd5e.characters.spell_selection import apply_spells
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.sheet import EXPERIENCE, CharacterSheet, parse_character_sheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import derive_statistics

CREATION_POLICY = Policy(frozenset(SheetArguments.model_fields), fills_omitted=True)


def create_character(state: GameState, name: str, raw_arguments: Mapping[str, Any]) -> Creature:
    arguments = parse_arguments(SheetArguments, raw_arguments)
    creature = Creature(name, frozendict(), PARTY, is_player=True)
    if arguments.ability_method == "rolled" and arguments.abilities is None:
        arguments = arguments.model_copy(update={"abilities": _roll_abilities(state, creature, arguments)})
    apply_arguments(creature, arguments, CREATION_POLICY)
    creature.hit_points = compute_max_hit_points(state, creature)
    return creature


def _roll_abilities(state: GameState, creature: Creature, arguments: SheetArguments) -> dict[str, int]:
    priorities, scores = list_priorities(*(entry.index for entry in parse_classes(arguments))), []
    for _ in priorities:
        scores.append(roll_score(state.dice))
        state.report_roll(creature, "ability score", scores[-1])
    return dict(zip(priorities, sorted(scores, reverse=True), strict=True))


def apply_arguments(
    creature: Creature, arguments: SheetArguments, policy: Policy, previous: CharacterSheet | None = None
) -> None:
    """Replace the sheet, inventory, money and experience of `creature`, once all of `arguments` is valid.

    The `choices` and `overrides` of `arguments` update those of `previous`.
    """
    sheet = _apply_scores(_build_base_sheet(arguments), arguments, policy)
    if "classes" in policy.validated:
        validate_multiclassing(sheet)
    if arguments.equipment is None:
        inventory = build_default_kit(sheet)
    else:
        inventory = parse_equipment(arguments.equipment, sheet.custom_items)
    sheet = apply_equipment(sheet, inventory, arguments.equipped, arguments.attuned)
    if previous:
        sheet = sheet.model_copy(update={"choices": previous.choices, "overrides": previous.overrides})
    sheet = apply_choices(sheet, arguments.choices, policy)
    overrides = parse_overrides(arguments.overrides, derive_statistics(sheet.to_sheet()), sheet.overrides)
    sheet = apply_skills(sheet.model_copy(update={"overrides": overrides}), arguments, policy)
    creature.sheet = apply_spells(sheet, arguments, policy).to_sheet()
    creature.inventory = dict(inventory)
    creature.money = round((STARTING_GOLD if arguments.gold is None else arguments.gold) * COPPER_PER_COIN["gp"])
    creature.counters[EXPERIENCE] = max(arguments.experience or 0, EXPERIENCE_THRESHOLDS[sheet.level - 1])


def _build_base_sheet(arguments: SheetArguments) -> CharacterSheet:
    for name, fields in arguments.custom_items.items():
        validate_custom_item(name, fields)
    classes = parse_classes(arguments)
    race, subrace = _parse_race(arguments.race or arguments.subrace or "human")
    if arguments.subrace and (subrace is None or arguments.subrace.casefold() not in subrace):
        match_name(arguments.subrace, [subrace] if subrace else [], "subrace")
    priorities = list_priorities(*(entry.index for entry in classes))
    return CharacterSheet(
        race=race,
        subrace=subrace,
        classes=classes,
        abilities=complete_scores(parse_scores(arguments.abilities or {}), arguments.ability_method, priorities),
        leveling=arguments.leveling,
        custom_items=arguments.custom_items,
        homebrew=arguments.homebrew,
    )


def _parse_race(name: str) -> tuple[str, str | None]:
    """`name` is a race or a subrace. A race takes its only SRD subrace."""
    races: dict[str, tuple[str, str | None]] = {
        entry["name"]: (index, None) for index, entry in load_table("races").items()
    }
    for index, entry in load_table("subraces").items():
        races[entry["name"]] = races[entry["race"]["name"]] = (entry["race"]["index"], index)
    if swapped := re.fullmatch(r"(\w+)(?:, | \()(\w+)\)?", name):
        name = f"{swapped[2]} {swapped[1]}"
    return races[match_name(name, races, "race")]


def _apply_scores(sheet: CharacterSheet, arguments: SheetArguments, policy: Policy) -> CharacterSheet:
    given = None if arguments.racial_abilities is None else map(parse_ability, arguments.racial_abilities)
    racial_abilities = policy.select_options(sheet, "racial_abilities", given, list_racial_ability_pools(sheet))
    sheet = sheet.model_copy(update={"racial_abilities": racial_abilities})
    improvements = arguments.improvements or ()
    if "improvements" not in policy.validated:
        improvements = improvements[: count_improvements(sheet)]
    sheet = apply_improvements(sheet, improvements)
    return fill_improvements(sheet) if policy.fills_all else sheet


def export_character(creature: Creature) -> dict[str, Any]:
    """Return the `create_sheet` arguments that rebuild the sheet, inventory, money and experience of `creature`."""
    sheet = parse_character_sheet(creature.sheet)
    fields = sheet.model_dump(mode="json", exclude={"subrace", "known_spells"})
    return fields | {
        "classes": {entry.index: entry.level for entry in sheet.classes},
        "spells": list(sheet.known_spells),
        "equipment": dict(creature.inventory),
        "gold": creature.money / COPPER_PER_COIN["gp"],
        "experience": creature.counters.get(EXPERIENCE, 0),
    }
