"""Actions without a check: damage, healing, conditions, rests, trade and items."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.durations import advance_time, parse_duration
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.arguments import require_actor, require_target, spend_turn_slot
from rpd.features.rules.declarative.checks import forget_failed_check
from rpd.features.rules.declarative.schema import Count, Definition, Name, StrictModel
from rpd.features.rules.declarative.statistics import Statistics
from rpd.features.rules.declarative.steps import (
    add_condition,
    change_resource,
    remove_condition,
    roll_amount,
    run_steps,
)
from rpd.game.names import normalize_name


class _ConditionArguments(StrictModel):
    condition: Name


class _TradeArguments(StrictModel):
    quantity: Count


def _list_targets(state: GameState, definition: Definition, action: Action) -> list[Statistics]:
    return [require_target(state, definition, name) for name in action.target_names or (action.actor,)]


def resolve_amount(state: GameState, definition: Definition, action: Action) -> None:
    """Resolve `damage` or `heal`, which ignore armour. A `damage_type` that names a resource selects it."""
    if action.amount is None:
        raise IllegalAction("invalid_arguments", f"{action.type} requires amount: a number or dice such as 2d6.")
    resources = {normalize_name(name): name for name in definition.resources}
    resource = resources.get(normalize_name(action.damage_type or ""), definition.hit_points)
    for target in _list_targets(state, definition, action):
        amount = roll_amount(state, target.creature, resource, str(action.amount), target.variables)
        if amount < 0 and "d" not in str(action.amount):
            raise IllegalAction("invalid_arguments", f"amount must not be negative, and is {amount}.")
        change_resource(state, target, resource, max(amount, 0) * (1 if action.type == "heal" else -1))


def resolve_add_condition(state: GameState, definition: Definition, action: Action) -> None:
    """A condition that the ruleset does not define is tracked, and modifies nothing."""
    name = parse_arguments(_ConditionArguments, {"condition": action.condition}).condition.lower()
    for target in _list_targets(state, definition, action):
        add_condition(state, target.creature, name, parse_duration(action.duration))


def resolve_remove_condition(state: GameState, definition: Definition, action: Action) -> None:
    for target in _list_targets(state, definition, action):
        effects = {effect.name: effect for effect in target.creature.effects}
        remove_condition(state, target.creature, effects[match_name(action.condition, effects, "condition")])


def resolve_rest(state: GameState, definition: Definition, action: Action) -> None:
    if state.encounter:
        raise IllegalAction("encounter_in_progress", "End the encounter before a rest.")
    kind = match_name(action.kind, definition.rests, "rest")
    rest = definition.rests[kind]
    party = [creature for creature in state.list_party() if creature.is_present]
    for creature in [require_target(state, definition, action.actor).creature] if action.actor else party:
        state.report_line(f"{creature.name} rests ({kind}: {rest.duration}).")
        state.report_fact("rest", actor=creature.name, rest=kind)
        forget_failed_check(creature)
        run_steps(state, Statistics(definition, creature), rest.steps)
    advance_time(state, parse_duration(rest.duration) or 0)


def resolve_trade(state: GameState, definition: Definition, action: Action) -> None:
    """Resolve `buy` at the listed price, or `sell` at half of it."""
    creature, currency = require_actor(state, definition, action.actor).creature, definition.equipment.currency
    quantity, is_purchase = (
        parse_arguments(_TradeArguments, {"quantity": action.quantity}).quantity,
        action.type == "buy",
    )
    prices = {name: item.price for name, item in definition.items.items() if item.price is not None}
    name = match_name(action.item, [name for name in prices if is_purchase or name in creature.inventory], "item")
    price = prices[name] * quantity if is_purchase else prices[name] * quantity // 2
    if is_purchase and price > creature.money:
        raise IllegalAction("insufficient_funds", f"{creature.name} has {creature.money} {currency} and needs {price}.")
    _change_quantity(creature, name, quantity if is_purchase else -quantity)
    creature.money += -price if is_purchase else price
    summary = f"{creature.name} {action.type}s {quantity} {name} for {price} {currency}"
    state.report_line(summary, creature.conceal_text(f" ({creature.money} left)"), ".")
    state.report_fact(action.type, actor=creature.name, item=name, quantity=quantity, price=price)


def _change_quantity(creature: Creature, name: str, change: int) -> None:
    quantity = creature.inventory.get(name, 0)
    if quantity + change < 0:
        raise IllegalAction("insufficient_items", f"{creature.name} has {quantity} {name} and needs {-change}.")
    creature.inventory[name] = quantity + change
    if not creature.inventory[name]:
        del creature.inventory[name]


def resolve_use(state: GameState, definition: Definition, action: Action) -> None:
    actor = require_actor(state, definition, action.actor)
    creature = actor.creature
    name = match_name(action.item or action.feature, creature.inventory, "item")
    targets = [require_target(state, definition, name) for name in action.target_names] or [actor]
    if len(targets) > 1 or targets[0].creature.zone != creature.zone:
        raise IllegalAction("invalid_target", f"{name} takes one target, in the zone of {creature.name}.")
    spend_turn_slot(state, actor, "action")
    item = definition.items.get(name)
    state.report_line(f"{creature.name} uses {name}. {item.text if item else ''}".rstrip())
    state.report_fact("use", actor=creature.name, item=name, target=targets[0].creature.name)
    if item:
        _change_quantity(creature, name, -item.is_consumed)
        run_steps(state, targets[0], item.on_use)
