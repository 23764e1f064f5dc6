"""The `cast` action."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.dice import Variables
from rpd.features.rules.core.durations import advance_time
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.economy import can_pay_cost, pay_cost
from rpd.features.rules.dnd5e.effects import end_concentration, end_unused_concentration
from rpd.features.rules.dnd5e.events import Event, get_variables
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS, LEGAL_ACTION_PROVIDERS
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.sheet import is_monster_sheet
from rpd.features.rules.dnd5e.spells.catalog import Spell, get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import (
    Casting,
    find_casting_error,
    index_spell_sources,
    iterate_castings,
    list_available_slots,
    list_turn_flags,
    plan_casting,
)
from rpd.features.rules.dnd5e.spells.zones import ZONE, select_zone_index
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import (
    build_action_tags,
    compute_target_limit,
    list_candidates,
    select_targets,
)
from rpd.features.rules.dnd5e.triggers import fire_hook
lazy from rpd.features.rules.dnd5e.class_features.spell_options import adjust_casting, adjust_spell_ability

CANTRIP_TIER_LEVELS = (0, 5, 11, 17)


@ACTION_HANDLERS.register("cast")
def resolve_cast(state: GameState, action: Action) -> None:
    """`action.options` takes `ritual`, `choice` for a spell with alternatives, and `form` for a transformation."""
    actor = state.get_actor(action.actor)
    cast_spell(state, actor, adjust_casting(state, actor, plan_casting(actor, action), action), action)


def cast_spell(
    state: GameState,
    actor: Creature,
    casting: Casting,
    action: Action,
    *,
    ability: Ability | None = None,
    tags: Collection[str] = (),
) -> AbilityUse | None:
    """Pay for and resolve `casting`. `ability` replaces that of the spell. Return None if it is countered.

    A `spell_cast` trigger can change `event.use` before it is applied.
    """
    if error := find_casting_error(state, actor, casting):
        labels = [legal.label for legal in list_cast_actions(state, actor)]
        raise IllegalAction(*error, labels)
    pay_cost(state, actor, casting.cost)
    ability = ability or get_spell_ability(casting.spell.index, select_choice(casting.spell, action), casting.level)
    ability = adjust_spell_ability(actor, casting, ability)
    variables = {**get_variables(actor), **build_spell_variables(actor, casting)}
    targets = select_targets(state, actor, ability, action, variables)
    if ability.is_area and state.encounter:
        variables[ZONE] = select_zone_index(state, actor, ability, action, targets)
    _record_casting(state, actor, casting)
    use = AbilityUse(state, actor, ability, variables, {*tags, *build_action_tags(action)}, action, targets)
    event = Event(state, actor, targets[0] if targets else None, {*ability.tags, *tags, ability.name}, use)
    if fire_hook("spell_cast", event).is_cancelled:
        state.report_line(f"{ability.name} has no effect.")
        return None
    apply_ability(use, use.targets)
    if ability.concentration_rounds:
        end_unused_concentration(state, actor)
    fire_hook("ability_used", event)
    return use


def build_spell_variables(actor: Creature, casting: Casting) -> Variables:
    """`TIER` is the die count of a damage cantrip, from 1 to 4."""
    statistics, source = get_statistics(actor), casting.source
    level = source.caster_level if is_monster_sheet(actor.sheet) else statistics.level
    return {
        "DC": source.save_dc,
        "SPELL_ATTACK": source.attack_bonus,
        "MOD": statistics.variables.get(source.ability.upper(), 0),
        "SLOT": casting.level,
        "UPCAST": casting.level - casting.spell.level,
        "TIER": sum(level >= minimum for minimum in CANTRIP_TIER_LEVELS),
        **casting.spell.mechanics.variables,
    }


def select_choice(spell: Spell, action: Action) -> str:
    """Return the alternative of `spell` that `action` names, or an empty string."""
    choice = action.options.get("choice") or action.kind or action.damage_type or action.condition
    return match_name(str(choice), spell.choices, "choice") if choice and spell.choices else ""


def _record_casting(state: GameState, actor: Creature, casting: Casting) -> None:
    """Report `casting`, and spend its time. A long casting time needs concentration."""
    spell = casting.spell
    if casting.casting_rounds:
        end_concentration(state, actor)
        advance_time(state, casting.casting_rounds)
    if state.encounter:
        state.encounter.turn_flags += list_turn_flags(actor, casting)
    level_text = f" at level {casting.level}" if casting.level > spell.level else ""
    state.report_line(f"{actor.name} casts {spell.name}{' as a ritual' if casting.is_ritual else level_text}.")
    state.report_fact("cast", actor=actor.name, name=spell.name, level=casting.level)


@LEGAL_ACTION_PROVIDERS.register("cast")
def list_cast_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    """List each castable spell at its lowest available level. Reaction spells are offered by their triggers."""
    indexes = index_spell_sources(get_statistics(creature))
    if not indexes:
        return
    slots = list_available_slots(creature)
    payable = [cost for cost in ("action", "bonus_action") if can_pay_cost(state, creature, Cost(cost))]
    for spell in map(get_spell, indexes):
        casting = next(iterate_castings(creature, spell, slots), None) if spell.action_cost in payable else None
        if casting is None or find_casting_error(state, creature, casting):
            continue
        ability = get_spell_ability(spell.index)
        names = tuple(other.name for other in list_candidates(state, creature, ability))
        if "other_is_dead" in ability.requires:
            names = tuple(member.name for member in state.list_party() if member.status == "dead")
        limit = (
            len(names) if ability.is_area else compute_target_limit(ability, build_spell_variables(creature, casting))
        )
        if names or ability.is_area:
            action = _build_action(creature.name, spell.name)
            yield LegalAction(spell.name, action, spell.action_cost, names, limit, ability.is_area)


@lru_cache(maxsize=1024)
def _build_action(actor_name: str, spell_name: str) -> Action:
    return Action(type="cast", actor=actor_name, spell=spell_name)
