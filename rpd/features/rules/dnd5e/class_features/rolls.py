"""Trigger handlers that change a roll, its damage or its consequences."""

import re

from rpd.features.rules.dnd5e.d20 import reroll_test
from rpd.features.rules.dnd5e.damage import grant_temporary_hit_points
from rpd.features.rules.dnd5e.economy import count_remaining_resource, restore_resource
from rpd.features.rules.dnd5e.effects import apply_effect
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Damage, EffectDefinition, Modifier
from rpd.features.rules.dnd5e.statistics import get_statistics

MULTIATTACK_DEFENSE = EffectDefinition(
    "Multiattack Defense",
    modifiers=(Modifier("bonus", "attacked", "-4", ("other_is_source",)),),
    rounds=0,
    boundary="end",
)


@TRIGGER_HANDLERS.register("protection_style")
def impose_disadvantage(event: Event, activation: Activation) -> None:
    event.tags = {*event.tags, "disadvantage"}


@TRIGGER_HANDLERS.register("sacred_weapon")
def mark_attack_magical(event: Event, activation: Activation) -> None:
    event.tags = {*event.tags, "magical"}


@TRIGGER_HANDLERS.register("multiattack_defense")
def apply_multiattack_defense(event: Event, activation: Activation) -> None:
    if event.other and event.state.is_turn_of(event.other) and not event.creature.find_effect(MULTIATTACK_DEFENSE.name):
        apply_effect(event.state, event.creature, MULTIATTACK_DEFENSE, event.other)


@TRIGGER_HANDLERS.register("uncanny_dodge")
def halve_damage(event: Event, activation: Activation) -> None:
    reduce_damage(event, (sum(part.amount for part in event.damage) + 1) // 2)


def reduce_damage(event: Event, reduction: int) -> None:
    """Subtract `reduction` from the parts of `event.damage`, in proportion to their amounts."""
    total = sum(part.amount for part in event.damage)
    remaining = max(0, total - reduction)
    for part in event.damage:
        share = part.amount * remaining // total if total else 0
        total, remaining, part.amount = total - part.amount, remaining - share, share


@TRIGGER_HANDLERS.register("brutal_critical")
def apply_brutal_critical(event: Event, activation: Activation) -> None:
    _add_weapon_dice(event, "Brutal Critical", get_variables(event.creature)["BRUTAL_DICE"])


@TRIGGER_HANDLERS.register("savage_attacks")
def apply_savage_attacks(event: Event, activation: Activation) -> None:
    _add_weapon_dice(event, "Savage Attacks", 1)


def _add_weapon_dice(event: Event, name: str, die_count: int) -> None:
    """The dice are rolled here and added as a constant, which a critical hit does not double."""
    damage = event.use.ability.damage if event.use and "weapon" in event.tags else ()
    if damage and (die := re.search(r"d\d+", damage[0].formula)):
        amount = event.state.dice.roll_formula(f"{die_count}{die[0]}")
        event.state.report_roll(event.creature, name, amount)
        event.state.report_line(f"{event.creature.name} adds {name}.")
        event.extra_damage.append(Damage(str(amount), ""))


@TRIGGER_HANDLERS.register("feature_reroll")
def reroll_failed_test(event: Event, activation: Activation) -> None:
    reroll_test(event)


@TRIGGER_HANDLERS.register("indomitable_might")
def raise_total_to_strength(event: Event, activation: Activation) -> None:
    if event.test:
        event.test.bonus += max(0, get_statistics(event.creature).scores["str"] - event.test.total)


@TRIGGER_HANDLERS.register("stroke_of_luck")
def apply_stroke_of_luck(event: Event, activation: Activation) -> None:
    if event.test and event.test.kind == "attack":
        event.test.forced_outcome = True
    elif event.test:
        event.test.face = 20


@TRIGGER_HANDLERS.register("dark_ones_blessing")
def apply_dark_ones_blessing(event: Event, activation: Activation) -> None:
    variables = get_variables(event.creature)
    grant_temporary_hit_points(event.state, event.creature, max(1, variables["CHA"] + variables["WARLOCK_LEVEL"]))


@TRIGGER_HANDLERS.register("superior_inspiration")
def apply_superior_inspiration(event: Event, activation: Activation) -> None:
    _refill_empty_resource(event, "Bardic Inspiration", 1)


@TRIGGER_HANDLERS.register("perfect_self")
def apply_perfect_self(event: Event, activation: Activation) -> None:
    _refill_empty_resource(event, "Ki", 4)


def _refill_empty_resource(event: Event, name: str, amount: int) -> None:
    if not count_remaining_resource(event.creature, name):
        restore_resource(event.creature, name, amount)
        event.state.report_line(f"{event.creature.name} regains {amount} {name}.")
