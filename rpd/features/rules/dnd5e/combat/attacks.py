"""The `attack` action."""

from collections.abc import Iterator
from dataclasses import replace

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.errors import IllegalAction, match_prefix
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.characters.items import find_item
from rpd.features.rules.dnd5e.economy import can_pay_cost
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import has_flag
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS, LEGAL_ACTION_PROVIDERS
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import build_legal_action, is_in_range
lazy from rpd.features.rules.dnd5e.class_features.attack_options import prepare_declared_features
lazy from rpd.features.rules.dnd5e.monsters.multiattack import is_attack_permitted

OFFHAND_SUFFIX = " (off-hand)"
THROWN_SUFFIX = " (thrown)"
LIGHT_ATTACK_PREFIX = "light_attack:"
"""With a weapon's name, the key in `Creature.turn_usage` that enables two-weapon fighting."""


@ACTION_HANDLERS.register("attack")
def resolve_attack(state: GameState, action: Action) -> None:
    actor = state.get_actor(action.actor)
    attack = select_attack(state, actor, action)
    prepare_declared_features(state, actor, attack, action)
    use_ability(state, actor, attack, action)
    if state.encounter and attack.cost.action == "attack" and "light" in attack.tags:
        actor.turn_usage[LIGHT_ATTACK_PREFIX + attack.name.removesuffix(THROWN_SUFFIX)] = 1


def list_offhand_attacks(state: GameState, creature: Creature) -> list[Ability]:
    """Return the bonus attacks that this turn's attacks with another light melee weapon allow."""
    used_weapons = [
        key.removeprefix(LIGHT_ATTACK_PREFIX) for key in creature.turn_usage if key.startswith(LIGHT_ATTACK_PREFIX)
    ]
    statistics = get_statistics(creature)
    if not used_weapons or "shield" in statistics.tags:
        return []
    melee_weapons = {attack.name for attack in statistics.attacks if {"light", "melee"} <= set(attack.tags)}
    return [
        _build_offhand_attack(state, creature, attack)
        for attack in statistics.attacks
        if (weapon := attack.name.removesuffix(THROWN_SUFFIX)) in melee_weapons
        and any(
            used != weapon or creature.inventory.get(weapon, 0) > 1 for used in used_weapons if used in melee_weapons
        )
    ]


def _build_offhand_attack(state: GameState, creature: Creature, attack: Ability) -> Ability:
    """A positive ability modifier is removed from the damage, unless `creature` has the flag `offhand_modifier`."""
    variable, damage = "DEX" if "dex" in attack.tags else "STR", attack.damage
    if (
        damage
        and get_statistics(creature).variables[variable] > 0
        and not has_flag(Event(state, creature), "offhand_modifier")
    ):
        damage = (replace(damage[0], formula=f"{damage[0].formula}-{variable}"), *damage[1:])
    name, tags = attack.name + OFFHAND_SUFFIX, (*attack.tags, "offhand")
    return replace(attack, name=name, cost=Cost("bonus_action"), tags=tags, damage=damage)


def select_attack(state: GameState, actor: Creature, action: Action) -> Ability:
    """Return the first usable form of `action.weapon`, such as thrown or off-hand, or of any weapon by default."""
    attacks = get_statistics(actor).attacks
    if not attacks:
        raise IllegalAction("no_attack", f"{actor.name} has no attack.")
    attacks = (*attacks, *list_offhand_attacks(state, actor))
    if action.weapon:
        names, item = [attack.name for attack in attacks], find_item(action.weapon)
        name = item.name if item and item.name in names else match_prefix(action.weapon, names, "weapon")
        attacks = tuple(
            attack
            for attack in attacks
            if name
            in (
                attack.name,
                base_name := attack.name.removesuffix(OFFHAND_SUFFIX),
                base_name.removesuffix(THROWN_SUFFIX),
            )
        )
    attacks = tuple(attack for attack in attacks if is_attack_permitted(actor, attack)) or attacks
    targets = [state.get_creature(name) for name in action.target_names]
    in_range = [attack for attack in attacks if all(is_in_range(state, actor, attack, target) for target in targets)]
    return next((attack for attack in in_range if can_pay_cost(state, actor, attack.cost)), (in_range or attacks)[0])


@LEGAL_ACTION_PROVIDERS.register("attack")
def list_attack_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    for attack in (*get_statistics(creature).attacks, *list_offhand_attacks(state, creature)):
        if can_pay_cost(state, creature, attack.cost) and is_attack_permitted(creature, attack):
            action = Action(type="attack", actor=creature.name, weapon=attack.name)
            if (legal_action := build_legal_action(state, creature, attack, action)).target_names:
                yield legal_action
