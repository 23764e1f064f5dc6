"""Temporary forms that replace a creature's statistics and hit points."""

from dataclasses import replace

from rpd.features.rules.core.dice import NO_VARIABLES, Variables
from rpd.features.rules.core.records import Creature, Sheet
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.damage import DamagePart, deal_damage
from rpd.features.rules.dnd5e.effects import apply_effect, remove_effect
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import EffectDefinition, Trigger
from rpd.features.rules.dnd5e.srd import load_table

OWN_HIT_POINTS = "OWN_HIT_POINTS"
"""The effect variable that holds the hit points of the creature's own form."""
_TRIGGERS = (
    Trigger("zero_hit_points", "Form", handler="form_carry_over"),
    Trigger("effect_ended", "Form", handler="form_revert"),
)


def assume_form(
    state: GameState,
    creature: Creature,
    form: Sheet,
    definition: EffectDefinition,
    source: Creature,
    *,
    variables: Variables = NO_VARIABLES,
    is_sustained: bool = False,
) -> None:
    """Give `creature` the monster sheet `form` while the effect `definition` lasts. It ends an earlier form."""
    _end_form(state, creature)
    variables = {**variables, OWN_HIT_POINTS: creature.hit_points}
    creature.form = form
    creature.hit_points = compute_max_hit_points(state, creature)
    name = load_table("monsters")[form["monster"]]["name"]
    state.report_line(
        f"{creature.name} becomes a {name}", creature.conceal_text(f" with {creature.hit_points} hit points"), "."
    )
    definition = replace(definition, triggers=(*_TRIGGERS, *definition.triggers))
    apply_effect(state, creature, definition, source, variables=variables, is_sustained=is_sustained)


def _end_form(state: GameState, creature: Creature) -> None:
    for effect in tuple(creature.effects):
        if OWN_HIT_POINTS in effect.variables:
            remove_effect(state, creature, effect)


@TRIGGER_HANDLERS.register("form_revert")
def revert_form(event: Event, activation: Activation) -> None:
    event.creature.form = None
    if activation.effect and event.creature.is_active:
        event.creature.hit_points = activation.effect.variables[OWN_HIT_POINTS]


@TRIGGER_HANDLERS.register("form_carry_over")
def carry_over_damage(event: Event, _activation: Activation) -> None:
    state, creature = event.state, event.creature
    _end_form(state, creature)
    event.is_cancelled = True
    if event.amount >= creature.hit_points:
        deal_damage(state, creature, [DamagePart(event.amount, "")], event.other)
    else:  # `deal_damage` would roll a second concentration save.
        creature.hit_points -= event.amount
        remainder = creature.conceal_text(f", and {creature.name} has {creature.hit_points} hit points")
        state.report_line(f"{event.amount} damage carries over", remainder, ".")
