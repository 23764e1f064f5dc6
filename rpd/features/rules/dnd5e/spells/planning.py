"""Selects the source, level and cost of a casting, and checks the limits on casting."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.economy import count_remaining_resource
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_value, has_flag
from rpd.features.rules.dnd5e.schema import Cost
from rpd.features.rules.dnd5e.spells.catalog import Spell, get_spell, get_spell_ability
from rpd.features.rules.dnd5e.srd import get_entry
from rpd.features.rules.dnd5e.statistics import Spellcasting, Statistics, get_statistics

type Slot = tuple[int, str]
"""(level, resource name)."""

MAX_SPELL_LEVEL = 9
PACT_SLOT = "pact_slot"
RITUAL_ROUNDS = 100
BONUS_ACTION_SPELL = "bonus action spell"
NON_CANTRIP_SPELL = "spell other than an action cantrip"
ACTION_SPELL = "action spell"


@dataclass(frozen=True, slots=True)
class Casting:
    """A plan for `casting.cast_spell`. A scroll or a feature builds its own, or replaces fields of one."""

    spell: Spell
    source: Spellcasting
    level: int
    cost: Cost
    is_ritual: bool = False
    features: tuple[str, ...] = ()
    """The declared features that alter it, such as Metamagic options."""

    @property
    def casting_rounds(self) -> int:
        return self.spell.casting_rounds + (RITUAL_ROUNDS if self.is_ritual else 0)


@lru_cache(maxsize=256)
def index_spell_sources(statistics: Statistics) -> dict[str, list[Spellcasting]]:
    """Return the sources of each known spell by index, with the highest save DC first."""
    sources: dict[str, list[Spellcasting]] = {}
    for source in sorted(statistics.spellcasting, key=lambda source: -source.save_dc):
        for index in dict.fromkeys((*source.spells, *source.innate_resources)):
            sources.setdefault(index, []).append(source)
    return sources


def list_available_slots(creature: Creature) -> list[Slot]:
    """Return the kinds of slot that remain, lowest level first. A pact slot precedes another of its level."""
    statistics = get_statistics(creature)
    slots = [(level, f"spell_slot_{level}") for level in range(1, MAX_SPELL_LEVEL + 1)]
    slots.append((statistics.variables.get("PACT_LEVEL", 0), PACT_SLOT))
    return sorted(
        (level, name)
        for level, name in slots
        if name in statistics.resources and count_remaining_resource(creature, name)
    )


def iterate_castings(creature: Creature, spell: Spell, slots: list[Slot]) -> Iterator[Casting]:
    """Yield each affordable casting of `spell`: those that need no slot, then by ascending level."""
    sources = index_spell_sources(get_statistics(creature)).get(spell.index, ())
    for source in sources:
        resource = source.innate_resources.get(spell.index, None if spell.level else "")
        if resource is not None and (not resource or count_remaining_resource(creature, resource)):
            level = source.innate_levels.get(spell.index, spell.level)
            yield Casting(spell, source, level, Cost(spell.action_cost, resource))
    slot_source = next((source for source in sources if spell.index not in source.innate_resources), None)
    for level, resource in slots:
        if slot_source and 0 < spell.level <= level:
            yield Casting(spell, slot_source, level, Cost(spell.action_cost, resource))


def plan_casting(actor: Creature, action: Action) -> Casting:
    """Return the casting that `action` requests. A spell that `actor` knows only as a ritual is cast as one."""
    spell = get_spell(get_entry("spells", action.spell, "spell")["index"])
    statistics = get_statistics(actor)
    known = index_spell_sources(statistics)
    ritual_source = next((source for source in statistics.spellcasting if spell.index in source.rituals), None)
    if action.options.get("ritual") or (ritual_source and spell.index not in known):
        if ritual_source is None:
            rituals = [get_spell(index).name for source in statistics.spellcasting for index in source.rituals]
            raise IllegalAction("not_a_ritual", f"{actor.name} cannot cast {spell.name} as a ritual.", rituals)
        if action.level not in (None, spell.level):
            raise IllegalAction(
                "invalid_level", f"The ritual {spell.name} has level {spell.level}, not {action.level}."
            )
        return Casting(spell, ritual_source, spell.level, Cost(), is_ritual=True)
    if spell.index not in known:
        names = [get_spell(index).name for index in known]
        raise IllegalAction("spell_not_prepared", f"{actor.name} does not have {spell.name} known or prepared.", names)
    return _select_level(actor, spell, action.level)


def _select_level(actor: Creature, spell: Spell, level: int | None) -> Casting:
    """A casting with a fixed level, from a pact slot or an innate use, also serves a request for a lower `level`."""
    castings = list(iterate_castings(actor, spell, list_available_slots(actor)))
    options = list(dict.fromkeys(f"level {casting.level}" for casting in castings))
    if level is not None and not spell.level <= level <= (MAX_SPELL_LEVEL if spell.level else 0):
        raise IllegalAction("invalid_level", f"{spell.name} cannot be cast at level {level}.", options)
    exact = [casting for casting in castings if level in (None, casting.level)]
    higher = [
        casting
        for casting in castings
        if casting.level > (level or 0) and not casting.cost.resource.startswith("spell_slot")
    ]
    if not exact and not higher:
        level_text = f" at level {level}" if level else ""
        message = f"{actor.name} has no spell slot or use left for {spell.name}{level_text}."
        raise IllegalAction("no_spell_slot", message, options)
    return (exact or higher)[0]


def find_casting_error(state: GameState, actor: Creature, casting: Casting) -> tuple[str, str] | None:
    """Return the error code and message if a rule other than the cost forbids `casting` now."""
    spell = casting.spell
    if has_flag(Event(state, actor, tags=get_spell_ability(spell.index).tags), "cannot_cast"):
        return "cannot_cast", f"{actor.name} cannot cast {spell.name} in the current state."
    if state.encounter is None:
        return None
    if casting.casting_rounds:
        return "casting_time", f"{spell.name} takes {casting.casting_rounds} rounds, too long for an encounter."
    recorded, added = state.encounter.turn_flags, list_turn_flags(actor, casting)
    bonus_flag, other_flag, action_flag = (
        f"{actor.name}/{kind}" for kind in (BONUS_ACTION_SPELL, NON_CANTRIP_SPELL, ACTION_SPELL)
    )
    if (bonus_flag in recorded and other_flag in added) or (other_flag in recorded and bonus_flag in added):
        return "bonus_action_spell", "A turn with a bonus action spell allows no other spell except an action cantrip."
    is_hasted = action_flag in added and actor.find_effect("Haste")
    if is_hasted and recorded.count(action_flag) + 1 >= compute_value(Event(state, actor), "action", 1):
        return "action_spent", f"{actor.name} cannot cast a spell with the additional action of Haste."
    return None


def list_turn_flags(actor: Creature, casting: Casting) -> list[str]:
    """Return the entries of `Encounter.turn_flags` that record `casting`."""
    action = casting.cost.action
    kinds = {
        BONUS_ACTION_SPELL: action == "bonus_action",
        NON_CANTRIP_SPELL: action != "action" or casting.level > 0,
        ACTION_SPELL: action == "action",
    }
    return [f"{actor.name}/{kind}" for kind, applies in kinds.items() if applies]
