"""Damage, healing, dropping to 0 hit points and death."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rpd.features.rules.core.dice import Variables, evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.results import Private, describe_health
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.d20 import roll_d20_test, roll_save
from rpd.features.rules.dnd5e.effects import (
    apply_effect,
    end_concentration,
    find_concentration,
    release_dependent_effects,
    remove_condition,
)
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points, has_flag, list_modifiers, list_values
from rpd.features.rules.dnd5e.schema import Damage, EffectDefinition
from rpd.features.rules.dnd5e.triggers import fire_hook

DEATH_SAVE_SUCCESSES = "death_save_successes"
DEATH_SAVE_FAILURES = "death_save_failures"
ZERO_HIT_POINTS = EffectDefinition("0 hit points", ("unconscious",))


@dataclass(slots=True)
class DamagePart:
    amount: int
    type: str


def roll_damage(event: Event, damage: Iterable[Damage], variables: Variables) -> list[DamagePart]:
    """Roll `damage`, `event.extra_damage` and the bonuses on `damage`. The tag `critical` doubles every die."""
    state = event.state
    base_damage = list(damage)
    modifiers = list_modifiers(event, "damage")
    reroll_threshold = max(list_values(modifiers, "reroll"), default=0)
    remaining_rerolls = min(list_values(modifiers, "reroll_limit"), default=math.inf)
    repeat_count = 2 if "critical" in event.tags else 1

    def roll_die(sides: int) -> int:
        nonlocal remaining_rerolls
        total = 0
        for _ in range(repeat_count):
            face = state.dice.roll_die(sides)
            if face <= reroll_threshold and remaining_rerolls:
                face = state.dice.roll_die(sides)
                remaining_rerolls -= 1
            total += face
        return total

    terms = [(part.formula, part.type, variables) for part in (*base_damage, *event.extra_damage)]
    terms += [
        (modifier.value, modifier.damage_type, scope) for modifier, scope in modifiers if modifier.kind == "bonus"
    ]
    totals: dict[str, int] = {}
    for formula, damage_type, scope in terms:
        key = damage_type or terms[0][1]
        totals[key] = totals.get(key, 0) + evaluate_formula(formula, scope, roll_die)
    for percent in list_values(modifiers, "percent"):
        totals = {damage_type: amount * percent // 100 for damage_type, amount in totals.items()}
    parts = [DamagePart(max(0, amount), damage_type) for damage_type, amount in totals.items()]
    state.report_roll(event.creature, "damage", sum(part.amount for part in parts))
    return parts


def deal_damage(
    state: GameState,
    target: Creature,
    parts: Iterable[DamagePart],
    source: Creature | None = None,
    tags: Collection[str] = (),
) -> int:
    """Apply `parts` to `target`, and return the damage after immunity, resistance and vulnerability."""
    if not target.is_present:
        return 0
    damage = [DamagePart(part.amount, part.type) for part in parts]
    event = Event(state, target, source, {*tags, *(part.type for part in damage)}, damage=damage)
    fire_hook("before_damage", event)
    descriptions = [_apply_defenses(Event(state, target, source, {*tags, part.type}), part) for part in event.damage]
    total = event.amount = sum(part.amount for part in event.damage)
    absorbed = min(target.temporary_hit_points, total)
    target.temporary_hit_points -= absorbed
    excess = total - absorbed - target.hit_points
    target.hit_points = max(min(1, target.hit_points) if "leaves_one_hit_point" in event.tags else 0, -excess)
    absorption = target.conceal_text(f", {absorbed} of it to temporary hit points") if absorbed else ""
    summary = " and ".join(descriptions) or "no damage"
    state.report_line(f"{target.name} takes {summary}", absorption, _describe_hit_points(state, target), ".")
    state.report_fact(
        "damage",
        actor=source.name if source else None,
        target=target.name,
        amount=total,
        types=[part.type for part in event.damage if part.type],
    )
    if total == 0:
        return 0
    if target.hit_points == 0 and total > absorbed:
        _resolve_zero_hit_points(Event(state, target, source, event.tags, damage=event.damage, amount=excess))
    if (
        find_concentration(target)
        and not roll_save(state, target, "con", max(10, total // 2), tags=("concentration",)).is_success
    ):
        end_concentration(state, target)
    if target.is_present:
        fire_hook("damaged", event)
    return total


def _apply_defenses(event: Event, part: DamagePart) -> str:
    """Adjust `part.amount`, and return its description."""
    kinds = {modifier.kind for modifier, _ in list_modifiers(event, "damage_taken")}
    applied = (
        ["immunity"] if "immunity" in kinds else [kind for kind in ("resistance", "vulnerability") if kind in kinds]
    )
    for kind in applied:
        part.amount = {"immunity": 0, "resistance": part.amount // 2, "vulnerability": part.amount * 2}[kind]
    description = " ".join(filter(None, [str(part.amount), part.type, "damage"]))
    return f"{description} after {' and '.join(applied)}" if applied else description


def _resolve_zero_hit_points(event: Event) -> None:
    """`event.amount` is the damage in excess of the creature's hit points."""
    state, creature = event.state, event.creature
    is_massive = event.amount >= compute_max_hit_points(state, creature)
    if not creature.is_active:
        if is_massive:
            kill_creature(state, creature)
        else:
            _add_death_save_failures(state, creature, 2 if "critical" in event.tags else 1)
        return
    event.tags = {*event.tags, "massive"} if is_massive else event.tags
    fire_hook("zero_hit_points", event)
    if creature.hit_points > 0 or event.is_cancelled or not creature.is_active:
        return
    is_knockout = "nonlethal" in event.tags
    if not is_knockout and (is_massive or not creature.is_player):
        kill_creature(state, creature)
    else:
        creature.status = "stable" if is_knockout else "dying"
        state.report_fact("down", target=creature.name)
        apply_effect(state, creature, ZERO_HIT_POINTS)
    if event.other:
        fire_hook("dropped_target", Event(state, event.other, creature, event.tags))


def kill_creature(state: GameState, creature: Creature) -> None:
    if creature.status == "dead":
        return
    creature.status, creature.hit_points, creature.temporary_hit_points = "dead", 0, 0
    _reset_death_saves(creature)
    state.report_line(f"{creature.name} dies.")
    state.report_fact("death", target=creature.name)
    release_dependent_effects(state, creature)


def heal_creature(state: GameState, target: Creature, amount: int, *, can_revive: bool = False) -> int:
    """Restore up to `amount` hit points, and return the number restored."""
    if (target.status == "dead" and not can_revive) or has_flag(Event(state, target), "cannot_heal"):
        state.report_line(f"{target.name} cannot regain hit points.")
        return 0
    restored = max(0, min(amount, compute_max_hit_points(state, target) - target.hit_points))
    target.hit_points += restored
    state.report_line(f"{target.name} regains {restored} hit points", _describe_hit_points(state, target), ".")
    state.report_fact("healing", target=target.name, amount=restored)
    if restored and target.status in ("dying", "stable", "dead"):
        target.status = "active"
        _reset_death_saves(target)
        remove_condition(state, target, ZERO_HIT_POINTS.name)
    return restored


def grant_temporary_hit_points(state: GameState, target: Creature, amount: int) -> None:
    """Temporary hit points do not stack: the higher amount applies."""
    target.temporary_hit_points = max(target.temporary_hit_points, amount)
    state.report_line(
        f"{target.name} has ", target.conceal_text(f"{target.temporary_hit_points} "), "temporary hit points."
    )


def stabilize_creature(state: GameState, creature: Creature) -> None:
    if creature.status == "dying":
        creature.status = "stable"
        _reset_death_saves(creature)
        state.report_line(f"{creature.name} is stable.")
        state.report_fact("stable", target=creature.name)


def roll_death_save(state: GameState, creature: Creature) -> None:
    test = roll_d20_test(Event(state, creature, tags=("death",)), "save", "death save", 0, 10)
    is_success = test.face == 20 or (test.is_success and test.face != 1)
    state.report_line(f"{creature.name} rolls a death save: {test.total}, {'success' if is_success else 'failure'}.")
    state.report_fact("save", actor=creature.name, label="death save", success=is_success)
    if test.face == 20:
        heal_creature(state, creature, 1)
    elif not is_success:
        _add_death_save_failures(state, creature, 2 if test.face == 1 else 1)
    else:
        creature.counters[DEATH_SAVE_SUCCESSES] = creature.counters.get(DEATH_SAVE_SUCCESSES, 0) + 1
        if creature.counters[DEATH_SAVE_SUCCESSES] >= 3:
            stabilize_creature(state, creature)


def _add_death_save_failures(state: GameState, creature: Creature, count: int) -> None:
    creature.status = "dying"
    failure_count = creature.counters[DEATH_SAVE_FAILURES] = min(
        3, creature.counters.get(DEATH_SAVE_FAILURES, 0) + count
    )
    state.report_line(f"{creature.name} has failed {failure_count} of 3 death saves.")
    if failure_count == 3:
        kill_creature(state, creature)


def _reset_death_saves(creature: Creature) -> None:
    creature.counters.pop(DEATH_SAVE_SUCCESSES, None)
    creature.counters.pop(DEATH_SAVE_FAILURES, None)


def _describe_hit_points(state: GameState, creature: Creature) -> str | Private:
    maximum = compute_max_hit_points(state, creature)
    return creature.conceal_text(
        f" ({creature.hit_points}/{maximum} HP)", f" ({describe_health(creature.hit_points, maximum)})"
    )
