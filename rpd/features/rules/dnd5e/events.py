"""The context that `when` clauses, modifiers and triggers are evaluated in."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache

from rpd.features.rules.core.dice import Variables
from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import has_condition, is_incapacitated
from rpd.features.rules.dnd5e.registry import PREDICATES
from rpd.features.rules.dnd5e.schema import Damage
from rpd.features.rules.dnd5e.statistics import get_statistics
lazy from rpd.features.rules.dnd5e.abilities import AbilityUse
lazy from rpd.features.rules.dnd5e.d20 import D20Test
lazy from rpd.features.rules.dnd5e.damage import DamagePart


@dataclass(slots=True)
class Event:
    """Something that happens to `creature`. Trigger handlers mutate it to change the outcome."""

    state: GameState
    creature: Creature
    other: Creature | None = None
    tags: Collection[str] = ()
    use: AbilityUse | None = None
    test: D20Test | None = None
    extra_damage: list[Damage] = field(default_factory=list)
    damage: list[DamagePart] = field(default_factory=list)
    amount: int = 0
    is_cancelled: bool = False
    bearer: Creature | None = None
    """While a predicate runs, the owner of the modifier or trigger."""
    effect: Effect | None = None
    """While a predicate runs, the effect that grants the modifier or trigger."""


@dataclass(frozen=True, slots=True)
class Activation:
    """The owner of a trigger that fires, and the effect that grants it."""

    bearer: Creature
    effect: Effect | None


def get_variables(creature: Creature, effect: Effect | None = None) -> Variables:
    variables = get_statistics(creature).variables
    return variables | effect.variables if effect and effect.variables else variables


def evaluate_clauses(
    clauses: tuple[str, ...], event: Event, effect: Effect | None = None, bearer: Creature | None = None
) -> bool:
    event.effect, event.bearer = effect, bearer or event.creature
    for alternatives in _parse_clauses(clauses):
        for name, expected in alternatives:
            if _evaluate_atom(name, event) == expected:
                break
        else:
            return False
    return True


@cache
def _parse_clauses(clauses: tuple[str, ...]) -> list[list[tuple[str, bool]]]:
    return [[(atom.removeprefix("!"), not atom.startswith("!")) for atom in clause.split("|")] for clause in clauses]


def _evaluate_atom(name: str, event: Event) -> bool:
    """`self:X` and `other:X` test a creature's tag, size, condition or effect name. Other names are event tags."""
    if predicate := PREDICATES.get(name):
        return predicate(event)
    subject, separator, tag = name.partition(":")
    if not separator or subject not in ("self", "other"):
        return name in event.tags
    creature = event.bearer if subject == "self" else event.other
    if creature is None:
        return False
    statistics = get_statistics(creature)
    return (
        tag in statistics.tags
        or tag == statistics.size
        or has_condition(creature, tag)
        or bool(creature.find_effect(tag))
    )


@PREDICATES.register("same_zone")
def is_in_same_zone(event: Event) -> bool:
    return event.other is not None and event.other.zone == event.creature.zone


def has_positions(state: GameState) -> bool:
    """Return whether zones model distance. With one zone, a ranged attacker is assumed to be over 5 feet away."""
    return state.encounter is not None and len(state.encounter.zones) > 1


@PREDICATES.register("within_5_feet")
def is_within_5_feet(event: Event) -> bool:
    return is_in_same_zone(event) and ("ranged" not in event.tags or has_positions(event.state))


@PREDICATES.register("own_turn")
def is_own_turn(event: Event) -> bool:
    return event.state.is_turn_of(event.bearer or event.creature)


@PREDICATES.register("other_is_source")
def is_other_effect_source(event: Event) -> bool:
    return bool(event.effect and event.other and event.effect.source == event.other.name)


@PREDICATES.register("source_present")
def is_effect_source_present(event: Event) -> bool:
    if event.effect is None or event.effect.source is None:
        return True
    source = event.state.creatures.get(event.effect.source)
    return source is not None and source.is_present


@PREDICATES.register("ally_near_other")
def has_ally_near_other(event: Event) -> bool:
    zone = event.other.zone if event.other else None
    return any(ally.zone == zone and not is_incapacitated(ally) for ally in event.state.list_allies(event.creature))
