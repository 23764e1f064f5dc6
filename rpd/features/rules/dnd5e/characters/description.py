"""The value of `get_sheet`, for characters and monsters."""

from collections import Counter
from typing import Any

from rpd.features.rules.core.dice import Variables, evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters import breakdowns
from rpd.features.rules.dnd5e.characters.builder import export_character
from rpd.features.rules.dnd5e.characters.classes import get_class, list_race_entries
from rpd.features.rules.dnd5e.characters.items import COPPER_PER_COIN, format_money
from rpd.features.rules.dnd5e.characters.levels import EXPERIENCE_THRESHOLDS, compute_earned_level
from rpd.features.rules.dnd5e.characters.pending import count_pending_choices, list_feature_names
from rpd.features.rules.dnd5e.characters.proficiencies import list_proficiencies
from rpd.features.rules.dnd5e.conditions import list_conditions
from rpd.features.rules.dnd5e.damage import DEATH_SAVE_FAILURES, DEATH_SAVE_SUCCESSES
from rpd.features.rules.dnd5e.economy import compute_resource_maximum, count_remaining_resource
from rpd.features.rules.dnd5e.effects import get_exhaustion_level
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_speed
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.sheet import EXPERIENCE, is_monster_sheet, parse_character_sheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, SKILL_ABILITIES, get_statistics


def describe_sheet(state: GameState, creature: Creature) -> dict[str, Any]:
    """Each number that has an entry in `breakdowns` is the sum of that entry."""
    statistics = get_statistics(creature)
    terms = _build_breakdowns(state, creature)
    skills = {skill: sum(breakdown.values()) for skill, breakdown in terms["skills"].items()}
    return {
        "name": creature.name,
        "level": statistics.level,
        "status": creature.status,
        "hit_points": {
            "current": creature.hit_points,
            "max": sum(terms["hit_points"].values()),
            "temporary": creature.temporary_hit_points,
        },
        "armor_class": sum(terms["armor_class"].values()),
        "speed": compute_speed(state, creature),
        "initiative": sum(terms["initiative"].values()),
        "proficiency_bonus": statistics.proficiency_bonus,
        "passive_perception": 10 + skills["perception"],
        "abilities": dict(statistics.scores),
        "saves": {ability: sum(breakdown.values()) for ability, breakdown in terms["saves"].items()},
        "skills": skills,
        "conditions": list_conditions(creature),
        "exhaustion": get_exhaustion_level(creature),
        "effects": [{"name": effect.name, "rounds": effect.rounds} for effect in creature.effects],
        "attacks": [_describe_attack(state, creature, attack) for attack in statistics.attacks],
        "inventory": dict(creature.inventory),
        **_describe_spellcasting(creature),
        **_describe_resources(creature),
        **({} if is_monster_sheet(creature.sheet) else _describe_character(creature)),
        "breakdowns": terms,
    }


def _build_breakdowns(state: GameState, creature: Creature) -> dict[str, Any]:
    statistics = get_statistics(creature)
    sources = statistics.spellcasting
    return {
        "hit_points": breakdowns.explain_value(state, creature, "max_hit_points"),
        "armor_class": breakdowns.explain_value(state, creature, "armor_class"),
        "initiative": breakdowns.explain_check(state, creature, "initiative"),
        "saves": {ability: breakdowns.explain_save(state, creature, ability) for ability in ABILITY_NAMES},
        "skills": {skill: breakdowns.explain_check(state, creature, skill) for skill in SKILL_ABILITIES},
        "attacks": {attack.name: breakdowns.explain_attack(state, creature, attack) for attack in statistics.attacks},
        "spell_save_dc": breakdowns.explain_spell_save_dc(creature, sources[0]) if sources else {},
    }


def _describe_attack(state: GameState, creature: Creature, attack: Ability) -> dict[str, Any]:
    variables = get_statistics(creature).variables
    bonus = sum(
        value for _, value in breakdowns.list_modifier_terms(Event(state, creature, tags=attack.tags), "damage")
    )
    parts = [
        f"{_format_formula(part.formula, variables, 0 if position else bonus)} {part.type}"
        for position, part in enumerate(attack.damage)
    ]
    attack_bonus = sum(breakdowns.explain_attack(state, creature, attack).values())
    return {"name": attack.name, "attack_bonus": attack_bonus, "damage": " + ".join(parts), "range": attack.range}


def _format_formula(formula: str, variables: Variables, bonus: int) -> str:
    """Return `formula` as dice notation with no variables, such as `1d8+3`."""
    dice = Counter[int]()

    def count_die(sides: int) -> int:
        dice[sides] += 1
        return 0

    constant = evaluate_formula(formula, variables, count_die) + bonus
    notation = "+".join(f"{count}d{sides}" for sides, count in dice.items())
    return f"{notation}{constant:+}".removesuffix("+0") if notation else str(max(0, constant))


def _describe_spellcasting(creature: Creature) -> dict[str, Any]:
    sources = get_statistics(creature).spellcasting
    indexes = dict.fromkeys(index for source in sources for index in (*source.spells, *source.innate_resources))
    spells: dict[str, list[str]] = {}
    for entry in sorted((load_table("spells")[index] for index in indexes), key=lambda entry: entry["level"]):
        spells.setdefault(str(entry["level"]), []).append(entry["name"])
    return {
        "spell_save_dc": sources[0].save_dc if sources else None,
        "spell_attack_bonus": sources[0].attack_bonus if sources else None,
        "spells": spells,
    }


def _describe_resources(creature: Creature) -> dict[str, Any]:
    """Pact slots are added to the `spell_slots` of their level."""
    statistics = get_statistics(creature)
    groups: dict[str, dict[str, dict[str, int]]] = {"spell_slots": {}, "hit_dice": {}, "resources": {}}
    for name in statistics.resources:
        group, key = "resources", name
        if name == "pact_slot":
            group, key = "spell_slots", str(statistics.variables["PACT_LEVEL"])
        elif name.startswith(("spell_slot_", "hit_dice_")):
            group, key = "spell_slots" if name.startswith("spell") else "hit_dice", name.rpartition("_")[2]
        entry = groups[group].setdefault(key, {"current": 0, "max": 0})
        entry["current"] += count_remaining_resource(creature, name)
        entry["max"] += compute_resource_maximum(creature, name)
    return groups


def _describe_character(creature: Creature) -> dict[str, Any]:
    sheet, experience = parse_character_sheet(creature.sheet), creature.counters.get(EXPERIENCE, 0)
    subclasses, proficiencies = load_table("subclasses"), load_table("proficiencies")
    return {
        "race": list_race_entries(sheet)[-1]["name"],
        "classes": [
            {
                "name": get_class(entry.index)["name"],
                "level": entry.level,
                "subclass": entry.subclass and subclasses[entry.subclass]["name"],
            }
            for entry in sheet.classes
        ],
        "features": list(list_feature_names(creature.sheet)),
        "proficiencies": [
            proficiencies[index]["name"]
            for index in list_proficiencies(sheet)
            if not index.startswith(("saving", "skill"))
        ],
        "death_saves": {
            "successes": creature.counters.get(DEATH_SAVE_SUCCESSES, 0),
            "failures": creature.counters.get(DEATH_SAVE_FAILURES, 0),
        },
        "equipped": list(sheet.equipped),
        "attuned": list(sheet.attuned),
        "gold": creature.money / COPPER_PER_COIN["gp"],
        "money": format_money(creature.money),
        "experience": experience,
        "next_level_experience": next(iter(EXPERIENCE_THRESHOLDS[sheet.level :]), None),
        "can_level_up": compute_earned_level(experience) > sheet.level,
        "pending": dict(count_pending_choices(creature.sheet)),
        "export": export_character(creature),
    }
