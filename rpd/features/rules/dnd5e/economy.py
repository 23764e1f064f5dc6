"""The action economy and limited resources. Outside an encounter, actions are not counted."""

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import is_incapacitated
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_value
from rpd.features.rules.dnd5e.schema import Cost
from rpd.features.rules.dnd5e.statistics import get_statistics

REMAINING_ATTACKS = "remaining_attacks"
"""The key in `Creature.turn_usage` for the unused attacks of the Attack action. It exists once that action is taken."""


def compute_resource_maximum(creature: Creature, name: str) -> int:
    statistics = get_statistics(creature)
    resource = statistics.resources.get(name)
    return max(0, evaluate_formula(resource.maximum, statistics.variables)) if resource else 0


def count_remaining_resource(creature: Creature, name: str) -> int:
    return max(0, compute_resource_maximum(creature, name) - creature.spent.get(name, 0))


def restore_resource(creature: Creature, name: str, amount: int | None = None) -> None:
    """Restore `amount` of the resource `name`, or all of it."""
    spent = creature.spent.pop(name, 0)
    if amount is not None and spent > amount:
        creature.spent[name] = spent - amount


def recharge_resources(creature: Creature, *recharges: str) -> None:
    resources = get_statistics(creature).resources
    for name in tuple(creature.spent):
        if name in resources and resources[name].recharge in recharges:
            restore_resource(creature, name)


def count_remaining_actions(state: GameState, creature: Creature, action: str) -> int:
    """`action` is `action`, `bonus_action` or `reaction`. Modifiers on that name change the limit of 1."""
    return compute_value(Event(state, creature), action, 1) - creature.turn_usage.get(action, 0)


def find_turn_error(state: GameState, creature: Creature, *, is_reaction: bool = False) -> tuple[str, str] | None:
    """Return the error code and message if `creature` cannot act now."""
    if is_incapacitated(creature):
        return "incapacitated", f"{creature.name} is incapacitated."
    if state.encounter is None:
        return None
    if not is_reaction and not state.is_turn_of(creature):
        return "not_your_turn", f"It is {state.encounter.current}'s turn, not {creature.name}'s."
    if creature.name in state.encounter.surprised:
        return "surprised", f"{creature.name} is surprised until the end of its first turn."
    return None


def list_legal_labels(state: GameState, creature: Creature) -> list[str]:
    """Return the options for an error about `creature`: the legal actions of the creature whose turn it is."""
    current = state.get_actor(None) if state.encounter else creature
    labels = list(dict.fromkeys(legal.label for legal in state.ruleset.list_legal_actions(state, current)))
    labels += ["end_turn"] if state.encounter else []
    return labels if current is creature else [f"{current.name}: {label}" for label in labels]


def find_cost_error(state: GameState, creature: Creature, cost: Cost) -> tuple[str, str] | None:
    """Return the error code and message if `creature` cannot pay `cost`."""
    if cost.resource and (remaining := count_remaining_resource(creature, cost.resource)) < cost.amount:
        return "resource_exhausted", f"{creature.name} has {remaining} {cost.resource} left and needs {cost.amount}."
    if cost.action == "free":
        return None
    if cost.action == "legendary":
        return _find_legendary_error(state, creature)
    if (error := find_turn_error(state, creature, is_reaction=cost.action == "reaction")) or state.encounter is None:
        return error
    if cost.action == "attack" and creature.turn_usage.get(REMAINING_ATTACKS):
        return None
    action = "action" if cost.action == "attack" else cost.action
    if count_remaining_actions(state, creature, action) < 1:
        return "action_spent", f"{creature.name} has no {action.replace('_', ' ')} left."
    return None


def _find_legendary_error(state: GameState, creature: Creature) -> tuple[str, str] | None:
    if state.is_turn_of(creature):
        return "own_turn", f"{creature.name} can take a legendary action only on another creature's turn."
    if state.encounter and f"{creature.name}/legendary" in state.encounter.turn_flags:
        return "action_spent", f"{creature.name} has taken a legendary action on this turn."
    return find_turn_error(state, creature, is_reaction=True)


def can_pay_cost(state: GameState, creature: Creature, cost: Cost) -> bool:
    return find_cost_error(state, creature, cost) is None


def pay_cost(state: GameState, creature: Creature, cost: Cost) -> None:
    if error := find_cost_error(state, creature, cost):
        raise IllegalAction(*error, list_legal_labels(state, creature))
    if cost.resource:
        creature.spent[cost.resource] = creature.spent.get(cost.resource, 0) + cost.amount
    if cost.action == "free" or state.encounter is None:
        return
    usage = creature.turn_usage
    if cost.action == "legendary":
        state.encounter.turn_flags.append(f"{creature.name}/legendary")
    elif cost.action != "attack":
        usage[cost.action] = usage.get(cost.action, 0) + 1
    elif usage.get(REMAINING_ATTACKS):
        usage[REMAINING_ATTACKS] -= 1
    else:
        usage["action"] = usage.get("action", 0) + 1
        usage[REMAINING_ATTACKS] = max(0, compute_value(Event(state, creature), "attack_count", 1) - 1)
