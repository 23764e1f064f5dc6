"""Offers Shield, Counterspell and Hellish Rebuke when their triggers occur."""

from dataclasses import replace
from functools import partial

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Cost, Grant, Trigger
from rpd.features.rules.dnd5e.spells.ability_handlers import overcome_spell_level
from rpd.features.rules.dnd5e.spells.casting import cast_spell
from rpd.features.rules.dnd5e.spells.catalog import get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import (
    Casting,
    find_casting_error,
    index_spell_sources,
    iterate_castings,
    list_available_slots,
)
from rpd.features.rules.dnd5e.statistics import Statistics
from rpd.features.rules.dnd5e.targeting import list_candidates

SHIELD_BONUS = 5

_REACTION = Cost("reaction")
REACTION_TRIGGERS = frozendict(
    {
        "shield": (
            Trigger("before_hit", "Shield", ("shield_prevents_hit", "!self:Shield"), cost=_REACTION),
            Trigger("before_damage", "Shield", ("Magic Missile", "!self:Shield"), cost=_REACTION),
        ),
        "hellish-rebuke": (Trigger("damaged", "Hellish Rebuke", cost=_REACTION),),
        "counterspell": (Trigger("spell_cast", "Counterspell", ("can_be_countered",), cost=_REACTION, scope="enemy"),),
    }
)
"""By spell index. `add_reaction_spells` adds the handler, and the clause that the spell can be cast."""


def add_reaction_spells(statistics: Statistics) -> Statistics:
    known = index_spell_sources(statistics) if statistics.spellcasting else {}
    triggers = tuple(
        replace(trigger, when=(*trigger.when, f"can_cast_{index}"), handler=f"cast_{index}")
        for index in REACTION_TRIGGERS
        if index in known
        for trigger in REACTION_TRIGGERS[index]
    )
    return statistics.add_grants([Grant("Reaction spells", triggers=triggers)]) if triggers else statistics


def _plan_reaction(index: str, event: Event, caster: Creature) -> tuple[Casting, Creature] | None:
    """Return the casting and its target. Counterspell takes the lowest level that needs no check, if it has one."""
    state, ability = event.state, get_spell_ability(index)
    castings = list(iterate_castings(caster, get_spell(index), list_available_slots(caster)))
    if not castings or find_casting_error(state, caster, castings[0]):
        return None
    target = caster if ability.range == "self" else event.other if caster is event.creature else event.creature
    if target is None or target not in list_candidates(state, caster, ability):
        return None
    level = event.use.variables["SLOT"] if index == "counterspell" and event.use else 0
    return next((casting for casting in castings if casting.level >= level), castings[0]), target


def can_cast_reaction(index: str, event: Event) -> bool:
    return _plan_reaction(index, event, event.bearer or event.creature) is not None


def cast_reaction(index: str, event: Event, activation: Activation) -> None:
    """The trigger has paid the reaction, so the casting costs only its slot."""
    caster = activation.bearer
    if (plan := _plan_reaction(index, event, caster)) is None:
        return
    casting, target = plan
    casting = replace(casting, cost=replace(casting.cost, action="free"))
    action = Action(type="cast", actor=caster.name, spell=index, target=target.name)
    use = cast_spell(event.state, caster, casting, action)
    if index == "counterspell" and use and event.use:
        event.is_cancelled = overcome_spell_level(use, event.use.variables["SLOT"])


PREDICATES.update({f"can_cast_{index}": partial(can_cast_reaction, index) for index in REACTION_TRIGGERS})
TRIGGER_HANDLERS.update({f"cast_{index}": partial(cast_reaction, index) for index in REACTION_TRIGGERS})


@PREDICATES.register("shield_prevents_hit")
def can_shield_prevent_hit(event: Event) -> bool:
    test = event.test
    return test is not None and test.dc is not None and not replace(test, dc=test.dc + SHIELD_BONUS).is_success


@PREDICATES.register("can_be_countered")
def can_be_countered(event: Event) -> bool:
    """A foe does not spend a slot on a cantrip."""
    is_player = event.bearer is not None and event.bearer.is_player
    return event.use is not None and not event.is_cancelled and (is_player or "cantrip" not in event.tags)
