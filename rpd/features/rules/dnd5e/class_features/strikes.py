"""Features that make additional attacks, and the monk's reactions to and uses of them."""

from dataclasses import replace

from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.class_features.parameters import match_variant
from rpd.features.rules.dnd5e.class_features.rolls import reduce_damage
from rpd.features.rules.dnd5e.d20 import roll_save
from rpd.features.rules.dnd5e.damage import DamagePart, deal_damage, roll_damage
from rpd.features.rules.dnd5e.economy import can_pay_cost, pay_cost
from rpd.features.rules.dnd5e.effects import remove_condition
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import is_in_range

OPEN_HAND_TECHNIQUES = ("prone", "push", "no reactions", "none")
RETURN_MISSILE = Ability(
    "Return Missile",
    Cost("free", "Ki"),
    range="ranged",
    range_feet=20,
    long_range_feet=60,
    tags=("weapon", "ranged", "dex"),
    attack="DEX+PROF",
    damage=(Damage("1dMARTIAL_DIE+DEX", "piercing"),),
)


def _make_attack(use: AbilityUse, attack: Ability, target: Creature, *tags: str) -> None:
    apply_ability(replace(use, ability=attack, tags={*use.tags, *tags}, shared_damage=None), [target])


def _index_reaching_attacks(state: GameState, actor: Creature, target: Creature, tag: str) -> dict[str, Ability]:
    attacks = get_statistics(actor).attacks
    return {
        attack.name: attack for attack in attacks if tag in attack.tags and is_in_range(state, actor, attack, target)
    }


@PREDICATES.register("other_in_weapon_range")
def is_other_in_weapon_range(event: Event) -> bool:
    tag = "ranged" if "ranged" in event.tags else "weapon"
    return event.other is not None and bool(_index_reaching_attacks(event.state, event.creature, event.other, tag))


@ABILITY_HANDLERS.register("feature_weapon_attack")
def make_weapon_attack(use: AbilityUse, target: Creature) -> None:
    """Attack with `Action.weapon`, or the first weapon in range. A melee feature needs a melee weapon."""
    tag = "melee" if use.ability.range == "melee" else "ranged" if "ranged" in use.ability.tags else "weapon"
    if attacks := _index_reaching_attacks(use.state, use.actor, target, tag):
        name = (use.action.weapon if use.action else None) or next(iter(attacks))
        _make_attack(use, attacks[match_name(name, attacks, "weapon")], target)


def make_unarmed_strike(use: AbilityUse, target: Creature, *tags: str) -> None:
    attack = next((attack for attack in get_statistics(use.actor).attacks if "unarmed" in attack.tags), None)
    if attack is None:
        raise IllegalAction("no_attack", f"{use.actor.name} has no unarmed strike in this form.")
    _make_attack(use, attack, target, *tags)


ABILITY_HANDLERS.register("feature_unarmed_strike")(make_unarmed_strike)


@ABILITY_HANDLERS.register("flurry_of_blows")
def make_flurry_strike(use: AbilityUse, target: Creature) -> None:
    make_unarmed_strike(use, target, f"open_hand_{match_variant(use.action, OPEN_HAND_TECHNIQUES, 'prone')}")


@TRIGGER_HANDLERS.register("deflect_missiles")
def deflect_missile(event: Event, activation: Activation) -> None:
    state, monk, attacker = event.state, event.creature, event.other
    variables = get_variables(monk)
    reduction = state.dice.roll_formula("1d10+DEX+MONK_LEVEL", variables)
    state.report_roll(monk, "Deflect Missiles", reduction)
    reduce_damage(event, reduction)
    if attacker is None or any(part.amount for part in event.damage):
        return
    if (
        is_in_range(state, monk, RETURN_MISSILE, attacker)
        and can_pay_cost(state, monk, RETURN_MISSILE.cost)
        and state.confirm_reaction(monk, RETURN_MISSILE.name, f"{monk.name} can throw the missile back for 1 Ki.")
    ):
        pay_cost(state, monk, RETURN_MISSILE.cost)
        apply_ability(AbilityUse(state, monk, RETURN_MISSILE, variables), [attacker])


@TRIGGER_HANDLERS.register("slow_fall")
def reduce_falling_damage(event: Event, activation: Activation) -> None:
    reduce_damage(event, 5 * get_variables(event.creature)["MONK_LEVEL"])


@ABILITY_HANDLERS.register("quivering_palm")
def end_vibrations(use: AbilityUse, target: Creature) -> None:
    state, variables = use.state, use.variables
    remove_condition(state, target, "Quivering Palm")
    if roll_save(state, target, "con", 8 + variables["PROF"] + variables["WIS"], other=use.actor).is_success:
        parts = roll_damage(Event(state, use.actor, target), [Damage("10d10", "necrotic")], variables)
    else:
        target.temporary_hit_points = 0
        parts = [DamagePart(target.hit_points, "")]
    deal_damage(state, target, parts, use.actor)
