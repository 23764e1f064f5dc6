"""Attacks, movement and the tactics of automatic foes."""

from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import compute_average, evaluate_formula
from rpd.features.rules.core.encounters import require_encounter
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.arguments import require_actor, require_target, spend_turn_slot
from rpd.features.rules.declarative.checks import build_request, forget_failed_check
from rpd.features.rules.declarative.rolls import RollRequest, RollResult, roll_rating
from rpd.features.rules.declarative.schema import Attack, Definition
from rpd.features.rules.declarative.statistics import Statistics
from rpd.features.rules.declarative.steps import change_resource, report_status, roll_amount, run_steps


def measure_distance(state: GameState, origin_zone: str, target: Creature) -> int:
    """Return the number of moves from `origin_zone` to `target`, which is 0 outside an encounter."""
    if state.encounter is None:
        return 0
    distance = state.encounter.compute_distance(origin_zone, target.zone)
    return len(state.encounter.zones) if distance is None else distance


def select_attack(state: GameState, actor: Statistics, target: Creature) -> Attack | None:
    """Return the attack with the highest average damage that reaches `target`."""
    distance, variables = measure_distance(state, actor.creature.zone, target), actor.variables
    attacks = [attack for attack in actor.attacks.values() if attack.range >= distance]
    return max(attacks, key=lambda attack: compute_average(attack.damage, variables), default=None)


def resolve_attack(state: GameState, definition: Definition, action: Action) -> None:
    actor = require_actor(state, definition, action.actor)
    if len(action.target_names) != 1:
        names = [enemy.name for enemy in state.list_enemies(actor.creature)]
        raise IllegalAction("invalid_target", "An attack takes exactly one target.", names)
    target = require_target(state, definition, action.target_names[0])
    attack = select_attack(state, actor, target.creature)
    if action.weapon:
        attack = actor.attacks[match_name(action.weapon, actor.attacks, "weapon")]
    if attack is None or attack.range < measure_distance(state, actor.creature.zone, target.creature):
        message = f"{target.creature.name} is out of range, in the zone {target.creature.zone}."
        raise IllegalAction("out_of_range", message, ["move"])
    spend_turn_slot(state, actor, "action")
    forget_failed_check(actor.creature)
    state.report_line(f"{actor.creature.name} attacks {target.creature.name} with {attack.name}.")
    request = build_request(state, actor, action, attack.rating)
    if definition.combat.foes_roll or actor.creature.is_player:
        _roll_attack(state, actor, target, attack, request)
    else:
        _roll_defense(state, actor, target, attack, request)


def _roll_attack(state: GameState, actor: Statistics, target: Statistics, attack: Attack, request: RollRequest) -> None:
    combat = actor.definition.combat
    if combat.dc and request.dc is None:
        request = replace(request, dc=evaluate_formula(combat.dc, target.variables))
    result = roll_rating(state, actor, request)
    is_hit = result.is_success
    if is_hit and combat.defense and combat.foes_roll and attack.range == 0 and target.can_act:
        is_hit = result.outcome.rank > roll_rating(state, target, RollRequest(combat.defense)).outcome.rank
    counterattack = select_attack(state, target, actor.creature) if target.can_act else None
    _report_attack(state, actor, target, attack, is_hit=is_hit)
    if is_hit:
        _deal_damage(state, actor, target, attack, result.outcome.damage, result)
    if counterattack and result.outcome.damage_taken:
        state.report_line(f"{target.creature.name} strikes back with {counterattack.name}.")
        _deal_damage(state, target, actor, counterattack, result.outcome.damage_taken, result)
    run_steps(state, actor, result.outcome.steps)


def _roll_defense(
    state: GameState, actor: Statistics, target: Statistics, attack: Attack, request: RollRequest
) -> None:
    """Resolve the attack of a foe that does not roll. The foe's advantages are the target's penalties."""
    defense, result = actor.definition.combat.defense, None
    if defense and target.can_act:
        advantage = request.advantage + sum(condition.advantage for condition in actor.conditions)
        result = roll_rating(state, target, RollRequest(defense, request.dc, -request.modifier, -advantage))
    formula = result.outcome.damage_taken if result else "DAMAGE"
    _report_attack(state, actor, target, attack, is_hit=formula is not None)
    if formula:
        _deal_damage(state, actor, target, attack, formula, result)
    if result:
        run_steps(state, target, result.outcome.steps)


def _report_attack(state: GameState, actor: Statistics, target: Statistics, attack: Attack, *, is_hit: bool) -> None:
    state.report_line("The attack hits." if is_hit else "The attack misses.")
    state.report_fact("attack", actor=actor.creature.name, target=target.creature.name, weapon=attack.name, hit=is_hit)


def _deal_damage(
    state: GameState, source: Statistics, target: Statistics, attack: Attack, formula: str, result: RollResult | None
) -> None:
    variables = source.variables
    damage = {"MAX_DAMAGE": evaluate_formula(attack.damage, variables, lambda sides: sides)}
    if "DAMAGE" in formula.replace("MAX_DAMAGE", ""):
        damage["DAMAGE"] = state.dice.roll_formula(attack.damage, variables)
    amount = roll_amount(state, source.creature, "damage", formula, (result.variables if result else {}) | damage)
    change_resource(state, target, target.definition.hit_points, -max(amount - target.armor, 0))


def resolve_move(state: GameState, definition: Definition, action: Action) -> None:
    actor = require_actor(state, definition, action.actor)
    creature, encounter = actor.creature, require_encounter(state)
    name = state.get_creature(action.target).zone if action.target and not action.zone else action.zone
    zone, adjacent_zones = match_name(name, encounter.zones, "zone"), encounter.zones.get(creature.zone, [])
    if zone not in adjacent_zones:
        raise IllegalAction("invalid_zone", f"The zone {zone} is not adjacent to {creature.zone}.", adjacent_zones)
    spend_turn_slot(state, actor, "move")
    creature.zone = zone
    state.report_line(f"{creature.name} moves to {zone}.")
    state.report_fact("move", actor=creature.name, zone=zone)


def play_tactic(state: GameState, actor: Statistics) -> None:
    """Attack the preferred or the nearest enemy. `ranged` first retreats, and `cautious` flees at half health."""
    creature, definition = actor.creature, actor.definition
    if creature.tactic == "cautious" and creature.hit_points * 2 <= actor.get_maximum(definition.hit_points):
        creature.status = "fled"
        report_status(state, creature)
        return
    target = min(
        state.list_enemies(creature),
        key=lambda enemy: (enemy.name != creature.preferred_target, measure_distance(state, creature.zone, enemy)),
    )
    zones = require_encounter(state).zones.get(creature.zone, [])
    has_range = any(attack.range for attack in actor.attacks.values())
    is_retreating = creature.tactic == "ranged" and has_range and creature.zone == target.zone
    if zones and (is_retreating or select_attack(state, actor, target) is None):
        zone = min(zones, key=lambda name: measure_distance(state, name, target))
        resolve_move(state, definition, Action(type="move", actor=creature.name, zone=zone))
    if select_attack(state, actor, target):
        resolve_attack(state, definition, Action(type="attack", actor=creature.name, target=target.name))
