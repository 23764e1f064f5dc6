"""Lists the actions that a creature has but cannot take now."""

from collections.abc import Iterator

from rpd.features.rules.core.actions import UnavailableAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.combat.attacks import list_offhand_attacks
from rpd.features.rules.dnd5e.combat.feature_use import find_use_error, index_abilities
from rpd.features.rules.dnd5e.combat.movement import find_move_error, find_stand_error
from rpd.features.rules.dnd5e.combat.standard_actions import STANDARD_ACTIONS, select_standard_ability
from rpd.features.rules.dnd5e.economy import find_cost_error
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.spells.catalog import Spell, get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import (
    find_casting_error,
    index_spell_sources,
    iterate_castings,
    list_available_slots,
)
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import find_no_target_error

type _Candidate = tuple[str, str, tuple[str, str] | None]
"""(label, action type, the error code and message)."""


def list_unavailable_actions(state: GameState, creature: Creature) -> list[UnavailableAction]:
    legal_labels = {legal.label for legal in state.ruleset.list_legal_actions(state, creature)}
    return [
        UnavailableAction(label, action_type, *error)
        for label, action_type, error in dict.fromkeys(_iter_candidates(state, creature))
        if error and label not in legal_labels
    ]


def _iter_candidates(state: GameState, creature: Creature) -> Iterator[_Candidate]:
    for attack in (*get_statistics(creature).attacks, *list_offhand_attacks(state, creature)):
        yield attack.name, "attack", _find_ability_error(state, creature, attack)
    for name, (ability, _) in index_abilities(creature).items():
        yield name, "use", find_use_error(state, creature, ability) or find_no_target_error(state, creature, ability)
    for spell in map(get_spell, index_spell_sources(get_statistics(creature))):
        yield spell.name, "cast", _find_spell_error(state, creature, spell)
    for action_type, ability in STANDARD_ACTIONS.items():
        selected = select_standard_ability(state, creature, action_type)
        yield ability.name, action_type, _find_ability_error(state, creature, selected)
    yield "Stand", "stand", find_stand_error(state, creature)
    for zone in state.encounter.zones if state.encounter else ():
        if zone != creature.zone:
            yield f"Move to {zone}", "move", find_move_error(state, creature, zone)


def _find_spell_error(state: GameState, creature: Creature, spell: Spell) -> tuple[str, str] | None:
    casting = next(iterate_castings(creature, spell, list_available_slots(creature)), None)
    if casting is None:
        return "no_spell_slot", f"{creature.name} has no spell slot or use left for {spell.name}."
    if casting.cost.action == "reaction":
        return "reaction_only", f"{spell.name} is cast as a reaction."
    return (
        find_cost_error(state, creature, casting.cost)
        or find_casting_error(state, creature, casting)
        or find_no_target_error(state, creature, get_spell_ability(spell.index))
    )


def _find_ability_error(state: GameState, creature: Creature, ability: Ability) -> tuple[str, str] | None:
    return find_cost_error(state, creature, ability.cost) or find_no_target_error(state, creature, ability)
