"""Selects and executes the best offensive option that a creature can pay for."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.economy import can_pay_cost
from rpd.features.rules.dnd5e.effects import find_concentration
from rpd.features.rules.dnd5e.events import Event, has_positions
from rpd.features.rules.dnd5e.modifiers import has_flag
from rpd.features.rules.dnd5e.monsters.multiattack import apply_routine
from rpd.features.rules.dnd5e.monsters.options import Option, can_affect, list_affected, rank_options
from rpd.features.rules.dnd5e.schema import ActionCost, Cost
from rpd.features.rules.dnd5e.spells.casting import cast_spell
from rpd.features.rules.dnd5e.spells.catalog import Spell
from rpd.features.rules.dnd5e.spells.planning import (
    Casting,
    find_casting_error,
    iterate_castings,
    list_available_slots,
)
from rpd.features.rules.dnd5e.targeting import compute_distance_feet

DISFAVORED_WEIGHT = 0.3
DISADVANTAGE_WEIGHT = 0.6
_ACTION_COSTS = {action: Cost(action) for action in ("attack", "action", "bonus_action", "legendary")}


@dataclass(slots=True)
class Plan:
    option: Option
    targets: list[Creature]
    """For a multiattack, every enemy in order of priority."""
    casting: Casting | None = None


def list_targets(state: GameState, creature: Creature) -> list[Creature]:
    """Return the enemies by priority: standing, preferred, nearest, and then with the fewest hit points."""
    enemies = state.list_enemies(creature)
    if creature.effects:
        enemies = [enemy for enemy in enemies if not has_flag(Event(state, creature, enemy), "cannot_harm")]
    enemies.sort(
        key=lambda enemy: (
            enemy.hit_points == 0,
            enemy.name != creature.preferred_target,
            enemy.zone != creature.zone and compute_distance_feet(state, creature, enemy),
            enemy.hit_points,
        )
    )
    return enemies


def rank_weighted_options(state: GameState, creature: Creature, target: Creature) -> list[Option]:
    """Rank the options by value, weighted by the tactic, the number of enemies in an area and close combat."""
    enemies = state.list_enemies(creature)
    area_count = sum(enemy.zone == target.zone for enemy in enemies)
    is_engaged = has_positions(state) and any(enemy.zone == creature.zone for enemy in enemies)
    ranged_weight = DISADVANTAGE_WEIGHT if is_engaged and creature.tactic != "ranged" else 1
    weights = {
        "melee": DISFAVORED_WEIGHT if creature.tactic == "ranged" else 1,
        "ranged": DISFAVORED_WEIGHT if creature.tactic == "aggressive" else ranged_weight,
    }

    def compute_score(option: Option) -> float:
        ability = option.ability
        weight = area_count if ability.is_area else weights.get(ability.range, 1) if ability.attack else 1
        return option.value * weight / option.cost.amount

    return sorted(rank_options(creature, target), key=compute_score, reverse=True)


def select_plan(state: GameState, creature: Creature, costs: Collection[ActionCost]) -> Plan | None:
    """Return the best option with an action cost in `costs`, against the first target that any option reaches."""
    targets = list_targets(state, creature)
    if not targets:
        return None
    offered = {option.cost.action for option in rank_options(creature, targets[0])}
    payable = [cost for cost in costs if cost in offered and can_pay_cost(state, creature, _ACTION_COSTS[cost])]
    for target in targets if payable else ():
        for option in rank_weighted_options(state, creature, target):
            if option.cost.action in payable and (plan := _build_plan(state, creature, option, target, targets)):
                return plan
    return None


def _build_plan(
    state: GameState, creature: Creature, option: Option, target: Creature, targets: list[Creature]
) -> Plan | None:
    ability = option.ability
    if option.cost.resource and not can_pay_cost(state, creature, option.cost):
        return None
    if not can_affect(state, creature, ability, target):
        return None
    if option.steps:
        return Plan(option, [target, *targets])
    if ability.concentration_rounds and find_concentration(creature):
        return None
    casting = find_casting(state, creature, option.spell) if option.spell else None
    if option.spell and casting is None:
        return None
    affected = list_affected(state, creature, ability, target)
    return Plan(option, [other for other in affected if other in targets], casting)


def find_casting(state: GameState, creature: Creature, spell: Spell) -> Casting | None:
    """Return the legal casting of `spell` at the lowest level, if there is one."""
    slots = list_available_slots(creature) if spell.level else []
    casting = next(iterate_castings(creature, spell, slots), None)
    if casting and can_pay_cost(state, creature, casting.cost) and not find_casting_error(state, creature, casting):
        return casting
    return None


def execute_plan(state: GameState, creature: Creature, plan: Plan) -> None:
    option = plan.option
    if option.steps:
        apply_routine(state, creature, option.steps, plan.targets)
        return
    action = build_targeted_action(tuple(target.name for target in plan.targets))
    if plan.casting:
        cast_spell(state, creature, plan.casting, action)
    else:
        use_ability(state, creature, option.ability, action)


@lru_cache(maxsize=1024)
def build_targeted_action(target_names: tuple[str, ...]) -> Action:
    return Action(type="use", targets=target_names)
