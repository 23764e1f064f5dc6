"""Ranks the offensive options of a creature by their expected damage against one target."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from rpd.features.rules.core.dice import Variables, compute_average
from rpd.features.rules.core.records import Creature, Sheet
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse
from rpd.features.rules.dnd5e.combat.attacks import THROWN_SUFFIX
from rpd.features.rules.dnd5e.conditions import INCAPACITATING_CONDITIONS
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses
from rpd.features.rules.dnd5e.monsters.actions import VARIANT
from rpd.features.rules.dnd5e.monsters.stat_block import load_stat_block
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.sheet import is_monster_sheet
from rpd.features.rules.dnd5e.spells.casting import CANTRIP_TIER_LEVELS
from rpd.features.rules.dnd5e.spells.catalog import Spell, get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import index_spell_sources
from rpd.features.rules.dnd5e.statistics import Statistics, derive_statistics
from rpd.features.rules.dnd5e.targeting import is_in_range

INCAPACITATION_VALUE = 12
"""The damage that an incapacitating condition is worth. Any other condition is worth a third of it."""
_DEFENSE_FACTORS = {"immunity": 0, "resistance": 0.5, "vulnerability": 2}


@dataclass(frozen=True, slots=True)
class Option:
    ability: Ability
    """For a multiattack, the attack with the shortest range."""
    cost: Cost
    value: float
    """The expected damage to one target."""
    steps: tuple[Ability, ...] = ()
    spell: Spell | None = None


def rank_options(creature: Creature, target: Creature) -> list[Option]:
    """Return the options in descending order of value. Effects are ignored, so the result is cached by sheet."""
    return _rank_sheet_options(creature.form or creature.sheet, target.form or target.sheet)


@lru_cache(maxsize=2048)
def _rank_sheet_options(sheet: Sheet, target_sheet: Sheet) -> list[Option]:
    statistics, target = derive_statistics(sheet), derive_statistics(target_sheet)
    attack_count = 1 + max(
        (
            compute_average(modifier.value, statistics.variables) - (modifier.kind == "base")
            for modifier in statistics.index.modifiers.get("attack_count", ())
        ),
        default=0,
    )
    abilities = [attack for attack in statistics.attacks if VARIANT not in attack.tags]
    if is_monster_sheet(sheet):
        abilities += [action for action in load_stat_block(sheet).actions if action.affects == "enemy"]
    values = {ability: _estimate_value(ability, statistics.variables, target) for ability in abilities}
    options = [
        Option(attack, Cost(), sum(values[step] for step in steps), steps)
        for attack, steps in _list_routines(sheet, abilities)
    ]
    options += [
        Option(ability, ability.cost, value * (attack_count if ability.cost.action == "attack" else 1))
        for ability, value in values.items()
        if value or ability.attack
    ]
    options += _list_spell_options(statistics, target)
    return sorted(options, key=lambda option: -option.value)


def _list_routines(sheet: Sheet, abilities: list[Ability]) -> Iterator[tuple[Ability, tuple[Ability, ...]]]:
    """Yield each multiattack option with the melee forms of its attacks, and again with the ranged forms."""
    actions = [ability for ability in abilities if ability.cost.action != "legendary"]
    forms = [{ability.name.removesuffix(suffix): ability for ability in actions} for suffix in ("", THROWN_SUFFIX)]
    routines = load_stat_block(sheet).routines if is_monster_sheet(sheet) else ()
    for steps in dict.fromkeys(
        tuple(by_name[name] for name in routine if name in by_name) for routine in routines for by_name in forms
    ):
        if attacks := [step for step in steps if step.attack]:
            yield min(attacks, key=lambda attack: (attack.range != "melee", not attack.when)), steps


def _list_spell_options(statistics: Statistics, target: Statistics) -> Iterator[Option]:
    for index, (source, *_) in index_spell_sources(statistics).items():
        spell, ability = get_spell(index), get_spell_ability(index)
        if ability.affects != "enemy" or ability.range == "self" or spell.casting_rounds:
            continue
        variables = {
            **statistics.variables,
            "DC": source.save_dc,
            "SPELL_ATTACK": source.attack_bonus,
            "MOD": statistics.variables.get(source.ability.upper(), 0),
            "SLOT": spell.level,
            "UPCAST": 0,
            "TIER": sum(statistics.level >= minimum for minimum in CANTRIP_TIER_LEVELS),
        }
        if spell.action_cost != "reaction" and (value := _estimate_value(ability, variables, target)):
            yield Option(ability, Cost(spell.action_cost), value, spell=spell)


def _estimate_value(ability: Ability, variables: Variables, target: Statistics) -> float:
    damage = sum(
        compute_average(part.formula, variables)
        * _compute_defense_factor(target, "damage_taken", {part.type, *ability.tags})
        for part in ability.damage
    )
    value = damage + sum(_estimate_value(rider, variables, target) for rider in ability.riders)
    conditions = ability.effect.conditions if ability.effect and (ability.save or ability.range != "self") else ()
    for condition in conditions:
        weight = INCAPACITATION_VALUE / (1 if condition in INCAPACITATING_CONDITIONS else 3)
        value += weight * _compute_defense_factor(target, "condition", {condition})
    if save := ability.save:
        bonus = target.variables[save.ability.upper()] + target.save_proficiencies.get(save.ability, 0)
        failure_chance = min(1, max(0, (compute_average(save.dc, variables) - bonus - 1) / 20))
        value = value * failure_chance + (damage / 2 * (1 - failure_chance) if save.on_success == "half" else 0)
    if ability.attack is not None:
        value *= min(19, max(1, 21 + compute_average(ability.attack, variables) - target.armor_class)) / 20
    return value * compute_average(ability.repeats, variables)


def _compute_defense_factor(target: Statistics, on: str, tags: Collection[str]) -> float:
    """Evaluate the permanent modifiers on `on` against `tags` alone."""
    factors = [
        _DEFENSE_FACTORS[modifier.kind]
        for modifier in target.index.modifiers.get(on, ())
        if modifier.kind in _DEFENSE_FACTORS
        and all(
            any((atom.removeprefix("!") in tags) != atom.startswith("!") for atom in clause.split("|"))
            for clause in modifier.when
        )
    ]
    return min(factors, default=1)


def can_affect(state: GameState, actor: Creature, ability: Ability, target: Creature) -> bool:
    """Return whether `target` is in range, meets the clauses of `ability`, and lacks its only outcome."""
    if not is_in_range(state, actor, ability, target):
        return False
    if ability.effect and not ability.damage and target.find_effect(ability.effect.name or ability.name):
        return False
    if not (ability.when or ability.requires):
        return True
    event = Event(state, actor, target, ability.tags, AbilityUse(state, actor, ability, {}))
    return evaluate_clauses((*ability.when, *ability.requires), event)


def list_affected(state: GameState, actor: Creature, ability: Ability, target: Creature) -> list[Creature]:
    """Return `target`, or for an area every enemy in its zone that `ability` can affect."""
    if not ability.is_area:
        return [target]
    enemies = state.list_enemies(actor)
    return [other for other in enemies if other.zone == target.zone and can_affect(state, actor, ability, other)]
