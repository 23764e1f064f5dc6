"""Changes resources, conditions and statuses, and runs the ruleset's lists of steps."""

from collections.abc import Iterable

from rpd.features.rules.core.dice import Variables
from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.results import describe_health
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative.predicates import evaluate_predicate
from rpd.features.rules.declarative.rolls import RollRequest, roll_rating
from rpd.features.rules.declarative.schema import Step
from rpd.features.rules.declarative.statistics import Statistics

_STATUS_TEXTS = {
    "active": "can act again",
    "dying": "is dying",
    "stable": "is down",
    "dead": "is dead",
    "fled": "flees",
}


def roll_amount(state: GameState, creature: Creature, label: str, formula: str, variables: Variables) -> int:
    total = state.dice.roll_formula(formula, variables)
    state.report_roll(creature, label, total)
    return total


def change_resource(state: GameState, statistics: Statistics, name: str, change: int) -> None:
    """Add `change` to the resource `name`, and run its `on_loss` or `on_gain` steps."""
    creature, resource = statistics.creature, statistics.definition.resources[name]
    previous_status = creature.status
    _store_change(state, statistics, name, change)
    for step in resource.on_gain if change > 0 else resource.on_loss if change < 0 else ():
        _run_step(state, statistics, step, trigger_amount=abs(change))
    if creature.status != previous_status:
        report_status(state, creature)


def run_steps(state: GameState, statistics: Statistics, steps: Iterable[Step]) -> None:
    for step in steps:
        _run_step(state, statistics, step)


def _run_step(state: GameState, statistics: Statistics, step: Step, trigger_amount: int | None = None) -> None:
    """Run `step`. Inside a trigger, a resource change fires no further trigger, which bounds the recursion."""
    creature, variables = statistics.creature, statistics.variables | {"AMOUNT": trigger_amount or 0}
    if not creature.is_present or not evaluate_predicate(step.when, variables):
        return
    if step.unless and roll_rating(state, statistics, RollRequest(step.unless)).is_success:
        return
    if step.resource:
        change = roll_amount(state, creature, step.resource, step.change, variables)
        (change_resource if trigger_amount is None else _store_change)(state, statistics, step.resource, change)
    if step.add_condition:
        add_condition(state, creature, step.add_condition, parse_duration(step.duration))
    if step.remove_condition and (effect := creature.find_effect(step.remove_condition)):
        remove_condition(state, creature, effect)
    if step.status and step.status != creature.status:
        creature.status = step.status
        if trigger_amount is None:
            report_status(state, creature)
    if step.text:
        state.report_line(step.text)


def _store_change(state: GameState, statistics: Statistics, name: str, change: int) -> None:
    creature, previous = statistics.creature, statistics.get_current(name)
    statistics.set_current(name, previous + change)
    current, maximum = statistics.get_current(name), statistics.get_maximum(name)
    is_hit_points = name == statistics.definition.hit_points
    # A clamped gain would disclose a foe's exact deficit.
    amount = current - previous if change > 0 and creature.is_player else abs(change)
    band = f" ({describe_health(current, maximum)})" if is_hit_points else ""
    summary = f"{creature.name} {'gains' if change > 0 else 'loses'} {amount} {name}"
    state.report_line(summary, creature.conceal_text(f" ({current}/{maximum})", band), ".")
    kind = ("heal" if change > 0 else "damage") if is_hit_points else ("gain" if change > 0 else "loss")
    state.report_fact(kind, target=creature.name, resource=name, amount=amount)


def report_status(state: GameState, creature: Creature) -> None:
    state.report_line(f"{creature.name} {_STATUS_TEXTS[creature.status]}.")
    state.report_fact("status", target=creature.name, status=creature.status)


def add_condition(state: GameState, creature: Creature, name: str, rounds: int | None) -> None:
    """Add the condition `name` for `rounds` turns of `creature`. An existing one keeps the longer duration."""
    if effect := creature.find_effect(name):
        effect.rounds = None if rounds is None or effect.rounds is None else max(rounds, effect.rounds)
        return
    creature.effects.append(Effect(name, rounds=rounds, boundary="end"))
    state.report_line(f"{creature.name} gains the condition {name}.")
    state.report_fact("condition_added", target=creature.name, condition=name)


def remove_condition(state: GameState, creature: Creature, effect: Effect) -> None:
    creature.effects.remove(effect)
    state.report_line(f"{creature.name} loses the condition {effect.name}.")
    state.report_fact("condition_removed", target=creature.name, condition=effect.name)
