"""Validates tool arguments and action fields."""

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.schema import Definition
from rpd.features.rules.declarative.statistics import Statistics


def require_actor(state: GameState, definition: Definition, name: str | None) -> Statistics:
    """Return the statistics of the creature `name`, which must be able to act."""
    actor = Statistics(definition, state.get_actor(name))
    if not actor.can_act:
        raise IllegalAction("cannot_act", f"{actor.creature.name} is incapacitated or out of the fight.")
    return actor


def require_target(state: GameState, definition: Definition, name: str | None) -> Statistics:
    """Return the statistics of the creature `name`, which must be present."""
    creature = state.get_creature(name)
    if not creature.is_present:
        names = [other.name for other in state.creatures.values() if other.is_present]
        raise IllegalAction("invalid_target", f"The status of {creature.name} is {creature.status}.", names)
    return Statistics(definition, creature)


def spend_turn_slot(state: GameState, actor: Statistics, slot: str) -> None:
    """In an encounter, spend the one `action` or `move` of the actor's turn."""
    creature = actor.creature
    if state.encounter is None:
        return
    if not state.is_turn_of(creature):
        message = f"It is the turn of {state.encounter.current}, not of {creature.name}."
        raise IllegalAction("not_your_turn", message, ["end_turn"])
    if creature.turn_usage.get(slot):
        raise IllegalAction(f"{slot}_spent", f"{creature.name} has used this turn's {slot}.", ["end_turn"])
    creature.turn_usage[slot] = 1
