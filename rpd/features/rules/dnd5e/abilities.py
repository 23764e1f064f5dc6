"""The pipeline that resolves weapons, spells, features and monster actions."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle, islice

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import Variables, evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.d20 import roll_attack, roll_save
from rpd.features.rules.dnd5e.damage import (
    DamagePart,
    deal_damage,
    grant_temporary_hit_points,
    heal_creature,
    roll_damage,
)
from rpd.features.rules.dnd5e.economy import pay_cost
from rpd.features.rules.dnd5e.effects import CONCENTRATION_PREFIX, apply_effect, remove_condition, start_concentration
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses, get_variables
from rpd.features.rules.dnd5e.modifiers import compute_value, has_flag
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, EffectDefinition
from rpd.features.rules.dnd5e.targeting import build_action_tags, has_range_disadvantage, select_targets
from rpd.features.rules.dnd5e.triggers import fire_hook


@dataclass(slots=True)
class AbilityUse:
    state: GameState
    actor: Creature
    ability: Ability
    variables: Variables
    tags: Collection[str] = ()
    """Situational tags, in addition to `ability.tags`."""
    action: Action | None = None
    targets: Sequence[Creature] = ()
    is_sustained: bool = False
    """Whether its effects end with the concentration of `actor`."""
    shared_damage: list[DamagePart] | None = None
    """The damage of an ability with no attack roll, which is rolled once for all targets."""
    damage_dealt: dict[str, int] = field(default_factory=dict)
    """By target name, after resistance."""


def use_ability(
    state: GameState,
    actor: Creature,
    ability: Ability,
    action: Action,
    *,
    variables: Variables | None = None,
    tags: Collection[str] = (),
) -> AbilityUse:
    """Pay for `ability`, validate the targets of `action`, and apply it. `variables` extends those of `actor`."""
    pay_cost(state, actor, ability.cost)
    scope = {**get_variables(actor), **variables} if variables else get_variables(actor)
    targets = select_targets(state, actor, ability, action, scope)
    if ability.attack is None and "spell" not in ability.tags:
        state.report_line(f"{actor.name} uses {ability.name}.")
        state.report_fact("use", actor=actor.name, name=ability.name)
    use = AbilityUse(state, actor, ability, scope, {*tags, *build_action_tags(action)}, action)
    apply_ability(use, targets)
    fire_hook("ability_used", Event(state, actor, targets[0] if targets else None, {*ability.tags, ability.name}, use))
    return use


def apply_ability(use: AbilityUse, targets: Sequence[Creature]) -> None:
    """Resolve `use.ability` on `targets`, with no cost and no validation."""
    state, ability = use.state, use.ability
    use.targets = targets
    if ability.concentration_rounds:
        start_concentration(state, use.actor, ability.name, ability.concentration_rounds)
        use.is_sustained = True
    repeat_count = evaluate_formula(ability.repeats, use.variables)
    for target in islice(cycle(targets), max(repeat_count, len(targets))):
        if target.is_present or "revive" in ability.tags:
            _apply_to_target(use, target)
    if ability.self_effect:
        _apply_definition(use, use.actor, ability.self_effect)
    if ability.text:
        state.report_line(use.actor.conceal_text(ability.text))


def _apply_to_target(use: AbilityUse, target: Creature) -> None:
    state, ability = use.state, use.ability
    event = Event(state, use.actor, target, {*ability.tags, *use.tags, ability.name}, use)
    if ability.when and not evaluate_clauses(ability.when, event):
        if "rider" not in use.tags:
            state.report_line(f"{target.name} is unaffected by {ability.name}.")
        return
    if ability.attack is None:
        _apply_outcome(event, use, target)
        return
    if has_range_disadvantage(state, use.actor, ability, target):
        event.tags = {*event.tags, "disadvantage"}
    event.tags = {*event.tags, *_list_conditional_modes(event, ability)}
    test = roll_attack(event, target, ability.name, evaluate_formula(ability.attack, use.variables))
    outcome_tags = {"hit" if test.is_success else "miss", *(["critical"] if test.is_critical else [])}
    event.tags = {*event.tags, *outcome_tags}
    if test.is_success:
        fire_hook("hit", event)
        _apply_outcome(event, use, target)
    elif "half_on_miss" in ability.tags:
        parts = [DamagePart(part.amount // 2, part.type) for part in roll_damage(event, ability.damage, use.variables)]
        deal_damage(state, target, parts, use.actor, event.tags)
    fire_hook("attack_resolved", event)
    if target.is_active:
        fire_hook("attack_received", Event(state, target, use.actor, event.tags, use))


def _list_conditional_modes(event: Event, ability: Ability) -> list[str]:
    modes = (("advantage", ability.advantage_when), ("disadvantage", ability.disadvantage_when))
    return [mode for mode, clauses in modes if clauses and evaluate_clauses(clauses, event)]


def _apply_outcome(event: Event, use: AbilityUse, target: Creature) -> None:
    """Roll the saving throw, then apply the damage and, unless the save succeeded, everything else."""
    state, ability = use.state, use.ability
    is_saved, damage_percent = _resolve_save(event, use, target)
    if (ability.damage or event.extra_damage) and damage_percent:
        if use.shared_damage is None or ability.attack is not None:
            use.shared_damage = roll_damage(event, ability.damage, use.variables)
        parts = [DamagePart(part.amount * damage_percent // 100, part.type) for part in use.shared_damage]
        amount = deal_damage(state, target, parts, use.actor, event.tags)
        use.damage_dealt[target.name] = use.damage_dealt.get(target.name, 0) + amount
    if is_saved:
        return
    if ability.healing:
        if has_flag(Event(state, target), "maximum_healing"):
            amount = evaluate_formula(ability.healing, use.variables, lambda sides: sides)
        else:
            amount = _roll_amount(use, ability.healing, "healing")
        amount = compute_value(event, "healing", amount)
        heal_creature(state, target, amount, can_revive="revive" in ability.tags)
    if ability.temporary_hit_points:
        amount = _roll_amount(use, ability.temporary_hit_points, "temporary hit points")
        grant_temporary_hit_points(state, target, amount)
    for name in ability.removes:
        remove_condition(state, target, name)
    if ability.effect and target.is_present:
        _apply_definition(use, target, ability.effect)
    if ability.handler:
        ABILITY_HANDLERS[ability.handler](use, target)
    for rider in ability.riders:
        rider_use = replace(use, ability=rider, tags=("rider",), shared_damage=None)
        apply_ability(rider_use, [use.actor if rider.range == "self" else target])


def _resolve_save(event: Event, use: AbilityUse, target: Creature) -> tuple[bool, int]:
    """Return whether `target` saved, and the percentage of the damage that it takes."""
    save, effect = use.ability.save, use.ability.effect
    if save is None or (save.when and not evaluate_clauses(save.when, event)):
        return False, 100
    tags = {*use.ability.tags, *use.tags, *(part.type for part in use.ability.damage)}
    tags |= {use.ability.name, *(effect.conditions if effect else ())}
    if event.test:  # The declared advantage applied to the attack roll.
        tags -= {"advantage", "disadvantage"}
    tags.update(_list_conditional_modes(event, use.ability))
    dc = evaluate_formula(save.dc, use.variables)
    is_saved = roll_save(use.state, target, save.ability, dc, other=use.actor, tags=tags).is_success
    if save.on_success == "none":
        return is_saved, 0 if is_saved else 100
    if has_flag(Event(use.state, target, use.actor, {*tags, save.ability}), "evasion"):
        return is_saved, 0 if is_saved else 50
    return is_saved, 50 if is_saved else 100


def _roll_amount(use: AbilityUse, formula: str, label: str) -> int:
    amount = use.state.dice.roll_formula(formula, use.variables)
    use.state.report_roll(use.actor, label, amount)
    return amount


def _apply_definition(use: AbilityUse, target: Creature, definition: EffectDefinition) -> None:
    apply_effect(
        use.state,
        target,
        definition if definition.name else replace(definition, name=use.ability.name),
        use.actor,
        variables=use.variables,
        is_sustained=use.is_sustained or bool(use.actor.find_effect(CONCENTRATION_PREFIX + use.ability.name)),
        tags=use.ability.tags,
    )
