"""The predicates that the `when` clauses of spells use."""

from functools import partial

from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.economy import count_remaining_actions
from rpd.features.rules.dnd5e.effects import is_immune
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import has_flag, list_modifiers
from rpd.features.rules.dnd5e.registry import PREDICATES
from rpd.features.rules.dnd5e.spells.catalog import ACTIVE_SUFFIX
from rpd.features.rules.dnd5e.statistics import get_statistics


def has_other_hit_points_within(limit: int, event: Event) -> bool:
    return event.other is not None and event.other.hit_points <= limit


def has_other_intelligence_above(score: int, event: Event) -> bool:
    return event.other is not None and get_statistics(event.other).scores["int"] > score


def has_reached_count(minimum: int, event: Event) -> bool:
    return event.effect is not None and event.effect.variables["COUNT"] >= minimum


def has_spent_action(action: str, event: Event) -> bool:
    return bool(event.creature.turn_usage.get(action))


PREDICATES.update(
    {f"other_hp_at_most_{limit}": partial(has_other_hit_points_within, limit) for limit in (20, 30, 40, 50, 100, 150)}
    | {f"other_int_above_{score}": partial(has_other_intelligence_above, score) for score in (3, 4)}
    | {f"count_at_least_{minimum}": partial(has_reached_count, minimum) for minimum in (1, 4, 10)}
    | {f"has_spent_{action}": partial(has_spent_action, action) for action in ("action", "bonus_action")}
)


@PREDICATES.register("has_spent_every_action")
def has_spent_every_action(event: Event) -> bool:
    return count_remaining_actions(event.state, event.creature, "action") < 1


@PREDICATES.register("other_is_dead")
def is_other_dead(event: Event) -> bool:
    return event.other is not None and event.other.status == "dead"


@PREDICATES.register("other_is_unwilling")
def is_other_unwilling(event: Event) -> bool:
    return event.other is not None and event.other.side != event.creature.side


@PREDICATES.register("other_is_fighting")
def is_other_fighting(event: Event) -> bool:
    return event.state.encounter is not None and is_other_unwilling(event)


@PREDICATES.register("other_is_spell_bearer")
def is_other_spell_bearer(event: Event) -> bool:
    return event.other is event.bearer


@PREDICATES.register("other_is_charmable")
def is_other_charmable(event: Event) -> bool:
    return event.other is not None and not is_immune(event.state, event.other, "charmed", event.creature, event.tags)


@PREDICATES.register("other_is_immune_to_poison")
def is_other_immune_to_poison(event: Event) -> bool:
    if event.other is None:
        return False
    modifiers = list_modifiers(Event(event.state, event.other, event.creature, ("poison",)), "damage_taken")
    return any(modifier.kind == "immunity" for modifier, _ in modifiers)


@PREDICATES.register("other_on_caster_side")
def is_other_on_caster_side(event: Event) -> bool:
    caster = event.state.creatures.get(event.effect.source or "") if event.effect else None
    return bool(caster and event.other and caster.side == event.other.side)


@PREDICATES.register("other_is_marked")
def is_other_marked(event: Event) -> bool:
    """Return whether the other creature bears the creature's own casting of the spell that grants the clause."""
    if event.effect is None or event.other is None:
        return False
    return _bears_spell(event.other, event.effect.name.removesuffix(ACTIVE_SUFFIX), event.creature)


@PREDICATES.register("hunters_mark_is_free")
def is_hunters_mark_free(event: Event) -> bool:
    creatures = event.state.creatures.values()
    return not any(other.is_active and _bears_spell(other, "Hunter's Mark", event.creature) for other in creatures)


@PREDICATES.register("is_revealed")
def is_invisibility_negated(event: Event) -> bool:
    state, creature = event.state, event.creature
    return has_flag(Event(state, creature), "revealed") or bool(
        event.other and has_flag(Event(state, event.other, creature), "sees_invisible")
    )


def _bears_spell(creature: Creature, name: str, caster: Creature) -> bool:
    return any((effect.name, effect.source) == (name, caster.name) for effect in creature.effects)
