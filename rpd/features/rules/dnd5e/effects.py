"""Applies and removes effects, conditions, exhaustion and concentration."""

from collections.abc import Collection
from dataclasses import replace

from rpd.features.rules.core.dice import NO_VARIABLES, Variables
from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import (
    EXHAUSTION_LEVELS,
    compile_effect,
    has_condition,
    is_incapacitated,
    serialize_definition,
)
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points, list_modifiers
from rpd.features.rules.dnd5e.schema import EffectDefinition
from rpd.features.rules.dnd5e.triggers import fire_hook, run_trigger
lazy from rpd.features.rules.dnd5e.damage import ZERO_HIT_POINTS, kill_creature

CONCENTRATION_PREFIX = "Concentrating on "


def apply_effect(
    state: GameState,
    target: Creature,
    definition: EffectDefinition,
    source: Creature | None = None,
    *,
    variables: Variables = NO_VARIABLES,
    is_sustained: bool = False,
    tags: Collection[str] = (),
) -> Effect | None:
    """Apply `definition`, replacing an effect with the same name and source. Return None if `target` is immune."""
    conditions = tuple(name for name in definition.conditions if not is_immune(state, target, name, source, tags))
    if conditions != definition.conditions:
        if not conditions:
            state.report_line(f"{target.name} cannot be {' or '.join(definition.conditions)}.")
            return None
        definition = replace(definition, conditions=conditions)
    clock_owner = source if source and definition.clock == "source" else target
    rounds = definition.rounds
    if rounds is not None and definition.boundary == "end" and state.is_turn_of(clock_owner):
        rounds += 1  # The end of the current turn does not count.
    effect = Effect(
        name=definition.name,
        definition=serialize_definition(definition),
        source=source.name if source else None,
        rounds=rounds,
        clock_owner=clock_owner.name,
        boundary=definition.boundary,
        is_sustained=is_sustained,
        variables={**variables, **dict(definition.variables)},
    )
    target.effects = [old for old in target.effects if (old.name, old.source) != (effect.name, effect.source)]
    target.effects.append(effect)
    origin = "" if conditions == (effect.name,) else f" ({effect.name})"
    state.report_line(
        f"{target.name} is {' and '.join(conditions)}{origin}." if conditions else f"{target.name} gains {effect.name}."
    )
    state.report_fact("effect", target=target.name, name=effect.name, conditions=list(conditions))
    if "unconscious" in conditions and not has_condition(target, "prone"):
        add_condition(state, target, "prone")
    if is_incapacitated(target):
        release_dependent_effects(state, target)
    clamp_hit_points(state, target)
    return effect


def is_immune(
    state: GameState, target: Creature, condition: str, source: Creature | None = None, tags: Collection[str] = ()
) -> bool:
    return bool(list_modifiers(Event(state, target, source, (condition, *tags)), "condition"))


def remove_effect(state: GameState, creature: Creature, effect: Effect) -> None:
    if effect not in creature.effects:
        return
    creature.effects.remove(effect)
    if creature.is_present:
        state.report_line(f"{creature.name}: {effect.name} ends.")
        state.report_fact("effect_ended", target=creature.name, name=effect.name)
    event = Event(state, creature, tags=(effect.name,))
    for trigger in compile_effect(effect.definition).index.triggers.get("effect_ended", ()):
        run_trigger(trigger, event, creature, effect)
    fire_hook("effect_ended", event)
    if effect.name.startswith(CONCENTRATION_PREFIX):
        for bearer in tuple(state.creatures.values()):
            for sustained in [
                other for other in bearer.effects if other.is_sustained and other.source == creature.name
            ]:
                remove_effect(state, bearer, sustained)
    elif effect.is_sustained and "SLOT" in effect.variables and (caster := state.creatures.get(effect.source or "")):
        end_unused_concentration(state, caster)
    clamp_hit_points(state, creature)


def add_condition(
    state: GameState, target: Creature, condition: str, source: Creature | None = None, rounds: int | None = None
) -> None:
    """Add `condition` for `rounds` of the turns of `target`. `exhaustion` adds one level."""
    if condition == "exhaustion":
        set_exhaustion_level(state, target, get_exhaustion_level(target) + 1)
    else:
        definition = EffectDefinition(condition, (condition,), rounds=rounds, boundary="end", clock="target")
        apply_effect(state, target, definition, source)


def remove_condition(state: GameState, target: Creature, name: str) -> None:
    """End every effect that is called `name` or imposes the condition `name`. `exhaustion` removes one level."""
    if name == "exhaustion":
        set_exhaustion_level(state, target, get_exhaustion_level(target) - 1)
        return
    for effect in tuple(target.effects):
        if effect.name == ZERO_HIT_POINTS.name and target.hit_points == 0:
            continue  # Only healing ends it.
        if effect.name == name or name in compile_effect(effect.definition).definition.conditions:
            remove_effect(state, target, effect)


def get_exhaustion_level(creature: Creature) -> int:
    effect = creature.find_effect("exhaustion")
    return effect.variables["EXHAUSTION"] if effect else 0


def set_exhaustion_level(state: GameState, creature: Creature, level: int) -> None:
    level = min(level, len(EXHAUSTION_LEVELS))
    if level > get_exhaustion_level(creature) and is_immune(state, creature, "exhaustion"):
        state.report_line(f"{creature.name} is immune to exhaustion.")
        return
    if effect := creature.find_effect("exhaustion"):
        creature.effects.remove(effect)
    if level > 0:
        modifiers = tuple(modifier for added in EXHAUSTION_LEVELS[:level] for modifier in added)
        definition = serialize_definition(EffectDefinition("exhaustion", ("exhaustion",), modifiers))
        creature.effects.append(Effect("exhaustion", definition, variables={"EXHAUSTION": level}))
    if effect or level > 0:
        state.report_line(f"{creature.name} has exhaustion level {level}.")
    clamp_hit_points(state, creature)
    if level == len(EXHAUSTION_LEVELS):
        kill_creature(state, creature)


def clamp_hit_points(state: GameState, creature: Creature) -> None:
    creature.hit_points = min(creature.hit_points, compute_max_hit_points(state, creature))


def find_concentration(creature: Creature) -> Effect | None:
    return next((effect for effect in creature.effects if effect.name.startswith(CONCENTRATION_PREFIX)), None)


def start_concentration(state: GameState, creature: Creature, name: str, rounds: int) -> None:
    end_concentration(state, creature)
    creature.effects.append(Effect(CONCENTRATION_PREFIX + name, source=creature.name, rounds=rounds))


def end_concentration(state: GameState, creature: Creature) -> None:
    if effect := find_concentration(creature):
        remove_effect(state, creature, effect)


def end_unused_concentration(state: GameState, creature: Creature) -> None:
    """End the concentration of `creature` if it sustains no effect."""
    effects = (effect for bearer in state.creatures.values() for effect in bearer.effects)
    if not any(effect.is_sustained and effect.source == creature.name for effect in effects):
        end_concentration(state, creature)


def release_dependent_effects(state: GameState, creature: Creature) -> None:
    """End the concentration and the grapples of `creature`, which is incapacitated."""
    end_concentration(state, creature)
    for bearer in tuple(state.creatures.values()):
        for effect in tuple(bearer.effects):
            if effect.source == creature.name and "grappled" in compile_effect(effect.definition).definition.conditions:
                remove_effect(state, bearer, effect)
