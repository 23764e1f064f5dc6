"""Movement between zones, standing up and opportunity attacks."""

from collections.abc import Iterator

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.encounters import require_encounter
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.conditions import has_condition, is_incapacitated, list_condition_effects
from rpd.features.rules.dnd5e.economy import (
    can_pay_cost,
    count_remaining_actions,
    find_turn_error,
    list_legal_labels,
    pay_cost,
)
from rpd.features.rules.dnd5e.effects import remove_condition, remove_effect
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses, get_variables
from rpd.features.rules.dnd5e.modifiers import compute_speed, has_flag
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS, LEGAL_ACTION_PROVIDERS
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.triggers import fire_hook

OPPORTUNITY_ATTACK = "Opportunity Attack"
_REACTION = Cost("reaction")
_CAN_SEE_OTHER = ("!self:blinded", "!other:invisible", "!other:Hidden")


def find_movement_error(state: GameState, creature: Creature, move_count: int = 1) -> tuple[str, str] | None:
    """Return the error code and message if `creature` cannot spend `move_count` moves. Each Dash adds one move."""
    if error := find_turn_error(state, creature):
        return error
    if compute_speed(state, creature) == 0:
        return "zero_speed", f"{creature.name} has a speed of 0."
    remaining = count_remaining_actions(state, creature, "move") + creature.turn_usage.get("dash", 0)
    if state.encounter and remaining < move_count:
        detail = "is prone, and must stand or Dash" if remaining > 0 else "has no movement left"
        return "movement_spent", f"{creature.name} {detail}."
    return None


def find_move_error(state: GameState, creature: Creature, zone: str) -> tuple[str, str] | None:
    encounter = require_encounter(state)
    if error := find_movement_error(state, creature, _compute_move_cost(creature)):
        return error
    if zone not in encounter.zones[creature.zone]:
        return "unreachable_zone", f"The zone {zone!r} is not adjacent to {creature.zone!r}."
    for effect in list_condition_effects(creature, "frightened"):
        if (source := state.creatures.get(effect.source or "")) and source.is_present:
            before, after = (encounter.compute_distance(origin, source.zone) or 0 for origin in (creature.zone, zone))
            if after < before:
                return "frightened", f"{creature.name} is frightened, and cannot move closer to {source.name}."
    return None


def list_reachable_zones(state: GameState, creature: Creature) -> list[str]:
    zones = state.encounter.zones.get(creature.zone, []) if state.encounter else []
    return [zone for zone in zones if find_move_error(state, creature, zone) is None]


def move_creature(state: GameState, creature: Creature, zone: str) -> None:
    """Spend movement and provoke opportunity attacks. They, or a `leave_zone` trigger, can prevent the move."""
    if error := find_move_error(state, creature, zone):
        raise IllegalAction(*error, list_legal_labels(state, creature))
    _spend_moves(state, creature, _compute_move_cost(creature))
    for enemy in state.list_enemies(creature):
        if enemy.zone == creature.zone and creature.is_active:
            _offer_opportunity_attack(state, enemy, creature)
    if is_incapacitated(creature) or compute_speed(state, creature) == 0:
        return
    if not fire_hook("leave_zone", Event(state, creature)).is_cancelled and not is_incapacitated(creature):
        set_zone(state, creature, zone)


def set_zone(state: GameState, creature: Creature, zone: str) -> None:
    """Put `creature` in `zone` at no cost, and end the grapples that this separates."""
    creature.zone = zone
    state.report_line(f"{creature.name} moves to {zone}.")
    state.report_fact("move", actor=creature.name, zone=zone)
    for bearer in tuple(state.creatures.values()):
        for effect in list_condition_effects(bearer, "grappled"):
            if (grappler := state.creatures.get(effect.source or "")) and grappler.zone != bearer.zone:
                remove_effect(state, bearer, effect)
    fire_hook("enter_zone", Event(state, creature))


def find_stand_error(state: GameState, creature: Creature) -> tuple[str, str] | None:
    if not has_condition(creature, "prone"):
        return "not_prone", f"{creature.name} is not prone."
    return find_movement_error(state, creature)


def stand_up(state: GameState, creature: Creature) -> None:
    """Standing costs half of the speed. The other half reaches no zone, so it spends one move."""
    if error := find_stand_error(state, creature):
        raise IllegalAction(*error, list_legal_labels(state, creature))
    _spend_moves(state, creature, 1)
    remove_condition(state, creature, "prone")


def _compute_move_cost(creature: Creature) -> int:
    return 2 if has_condition(creature, "prone") else 1


def _spend_moves(state: GameState, creature: Creature, move_count: int) -> None:
    if state.encounter:
        creature.turn_usage["move"] = creature.turn_usage.get("move", 0) + move_count


def _offer_opportunity_attack(state: GameState, attacker: Creature, target: Creature) -> None:
    event = Event(state, attacker, target)
    attack = next(filter(_is_single_melee_attack, get_statistics(attacker).attacks), None)
    if (
        attack
        and not has_flag(Event(state, target, attacker), "disengaged")
        and can_pay_cost(state, attacker, _REACTION)
        and evaluate_clauses(_CAN_SEE_OTHER, event)
        and not has_flag(event, "cannot_harm")
        and state.confirm_reaction(
            attacker,
            OPPORTUNITY_ATTACK,
            f"{attacker.name} can make an opportunity attack against {target.name}.",
            target,
        )
    ):
        pay_cost(state, attacker, _REACTION)
        state.report_line(f"{attacker.name} makes an opportunity attack.")
        state.report_fact("use", actor=attacker.name, name=OPPORTUNITY_ATTACK)
        apply_ability(AbilityUse(state, attacker, attack, get_variables(attacker), ("opportunity",)), [target])


def _is_single_melee_attack(attack: Ability) -> bool:
    return attack.attack is not None and "melee" in attack.tags and not attack.cost.resource and not attack.when


@ACTION_HANDLERS.register("move")
def resolve_move(state: GameState, action: Action) -> None:
    zones = require_encounter(state).zones
    zone = state.get_creature(action.target).zone if action.target and not action.zone else action.zone
    move_creature(state, state.get_actor(action.actor), match_name(zone, zones, "zone"))


@ACTION_HANDLERS.register("stand")
def resolve_stand(state: GameState, action: Action) -> None:
    stand_up(state, state.get_actor(action.actor))


@LEGAL_ACTION_PROVIDERS.register("move")
def list_move_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    if find_stand_error(state, creature) is None:
        yield LegalAction("Stand", Action(type="stand", actor=creature.name), "move")
    for zone in list_reachable_zones(state, creature):
        yield LegalAction(f"Move to {zone}", Action(type="move", actor=creature.name, zone=zone), "move")
