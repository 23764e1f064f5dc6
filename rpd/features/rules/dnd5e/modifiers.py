"""Collects the modifiers that apply to a roll or a derived value."""

from rpd.features.rules.core.dice import Variables, evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import compile_effect, has_condition
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses, get_variables
from rpd.features.rules.dnd5e.schema import Modifier
from rpd.features.rules.dnd5e.statistics import get_statistics

type ActiveModifier = tuple[Modifier, Variables]

AURAS = {"save": "aura_save", "condition": "aura_condition"}
"""For a `Modifier.on`, the name under which nearby allies also grant it."""


def list_modifiers(event: Event, on: str) -> list[ActiveModifier]:
    """Return the modifiers of `event.creature` on `on` whose clauses hold, each with its formula's variables."""
    active = _list_own_modifiers(event, on)
    return active + _list_aura_modifiers(event, AURAS[on]) if on in AURAS else active


def _list_aura_modifiers(event: Event, on: str) -> list[ActiveModifier]:
    """An aura reaches its conscious bearer's side in its zone. Of auras with one label, the strongest applies."""
    creature = event.creature
    auras = [
        aura
        for bearer in event.state.creatures.values()
        if bearer.side == creature.side and bearer.zone == creature.zone and bearer.is_active
        if bearer.effects or on in get_statistics(bearer).index.modifiers
        for aura in _list_own_modifiers(Event(event.state, bearer, event.other, event.tags), on)
        if not has_condition(bearer, "unconscious")
    ]
    auras.sort(key=lambda aura: evaluate_formula(aura[0].value, aura[1]))
    return list({aura[0].label: aura for aura in auras}.values())


def _list_own_modifiers(event: Event, on: str) -> list[ActiveModifier]:
    statistics = get_statistics(event.creature)
    active: list[ActiveModifier] = []
    for modifier in statistics.index.modifiers.get(on, ()):
        if evaluate_clauses(modifier.when, event):
            active.append((modifier, statistics.variables))
    counted_names = set()
    for effect in reversed(event.creature.effects):
        modifiers = compile_effect(effect.definition).index.modifiers.get(on)
        if modifiers and effect.name not in counted_names:
            for modifier in modifiers:
                if evaluate_clauses(modifier.when, event, effect):
                    active.append((modifier, get_variables(event.creature, effect)))
                    counted_names.add(effect.name)
    return active


def list_values(modifiers: list[ActiveModifier], kind: str) -> list[int]:
    """Return the constant part of the value of each modifier of `kind`."""
    return [evaluate_formula(modifier.value, variables) for modifier, variables in modifiers if modifier.kind == kind]


def has_flag(event: Event, flag: str) -> bool:
    return bool(list_modifiers(event, flag))


def compute_value(event: Event, on: str, base: int) -> int:
    """Apply the `base`, `bonus`, `minimum` and `percent` modifiers on `on` to `base`, in that order."""
    modifiers = list_modifiers(event, on)
    if not modifiers:
        return base
    value = max([base, *list_values(modifiers, "base")]) + sum(list_values(modifiers, "bonus"))
    value = max([value, *list_values(modifiers, "minimum")])
    for percent in list_values(modifiers, "percent"):
        value = value * percent // 100
    return value


def compute_armor_class(state: GameState, creature: Creature) -> int:
    return compute_value(Event(state, creature), "armor_class", get_statistics(creature).armor_class)


def compute_max_hit_points(state: GameState, creature: Creature) -> int:
    return max(0, compute_value(Event(state, creature), "max_hit_points", get_statistics(creature).max_hit_points))


def compute_speed(state: GameState, creature: Creature) -> int:
    return max(0, compute_value(Event(state, creature), "speed", get_statistics(creature).speed))
