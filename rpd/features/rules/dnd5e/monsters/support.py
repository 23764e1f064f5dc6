"""The healing and the self-targeted features that tactics use."""

from functools import lru_cache

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.combat.feature_use import find_use_error
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.monsters.offense import build_targeted_action, find_casting
from rpd.features.rules.dnd5e.monsters.options import can_affect
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.spells.casting import cast_spell
from rpd.features.rules.dnd5e.spells.catalog import Spell, get_spell, get_spell_ability
from rpd.features.rules.dnd5e.spells.planning import index_spell_sources
from rpd.features.rules.dnd5e.statistics import Statistics, get_statistics

OPENING_FEATURES = ("Rage", "Reckless")
EXTRA_ACTION_FEATURE = "Action Surge"


@lru_cache(maxsize=256)
def _list_healing_options(statistics: Statistics) -> list[tuple[Ability, Spell | None]]:
    """Return the abilities that heal in combat, with bonus actions first."""
    spells = [spell for spell in map(get_spell, index_spell_sources(statistics)) if not spell.casting_rounds]
    options: list[tuple[Ability, Spell | None]] = [(get_spell_ability(spell.index), spell) for spell in spells]
    options += [(ability, None) for ability in statistics.abilities.values()]
    healing = [option for option in options if option[0].healing and "revive" not in option[0].tags]
    return sorted(healing, key=lambda option: option[0].cost.action != "bonus_action")


def heal_allies(state: GameState, creature: Creature) -> None:
    """Heal one ally at 0 hit points. Failing that, use a self-only healing feature at half hit points or fewer."""
    options = _list_healing_options(get_statistics(creature))
    if not options:
        return
    fallen = [
        other
        for other in state.creatures.values()
        if other.side == creature.side and other.status in ("dying", "stable")
    ]
    is_bloodied = creature.hit_points * 2 <= compute_max_hit_points(state, creature)
    for ability, spell in options:
        patients = fallen if ability.range != "self" else [creature] if is_bloodied else []
        patient = next((other for other in patients if can_affect(state, creature, ability, other)), None)
        if patient and _apply_healing(state, creature, ability, spell, patient):
            return


def _apply_healing(
    state: GameState, healer: Creature, ability: Ability, spell: Spell | None, patient: Creature
) -> bool:
    action = build_targeted_action((patient.name,))
    if spell and (casting := find_casting(state, healer, spell)):
        cast_spell(state, healer, casting, action)
        return True
    if spell is None and not find_use_error(state, healer, ability):
        use_ability(state, healer, ability, action)
        return True
    return False


def use_opening_features(state: GameState, creature: Creature) -> None:
    """Use the features that strengthen melee attacks, if an enemy is in reach."""
    for name in OPENING_FEATURES:
        is_available = name in get_statistics(creature).abilities and not creature.find_effect(name)
        if is_available and any(enemy.zone == creature.zone for enemy in state.list_enemies(creature)):
            _use_feature(state, creature, name)


def use_extra_action(state: GameState, creature: Creature) -> bool:
    return _use_feature(state, creature, EXTRA_ACTION_FEATURE)


def _use_feature(state: GameState, creature: Creature, name: str) -> bool:
    ability = get_statistics(creature).abilities.get(name)
    if not (ability and creature.is_active and state.list_enemies(creature)):
        return False
    if find_use_error(state, creature, ability) or not can_affect(state, creature, ability, creature):
        return False
    state.ruleset.resolve_action(state, Action(type="use", actor=creature.name, feature=name))
    return True
