"""Dispatches events to the triggers of features and effects."""

from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.dnd5e.conditions import compile_effect
from rpd.features.rules.dnd5e.economy import can_pay_cost, pay_cost
from rpd.features.rules.dnd5e.events import Activation, Event, evaluate_clauses, get_variables
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Hook, Trigger
from rpd.features.rules.dnd5e.statistics import get_statistics
lazy from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
lazy from rpd.features.rules.dnd5e.effects import remove_effect

OBSERVABLE_HOOKS = frozenset(
    {"turn_start", "turn_end", "d20_rolled", "targeted", "spell_cast", "leave_zone", "enter_zone"}
)
"""The hooks that also fire triggers whose scope is `ally` or `enemy`."""


def fire_hook(hook: Hook, event: Event) -> Event:
    """Run the matching triggers, starting with those of `event.creature`, and return `event`."""
    _fire_bearer_triggers(hook, event, event.creature, "self")
    if hook in OBSERVABLE_HOOKS:
        for bearer in tuple(event.state.creatures.values()):
            may_observe = bearer.effects or hook in get_statistics(bearer).observed_hooks
            if may_observe and bearer is not event.creature and bearer.status == "active":
                _fire_bearer_triggers(hook, event, bearer, "ally" if bearer.side == event.creature.side else "enemy")
    return event


def _fire_bearer_triggers(hook: Hook, event: Event, bearer: Creature, scope: str) -> None:
    for trigger in get_statistics(bearer).index.triggers.get(hook, ()):
        if trigger.scope == scope:
            run_trigger(trigger, event, bearer, None)
    for effect in tuple(bearer.effects):
        for trigger in compile_effect(effect.definition).index.triggers.get(hook, ()):
            if trigger.scope == scope and hook != "effect_ended" and effect in bearer.effects:
                run_trigger(trigger, event, bearer, effect)


def run_trigger(trigger: Trigger, event: Event, bearer: Creature, effect: Effect | None) -> None:
    state = event.state
    turn_flags = state.encounter.turn_flags if state.encounter and trigger.is_once_per_turn else []
    flag = f"{bearer.name}/{trigger.name}"
    if flag in turn_flags or not evaluate_clauses(trigger.when, event, effect, bearer):
        return
    if not can_pay_cost(state, bearer, trigger.cost):
        return
    needs_confirmation = trigger.is_optional or trigger.cost.action == "reaction"
    if needs_confirmation and not state.confirm_reaction(
        bearer,
        trigger.name,
        f"{bearer.name} can use {trigger.name}.",
        event.other if event.creature is bearer else event.creature,
    ):
        return
    pay_cost(state, bearer, trigger.cost)
    turn_flags.append(flag)
    if needs_confirmation or trigger.cost.resource:
        state.report_line(f"{bearer.name} uses {trigger.name}.")
        state.report_fact("use", actor=bearer.name, name=trigger.name)
    if trigger.ends_effect and effect:
        remove_effect(state, bearer, effect)
    if trigger.extra_damage:
        event.extra_damage += trigger.extra_damage
        state.report_line(f"{bearer.name} adds {trigger.name}.")
    if trigger.test_bonus and event.test:
        bonus = state.dice.roll_formula(trigger.test_bonus, get_variables(bearer, effect))
        state.report_roll(bearer, trigger.name, bonus)
        event.test.bonus += bonus
    if trigger.handler:
        TRIGGER_HANDLERS[trigger.handler](event, Activation(bearer, effect))
    if ability := trigger.ability:
        other = event.other if bearer is event.creature else event.creature
        if target := bearer if ability.range == "self" else other:
            apply_ability(AbilityUse(state, bearer, ability, get_variables(bearer, effect)), [target])
