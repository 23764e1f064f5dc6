"""Adds class features and racial traits to a character's statistics."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.class_features.catalog import Feature, get_scaled_value
from rpd.features.rules.dnd5e.class_features.choices import get_source_level, resolve_features
from rpd.features.rules.dnd5e.class_features.granted_spells import add_granted_spells
from rpd.features.rules.dnd5e.class_features.transforms import TRANSFORMS, FeatureContext
from rpd.features.rules.dnd5e.combat.standard_actions import STANDARD_ACTIONS
from rpd.features.rules.dnd5e.schema import Ability, Grant, Trigger
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import Statistics, get_statistics

AFTER_HIT_GRANT = Grant(
    "After-hit features",
    triggers=(
        Trigger("hit", "Divine Smite", handler="declared_smite"),
        Trigger("attack_resolved", "After-hit features", handler="after_hit_record"),
        Trigger("turn_end", "After-hit features", handler="after_hit_clear"),
    ),
)


def apply_features(sheet: CharacterSheet, statistics: Statistics) -> Statistics:
    """Every feature and selection adds a grant with its name, even if it has no mechanics."""
    resolved = resolve_features(sheet)
    variables = {**statistics.base_variables, "CHA_MINIMUM_ONE": max(1, statistics.variables["CHA"])}
    grants: dict[Grant, None] = {}
    for feature in resolved.features:
        level = get_source_level(sheet, feature.source)
        grants[_build_grant(feature, level)] = None
        for name, values in feature.mechanics.scaling.items():
            variables[name] = max(variables.get(name, 0), get_scaled_value(values, level))
    selections = [Grant(f"{name}: {option}") for name, choice in resolved.choices.items() for option in choice.selected]
    statistics = replace(statistics, base_variables=variables).add_grants([*grants, *selections])
    for feature in resolved.features:
        context = FeatureContext(sheet, feature, resolved.choices)
        statistics = add_granted_spells(context, _add_proficiencies(feature, statistics))
        if feature.mechanics.transform:
            statistics = TRANSFORMS[feature.mechanics.transform](context, statistics)
    if any("after_hit" in ability.tags for ability in statistics.abilities.values()):
        statistics = statistics.add_grants([AFTER_HIT_GRANT])
    return statistics


def _build_grant(feature: Feature, level: int) -> Grant:
    mechanics = feature.mechanics
    abilities = (*mechanics.abilities, *_build_standard_abilities(feature))
    grant = Grant(feature.name, mechanics.modifiers, mechanics.triggers, abilities, mechanics.resources)
    if level < mechanics.unlimited_level:
        return grant
    abilities = tuple(replace(ability, cost=replace(ability.cost, resource="")) for ability in grant.abilities)
    return replace(grant, abilities=abilities, resources=())


def _build_standard_abilities(feature: Feature) -> Iterator[Ability]:
    action_types = feature.mechanics.standard_actions
    for action_type in action_types:
        name = f"{feature.name}: {action_type.title()}" if len(action_types) > 1 else feature.name
        yield replace(STANDARD_ACTIONS[action_type], name=name, cost=feature.mechanics.standard_action_cost)


def _add_proficiencies(feature: Feature, statistics: Statistics) -> Statistics:
    saves, skills, bonus = feature.mechanics.saves, feature.mechanics.skills, statistics.proficiency_bonus
    if not saves and not skills:
        return statistics
    return replace(
        statistics,
        save_proficiencies={**dict.fromkeys(saves, bonus), **statistics.save_proficiencies},
        skill_proficiencies={**dict.fromkeys(skills, bonus), **statistics.skill_proficiencies},
    )


@lru_cache(maxsize=1024)
def index_grant_names(statistics: Statistics) -> frozenset[str]:
    return frozenset(grant.name for grant in statistics.grants)


def has_feature(creature: Creature, name: str) -> bool:
    """`name` is a feature, an option, or a selection such as `Favored Enemy: Beast`."""
    return name in index_grant_names(get_statistics(creature))
