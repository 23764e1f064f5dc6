"""Derives a character's statistics from the choices on its sheet."""

from collections import Counter
from collections.abc import Iterator

from rpd.features.rules.dnd5e.characters.armor import (
    build_armor_grants,
    list_armor_class_terms,
    list_armor_tags,
    list_shield_terms,
)
from rpd.features.rules.dnd5e.characters.classes import compute_modifier, get_class, list_race_entries
from rpd.features.rules.dnd5e.characters.items import list_equipped_items
from rpd.features.rules.dnd5e.characters.overrides import apply_overrides
from rpd.features.rules.dnd5e.characters.proficiencies import (
    is_proficient,
    list_proficiencies,
    list_racial_skills,
    list_tool_skills,
)
from rpd.features.rules.dnd5e.characters.spellcasting import build_slot_grants, derive_spellcasting
from rpd.features.rules.dnd5e.characters.weapons import PROPERTY_TRIGGERS, UNARMED_STRIKE, build_weapon_attacks
from rpd.features.rules.dnd5e.class_features.grants import apply_features
from rpd.features.rules.dnd5e.schema import Ability, Grant, Modifier, Resource
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import Statistics


def derive_character_statistics(sheet: CharacterSheet) -> Statistics:
    race, items, scores = list_race_entries(sheet)[0], list_equipped_items(sheet), compute_scores(sheet)
    proficiency_bonus = sheet.overrides.get("proficiency_bonus", 2 + (sheet.level - 1) // 4)
    saves = get_class(sheet.classes[0].index)["saving_throws"]
    skills = (*sheet.skills, *list_racial_skills(sheet), *list_tool_skills(sheet))
    variables = {f"{entry.index.upper()}_LEVEL": entry.level for entry in sheet.classes}
    statistics = Statistics(
        scores=scores,
        max_hit_points=sum(value for _, value in list_hit_point_terms(sheet, compute_modifier(scores["con"]))),
        armor_class=sum(value for _, value in list_armor_class_terms(items, compute_modifier(scores["dex"]))),
        proficiency_bonus=proficiency_bonus,
        level=sheet.level,
        speed=race["speed"],
        size=race["size"].lower(),
        save_proficiencies={entry["index"]: proficiency_bonus for entry in saves},
        skill_proficiencies={skill: proficiency_bonus * (1 + (skill in sheet.expertise)) for skill in skills},
        tags=frozenset({"humanoid", sheet.race, *list_armor_tags(items)}),
        attacks=(*_build_attacks(sheet, scores), UNARMED_STRIKE),
        spellcasting=tuple(derive_spellcasting(sheet, scores, proficiency_bonus)),
        grants=(*build_slot_grants(sheet), _build_hit_dice_grant(sheet), *_build_equipment_grants(sheet, scores)),
        base_variables=variables | {"SHIELD": sum(value for _, value in list_shield_terms(items))},
    )
    return apply_overrides(apply_features(sheet, statistics), sheet.overrides)


def compute_natural_scores(sheet: CharacterSheet) -> dict[str, int]:
    """Return the scores with racial bonuses and improvements, and without items or features."""
    scores = Counter(sheet.abilities)
    for entry in list_race_entries(sheet):
        scores.update({bonus["ability_score"]["index"]: bonus["bonus"] for bonus in entry["ability_bonuses"]})
    for increase in (sheet.racial_abilities, *sheet.improvements):
        scores.update(increase)
    return dict(scores)


def compute_scores(sheet: CharacterSheet) -> dict[str, int]:
    scores = compute_natural_scores(sheet)
    for item in list_equipped_items(sheet):
        scores |= {ability: max(scores[ability], score) for ability, score in item.minimum_scores.items()}
    return {ability: sheet.overrides.get(f"abilities.{ability}", score) for ability, score in scores.items()}


def list_hit_point_terms(sheet: CharacterSheet, constitution_modifier: int) -> list[tuple[str, int]]:
    """The first level gives the die's maximum, and later ones its fixed value. Each level gives at least 1."""
    terms, constitution_total = [], 0
    for position, entry in enumerate(sheet.classes):
        sides = get_class(entry.index)["hit_die"]
        gains = [sides if position == level == 0 else sides // 2 + 1 for level in range(entry.level)]
        terms.append((f"{get_class(entry.index)['name']} {entry.level}", sum(gains)))
        constitution_total += sum(max(constitution_modifier, 1 - gain) for gain in gains)
    return [*terms, ("Constitution", constitution_total)]


def _build_hit_dice_grant(sheet: CharacterSheet) -> Grant:
    """The recharge is `never` because a long rest restores only half of the dice."""
    counts = Counter(get_class(entry.index)["hit_die"] for entry in sheet.classes for _ in range(entry.level))
    resources = (Resource(f"hit_dice_d{sides}", str(counts[sides]), "never") for sides in sorted(counts, reverse=True))
    return Grant("Hit Dice", resources=tuple(resources))


def _build_attacks(sheet: CharacterSheet, scores: dict[str, int]) -> Iterator[Ability]:
    items, proficiencies = list_equipped_items(sheet), list_proficiencies(sheet)
    shield_bonus = sum(value for _, value in list_shield_terms(items))
    for item in items:
        if item.weapon:
            yield from build_weapon_attacks(
                item, item.weapon, scores, is_proficient=is_proficient(item, proficiencies), shield_bonus=shield_bonus
            )


def _build_equipment_grants(sheet: CharacterSheet, scores: dict[str, int]) -> Iterator[Grant]:
    items = list_equipped_items(sheet)
    yield from build_armor_grants(items, scores["str"], sheet.race, list_proficiencies(sheet))
    yield from (Grant(item.name, item.modifiers) for item in items if item.modifiers)
    properties = {name for item in items if item.weapon for name in item.weapon.properties}
    yield from (
        Grant(trigger.name, triggers=(trigger,)) for name, trigger in PROPERTY_TRIGGERS.items() if name in properties
    )
    if list_race_entries(sheet)[0]["size"] == "Small":
        yield Grant("Heavy weapon", (Modifier("disadvantage", "attack", when=("heavy",)),))
