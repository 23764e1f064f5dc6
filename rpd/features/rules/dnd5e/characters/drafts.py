"""Pure previews for a character builder and for a level-up."""

import random
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from typing import Any

from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.builder import apply_arguments, export_character
from rpd.features.rules.dnd5e.characters.description import describe_sheet
from rpd.features.rules.dnd5e.characters.kits import list_kit_groups
from rpd.features.rules.dnd5e.characters.levels import list_level_up_classes
from rpd.features.rules.dnd5e.characters.options import ACOLYTE
from rpd.features.rules.dnd5e.characters.pending import list_choices
from rpd.features.rules.dnd5e.characters.scores import POINT_BUDGET, POINT_COSTS, SCORE_RANGES, STANDARD_ARRAY
from rpd.features.rules.dnd5e.characters.selections import CUSTOM_BACKGROUND, Policy
from rpd.features.rules.dnd5e.characters.updates import update_sheet
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.sheet import CharacterSheet, parse_character_sheet
from rpd.features.rules.dnd5e.srd import load_table
lazy from rpd.features.rules.dnd5e.ruleset import load_ruleset

STEP_ARGUMENTS = frozendict(
    race=("race", "subrace"), **{"class": ("class_name", "classes")}, scores=("abilities",), equipment=("equipment",)
)
"""The steps that stay pending until the draft has one of these arguments."""
STEPS = ("race", "class", "scores", "skills", "equipment", "spells", "features")


def preview_draft(draft: Mapping[str, Any]) -> dict[str, Any]:
    """Describe `draft`, which holds any subset of the `create_sheet` arguments.

    The result has `steps` (each with `is_pending`, `choices` and its options), the derived `sheet`, and `completed`:
    arguments with nothing pending that keep every legal selection of `draft`. A skill, spell or option that is not
    legal, as after a change of class, is dropped. Other illegal input raises `IllegalAction`.
    """
    arguments, state = parse_arguments(SheetArguments, draft), _create_empty_state()
    creature, completed = (Creature("Draft", frozendict(), PARTY, is_player=True) for _ in range(2))
    apply_arguments(creature, arguments, Policy({"classes"}))
    apply_arguments(completed, arguments, Policy({"classes"}, fills_all=True))
    creature.hit_points = compute_max_hit_points(state, creature)
    sheet = parse_character_sheet(creature.sheet)
    choices, options = list(list_choices(sheet)), _describe_step_options(sheet)
    steps = {}
    for step in STEPS:
        is_omitted = step in STEP_ARGUMENTS and arguments.model_fields_set.isdisjoint(STEP_ARGUMENTS[step])
        steps[step] = {
            "is_pending": is_omitted or any(choice.pending for choice in choices if choice.step == step),
            "choices": [asdict(choice) for choice in choices if choice.step == step],
            **options.get(step, {}),
        }
    return {"steps": steps, "sheet": describe_sheet(state, creature), "completed": export_character(completed)}


def _describe_step_options(sheet: CharacterSheet) -> dict[str, dict[str, Any]]:
    subraces = {entry["race"]["index"]: entry["name"] for entry in load_table("subraces").values()}
    costs = [POINT_COSTS[score] for score in sheet.abilities.values() if score in POINT_COSTS]
    return {
        "race": {"options": [subraces.get(index, entry["name"]) for index, entry in load_table("races").items()]},
        "class": {
            "options": [entry["name"] for entry in load_table("classes").values()],
            "multiclass_options": list_level_up_classes(sheet),
        },
        "scores": {
            "methods": {method: list(limits) for method, limits in SCORE_RANGES.items()},
            "standard_array": list(STANDARD_ARRAY),
            "point_costs": {str(score): cost for score, cost in POINT_COSTS.items()},
            "remaining_points": POINT_BUDGET - sum(costs) if len(costs) == len(sheet.abilities) else None,
        },
        "skills": {"backgrounds": [ACOLYTE.title(), CUSTOM_BACKGROUND]},
        "equipment": {"groups": [list(map(asdict, group)) for group in list_kit_groups(sheet)]},
    }


def preview_level_up(creature: Creature, class_name: str | None = None) -> dict[str, Any]:
    """Return what one more level in `class_name` adds, whatever the experience. The default is the starting class."""
    state, advanced = _create_empty_state(), deepcopy(creature)
    update_sheet(state, advanced, {"leveling": "milestone"})
    update_sheet(state, advanced, {"level_up": class_name or True})
    before, after = describe_sheet(state, creature), describe_sheet(state, advanced)
    slots = [Counter({level: slot["max"] for level, slot in sheet["spell_slots"].items()}) for sheet in (before, after)]
    return {
        "level": after["level"],
        "class_options": list_level_up_classes(parse_character_sheet(creature.sheet)),
        "hit_points": after["hit_points"]["max"] - before["hit_points"]["max"],
        "features": [name for name in after["features"] if name not in before["features"]],
        "spell_slots": dict(slots[1] - slots[0]),
        "choices": [asdict(choice) for choice in list_choices(parse_character_sheet(advanced.sheet)) if choice.pending],
    }


def _create_empty_state() -> GameState:
    """A preview rolls no dice."""
    return GameState(load_ruleset(), Dice(random.Random(0).randrange))
