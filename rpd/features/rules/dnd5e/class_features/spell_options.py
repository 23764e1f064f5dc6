"""Features that are declared on a spell: Metamagic and Overchannel."""

import re
from collections.abc import Callable
from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.class_features.catalog import load_mechanics
from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.class_features.parameters import build_feature_key, is_declared, list_declared_names
from rpd.features.rules.dnd5e.class_features.slots import SORCERY_POINTS
from rpd.features.rules.dnd5e.economy import find_cost_error, pay_cost
from rpd.features.rules.dnd5e.effects import remove_condition
from rpd.features.rules.dnd5e.schema import Ability, Cost, EffectDefinition
from rpd.features.rules.dnd5e.spells.casting import build_spell_variables
from rpd.features.rules.dnd5e.spells.catalog import get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import Casting, find_casting_error
from rpd.features.rules.dnd5e.statistics import get_statistics

OVERCHANNEL = "Overchannel"
METAMAGIC_COSTS = frozendict(
    {
        "Careful Spell": 1,
        "Distant Spell": 1,
        "Empowered Spell": 1,
        "Extended Spell": 1,
        "Heightened Spell": 3,
        "Quickened Spell": 2,
        "Subtle Spell": 1,
        "Twinned Spell": 1,
    }
)
"""In sorcery points. Twinned Spell costs this much for each spell level."""
MAX_EXTENDED_ROUNDS = 14_400


def adjust_casting(state: GameState, actor: Creature, casting: Casting, action: Action) -> Casting:
    """Pay for the features that `action` or an earlier `use` declared, and for an invocation's daily use."""
    _pay_for_invocation(state, actor, casting)
    if not (action.feature or action.options or actor.effects):
        return casting
    for name in _list_declared_features(actor, action):
        casting = _apply_feature(state, actor, casting, name)
    for name in ADJUSTMENTS:
        if actor.find_effect(name):
            remove_condition(state, actor, name)
            try:
                casting = casting if name in casting.features else _apply_feature(state, actor, casting, name)
            except IllegalAction as error:  # An earlier `use` must not block every spell.
                state.report_line(f"{name} is not applied. {error}")
    return casting


def _apply_feature(state: GameState, actor: Creature, casting: Casting, name: str) -> Casting:
    """Raises `IllegalAction` before it changes anything."""
    adjusted = replace(casting, features=(*casting.features, name))
    if sum(other in METAMAGIC_COSTS and other != "Empowered Spell" for other in adjusted.features) > 1:
        raise IllegalAction("invalid_feature", "Only Empowered Spell combines with another Metamagic option.")
    ADJUSTMENTS[name](get_spell_ability(casting.spell.index), actor, casting)
    if name == "Quickened Spell":
        adjusted = replace(adjusted, cost=replace(casting.cost, action="bonus_action"))
        if error := find_cost_error(state, actor, adjusted.cost) or find_casting_error(state, actor, adjusted):
            raise IllegalAction(*error)
    if name in METAMAGIC_COSTS:
        points = METAMAGIC_COSTS[name] * (max(1, casting.level) if name == "Twinned Spell" else 1)
        pay_cost(state, actor, Cost("free", SORCERY_POINTS, points))
    state.report_line(f"{actor.name} applies {name}.")
    return adjusted


def _pay_for_invocation(state: GameState, actor: Creature, casting: Casting) -> None:
    statistics = get_statistics(actor)
    if casting.source.source == "warlock" and "WARLOCK_LEVEL" in statistics.variables:
        for name, mechanics in load_mechanics("warlock").items():
            is_limited = any(spell.needs_slot and spell.index == casting.spell.index for spell in mechanics.spells)
            if is_limited and name in statistics.resources:
                pay_cost(state, actor, Cost("free", name))


def _list_declared_features(actor: Creature, action: Action) -> tuple[str, ...]:
    names = {build_feature_key(name.removesuffix(" Spell")): name for name in (*METAMAGIC_COSTS, OVERCHANNEL)}
    declared = [name for name in names.values() if is_declared(action, name)]
    for text in list_declared_names(action):
        declared.append(names.get(build_feature_key(text.rpartition(":")[2]).removesuffix(" spell"), text))
    legal = [name for name in names.values() if has_feature(actor, name)]
    for name in declared:
        if name not in legal:
            raise IllegalAction("invalid_feature", f"{actor.name} cannot apply {name} to a spell.", legal)
    return tuple(dict.fromkeys(declared))


def adjust_spell_ability(actor: Creature, casting: Casting, ability: Ability) -> Ability:
    """Each declared feature also adds its lower-case name as a tag, which its modifiers and triggers test."""
    if casting.spell.index == "eldritch-blast" and has_feature(actor, "Eldritch Spear"):
        ability = replace(ability, range_feet=300)
    for name in casting.features:
        ability = ADJUSTMENTS[name](replace(ability, tags=(*ability.tags, name.lower())), actor, casting)
    return ability


def _require(condition: object, description: str) -> None:
    if not condition:
        raise IllegalAction("invalid_feature", f"The declared feature needs a spell with {description}.")


def _require_save(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    _require(ability.save, "a saving throw")
    return ability


def _require_one_action(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    _require(casting.spell.action_cost == "action" and not casting.casting_rounds, "a casting time of one action")
    return ability


def _require_damage(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    _require(ability.damage, "a damage roll")
    return ability


def _extend_range(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    _require(ability.range != "self", "a range other than self")
    range_feet = 30 if ability.range == "melee" else ability.range_feet and 2 * ability.range_feet
    return replace(ability, range="ranged", range_feet=range_feet)


def _extend_duration(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    def double_rounds(rounds: int | None) -> int | None:
        return max(rounds, min(2 * rounds, MAX_EXTENDED_ROUNDS)) if rounds and rounds >= 10 else rounds

    def extend_effect(effect: EffectDefinition | None) -> EffectDefinition | None:
        return effect and replace(effect, rounds=double_rounds(effect.rounds))

    extended = replace(
        ability,
        effect=extend_effect(ability.effect),
        self_effect=extend_effect(ability.self_effect),
        concentration_rounds=double_rounds(ability.concentration_rounds),
    )
    _require(extended != ability, "a duration from 1 minute to under 24 hours")
    return extended


def _remove_components(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    return replace(ability, tags=tuple(tag for tag in ability.tags if tag != "verbal"))


def _add_second_target(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    variables = {**get_statistics(actor).variables, **build_spell_variables(actor, casting)}
    limit = max(evaluate_formula(formula, variables) for formula in (ability.max_targets, ability.repeats))
    _require(limit == 1 and not ability.is_area and ability.range != "self", "exactly one target, other than self")
    return replace(ability, max_targets="2")


def maximize_formula(formula: str) -> str:
    return re.sub(r"(?<=[0-9A-Z])d(?=[0-9A-Z])", "*", formula)


def _maximize_damage(ability: Ability, actor: Creature, casting: Casting) -> Ability:
    _require(ability.damage and 1 <= casting.level <= 5, "damage and a level from 1 to 5")
    return replace(
        ability, damage=tuple(replace(part, formula=maximize_formula(part.formula)) for part in ability.damage)
    )


ADJUSTMENTS: dict[str, Callable[[Ability, Creature, Casting], Ability]] = {
    "Careful Spell": _require_save,
    "Distant Spell": _extend_range,
    "Empowered Spell": _require_damage,
    "Extended Spell": _extend_duration,
    "Heightened Spell": _require_save,
    "Quickened Spell": _require_one_action,
    "Subtle Spell": _remove_components,
    "Twinned Spell": _add_second_target,
    OVERCHANNEL: _maximize_damage,
}
