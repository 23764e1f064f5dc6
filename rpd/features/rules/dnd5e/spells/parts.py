"""Applies the entries of `Mechanics.parts` for handlers."""

from collections.abc import Sequence
from dataclasses import replace

from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.events import Activation
from rpd.features.rules.dnd5e.spells.catalog import get_spell_by_name, get_spell_part


def apply_part(use: AbilityUse, name: str, targets: Sequence[Creature], **variables: int) -> None:
    """Apply the part `name` of the spell of `use`, with additional `variables`."""
    part = get_spell_part(get_spell_by_name(use.ability.name).index, name, use.variables["SLOT"])
    apply_ability(replace(use, ability=part, variables={**use.variables, **variables}, shared_damage=None), targets)


def apply_effect_part(state: GameState, activation: Activation, name: str, targets: Sequence[Creature]) -> None:
    """Apply the part `name` of the spell that caused the effect of `activation`, as its caster."""
    effect = require_effect(activation)
    part = get_spell_part(get_spell_by_name(effect.name).index, name, effect.variables["SLOT"])
    apply_ability(AbilityUse(state, get_caster(state, activation), part, effect.variables), targets)


def has_effect_part(effect: Effect, name: str) -> bool:
    return name in get_spell_by_name(effect.name).mechanics.parts


def roll_amount(use: AbilityUse) -> int:
    """Roll and report `Mechanics.amount`."""
    amount = use.state.dice.roll_formula(get_spell_by_name(use.ability.name).mechanics.amount, use.variables)
    use.state.report_roll(use.actor, use.ability.name, amount)
    return amount


def require_effect(activation: Activation) -> Effect:
    if activation.effect is None:
        raise ValueError(f"A spell trigger of {activation.bearer.name} has no effect.")
    return activation.effect


def get_caster(state: GameState, activation: Activation) -> Creature:
    """Return the source of the effect of `activation`, or its bearer if the source left the game."""
    return state.creatures.get(require_effect(activation).source or "", activation.bearer)
