"""Plays the turn of a monster, or of a character in a simulation.

| Tactic | Behaviour |
|---|---|
| None | Uses the option with the highest expected damage, and approaches if that needs it |
| `aggressive` | Prefers melee attacks |
| `ranged` | Prefers ranged options, and leaves a zone that holds an enemy |
| `cautious` | Approaches only if nothing is in range, and flees at `CAUTIOUS_FLEE_PERCENT` |
"""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.encounters import require_encounter
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.combat.movement import find_stand_error, list_reachable_zones, move_creature, stand_up
from rpd.features.rules.dnd5e.combat.standard_actions import select_standard_ability
from rpd.features.rules.dnd5e.economy import can_pay_cost
from rpd.features.rules.dnd5e.effects import release_dependent_effects
from rpd.features.rules.dnd5e.events import Activation, Event, has_positions
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points, compute_speed
from rpd.features.rules.dnd5e.monsters.offense import execute_plan, list_targets, rank_weighted_options, select_plan
from rpd.features.rules.dnd5e.monsters.support import heal_allies, use_extra_action, use_opening_features
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import ActionCost
from rpd.features.rules.dnd5e.targeting import is_in_range

FLEE_PERCENT = "flee_percent"
"""The key in `Creature.counters` for the percentage of its hit points at which a creature flees."""
CAUTIOUS_FLEE_PERCENT = 25
MAX_PLANS_PER_TURN = 12
_LEGENDARY_COSTS: tuple[ActionCost, ...] = ("legendary",)
_TURN_COSTS: tuple[ActionCost, ...] = ("attack", "action", "bonus_action")


def play_turn(state: GameState, creature: Creature) -> None:
    if creature.effects and find_stand_error(state, creature) is None:
        stand_up(state, creature)
    if _should_flee(state, creature):
        _flee_encounter(state, creature)
        return
    heal_allies(state, creature)
    if has_positions(state):
        _select_position(state, creature)
    use_opening_features(state, creature)
    if _execute_plans(state, creature):
        if use_extra_action(state, creature):
            _execute_plans(state, creature)
    elif (targets := list_targets(state, creature)) and targets[0].zone != creature.zone:
        _approach_target(state, creature, targets[0])
        if not _execute_plans(state, creature) and _take_standard_action(state, creature, "dash"):
            _approach_target(state, creature, targets[0])


def _execute_plans(state: GameState, creature: Creature) -> int:
    """Act until no option is left, and return the number of options used."""
    for plan_count in range(MAX_PLANS_PER_TURN):
        if (plan := select_plan(state, creature, _TURN_COSTS)) is None:
            return plan_count
        execute_plan(state, creature, plan)
    return MAX_PLANS_PER_TURN


@TRIGGER_HANDLERS.register("monster_legendary_action")
def play_legendary_action(event: Event, activation: Activation) -> None:
    state, monster = event.state, activation.bearer
    is_automatic = state.encounter and state.encounter.is_automatic and monster.tactic != "manual"
    if is_automatic and (plan := select_plan(state, monster, _LEGENDARY_COSTS)):
        execute_plan(state, monster, plan)


def _should_flee(state: GameState, creature: Creature) -> bool:
    percent = creature.counters.get(FLEE_PERCENT, CAUTIOUS_FLEE_PERCENT if creature.tactic == "cautious" else 0)
    return (
        percent > 0
        and creature.hit_points * 100 <= compute_max_hit_points(state, creature) * percent
        and compute_speed(state, creature) > 0
    )


def _flee_encounter(state: GameState, creature: Creature) -> None:
    """The creature disengages, so it provokes no opportunity attack."""
    creature.status = "fled"
    state.report_line(f"{creature.name} disengages and flees.")
    state.report_fact("fled", actor=creature.name)
    release_dependent_effects(state, creature)


def _select_position(state: GameState, creature: Creature) -> None:
    targets = list_targets(state, creature)
    options = rank_weighted_options(state, creature, targets[0]) if targets else []
    options = [
        option for option in options if option.cost.action in _TURN_COSTS and can_pay_cost(state, creature, option.cost)
    ]
    if not options:
        return
    if creature.tactic == "ranged" and options[0].ability.range == "ranged":
        _leave_occupied_zone(state, creature)
    considered = options if creature.tactic == "cautious" else options[:1]
    if not any(is_in_range(state, creature, option.ability, targets[0]) for option in considered):
        _approach_target(state, creature, targets[0])


def _leave_occupied_zone(state: GameState, creature: Creature) -> None:
    occupied = {enemy.zone for enemy in state.list_enemies(creature)}
    free_zones = [zone for zone in list_reachable_zones(state, creature) if zone not in occupied]
    if creature.zone in occupied and free_zones:
        if select_standard_ability(state, creature, "disengage").cost.action == "bonus_action":
            _take_standard_action(state, creature, "disengage")
        move_creature(state, creature, free_zones[0])


def _approach_target(state: GameState, creature: Creature, target: Creature) -> None:
    encounter = require_encounter(state)
    distance = encounter.compute_distance(creature.zone, target.zone) or 0
    for zone in list_reachable_zones(state, creature):
        if encounter.compute_distance(zone, target.zone) == distance - 1:
            move_creature(state, creature, zone)
            return


def _take_standard_action(state: GameState, creature: Creature, action_type: str) -> bool:
    cost = select_standard_ability(state, creature, action_type).cost
    if is_possible := compute_speed(state, creature) > 0 and can_pay_cost(state, creature, cost):
        state.ruleset.resolve_action(state, Action(type=action_type, actor=creature.name))
    return is_possible
