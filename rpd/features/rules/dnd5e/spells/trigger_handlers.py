"""The trigger handlers of spell effects."""

import re
from dataclasses import replace

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.conditions import is_incapacitated
from rpd.features.rules.dnd5e.d20 import roll_save
from rpd.features.rules.dnd5e.damage import DamagePart, deal_damage
from rpd.features.rules.dnd5e.effects import remove_effect
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.registry import TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.spells.catalog import get_spell_by_name, get_spell_part
from rpd.features.rules.dnd5e.spells.parts import apply_effect_part, get_caster, has_effect_part, require_effect
from rpd.features.rules.dnd5e.spells.zones import ZONE
from rpd.features.rules.dnd5e.statistics import get_statistics

MIRROR_IMAGE_MINIMUM_FACES = frozendict({3: 6, 2: 8, 1: 11})
"""By the number of duplicates, the lowest d20 face that redirects an attack."""
BLINK_MINIMUM_FACE = 11


@TRIGGER_HANDLERS.register("spell_increment_count")
def increment_count(_event: Event, activation: Activation) -> None:
    require_effect(activation).variables["COUNT"] += 1


@TRIGGER_HANDLERS.register("spell_affect_bearer")
def affect_bearer(event: Event, activation: Activation) -> None:
    apply_effect_part(event.state, activation, "bearer", [activation.bearer])


@TRIGGER_HANDLERS.register("spell_affect_other")
def affect_other(event: Event, activation: Activation) -> None:
    if event.other:
        apply_effect_part(event.state, activation, "other", [event.other])


@TRIGGER_HANDLERS.register("spell_affect_zone")
def affect_zone(event: Event, activation: Activation) -> None:
    """Apply the part that `COUNT` names, or else the part `zone`, to the enemies in the zone of the spell."""
    state, effect = event.state, require_effect(activation)
    if state.encounter is None:
        return
    name = str(effect.variables.get("COUNT"))
    name = name if has_effect_part(effect, name) else "zone"
    zones = list(state.encounter.zones)
    targets = [
        other
        for other in state.creatures.values()
        if other.is_present and other.side != activation.bearer.side
        if zones.index(other.zone) == effect.variables.get(ZONE, 0)
    ]
    part = get_spell_part(get_spell_by_name(effect.name).index, name, effect.variables["SLOT"])
    apply_effect_part(
        state, activation, name, targets if part.is_area else targets[: evaluate_formula(part.max_targets, {})]
    )


@TRIGGER_HANDLERS.register("spell_move_zone")
def move_spell_zone(event: Event, activation: Activation) -> None:
    if event.state.encounter and event.other:
        require_effect(activation).variables[ZONE] = list(event.state.encounter.zones).index(event.other.zone)


@TRIGGER_HANDLERS.register("spell_end")
def end_spell(event: Event, activation: Activation) -> None:
    """Remove every effect of the casting that the effect of `activation` belongs to."""
    origin = require_effect(activation)
    for bearer in tuple(event.state.creatures.values()):
        for effect in tuple(bearer.effects):
            if effect.source == origin.source and effect.name.partition(" (")[0] == origin.name.partition(" (")[0]:
                remove_effect(event.state, bearer, effect)


def _roll_bearer_save(event: Event, activation: Activation, ability: str) -> bool:
    effect = require_effect(activation)
    tags = ("spell", "magical", effect.name, *(("after_damage",) if event.damage else ()))
    caster = get_caster(event.state, activation)
    return roll_save(
        event.state, activation.bearer, ability, effect.variables["DC"], other=caster, tags=tags
    ).is_success


@TRIGGER_HANDLERS.register("spell_wisdom_save")
def repeat_wisdom_save(event: Event, activation: Activation) -> None:
    """A success ends the effect. A failure applies the part `failure`, if the spell has one."""
    effect = require_effect(activation)
    if _roll_bearer_save(event, activation, "wis"):
        remove_effect(event.state, activation.bearer, effect)
    elif has_effect_part(effect, "failure"):
        apply_effect_part(event.state, activation, "failure", [activation.bearer])


@TRIGGER_HANDLERS.register("spell_three_saves")
def count_constitution_saves(event: Event, activation: Activation) -> None:
    """Three successes end the effect. Three failures end the saves, and apply the part `final`, if there is one."""
    effect = require_effect(activation)
    if effect.variables.get("FAILURES") == 3:
        return
    key = "SUCCESSES" if _roll_bearer_save(event, activation, "con") else "FAILURES"
    effect.variables[key] = effect.variables.get(key, 0) + 1
    if effect.variables[key] < 3:
        return
    if key == "SUCCESSES":
        remove_effect(event.state, activation.bearer, effect)
    elif has_effect_part(effect, "final"):
        apply_effect_part(event.state, activation, "final", [activation.bearer])


@TRIGGER_HANDLERS.register("spell_clear_temporary_hit_points")
def clear_temporary_hit_points(_event: Event, activation: Activation) -> None:
    """Keep an amount above `Mechanics.amount`, which must have another source."""
    effect = require_effect(activation)
    maximum = evaluate_formula(get_spell_by_name(effect.name).mechanics.amount, effect.variables, lambda sides: sides)
    if activation.bearer.temporary_hit_points <= maximum:
        activation.bearer.temporary_hit_points = 0


@TRIGGER_HANDLERS.register("spell_share_damage")
def share_damage_with_caster(event: Event, activation: Activation) -> None:
    if (caster := get_caster(event.state, activation)) is not activation.bearer:
        deal_damage(event.state, caster, [DamagePart(event.amount, "")])


@TRIGGER_HANDLERS.register("spell_grant_advantage")
def grant_attack_advantage(event: Event, _activation: Activation) -> None:
    event.tags = {*event.tags, "advantage"}


@TRIGGER_HANDLERS.register("spell_magic_weapon")
def mark_attack_magical(event: Event, _activation: Activation) -> None:
    event.tags = {*event.tags, "magical", "enchanted"}


@TRIGGER_HANDLERS.register("spell_shillelagh")
def replace_weapon_die(event: Event, activation: Activation) -> None:
    mark_attack_magical(event, activation)
    if use := event.use:
        first, *others = use.ability.damage
        first = replace(first, formula=re.sub(r"^1d[46]\b", "1d8", first.formula))
        use.ability = replace(use.ability, damage=(first, *others))


@TRIGGER_HANDLERS.register("spell_branding_smite")
def brand_target(event: Event, activation: Activation) -> None:
    """Unlike `ends_effect`, this removes the effect last, so that the caster's concentration continues."""
    affect_other(event, activation)
    remove_effect(event.state, activation.bearer, require_effect(activation))


@TRIGGER_HANDLERS.register("spell_mirror_image")
def redirect_to_duplicate(event: Event, activation: Activation) -> None:
    state, bearer, effect, test = event.state, activation.bearer, require_effect(activation), event.test
    face = state.dice.roll_die(20)
    state.report_roll(bearer, effect.name, face)
    if test is None or face < MIRROR_IMAGE_MINIMUM_FACES[effect.variables["COUNT"]]:
        return
    is_destroyed = replace(test, dc=10 + get_variables(bearer)["DEX"]).is_success
    test.forced_outcome = False
    state.report_line(f"The attack {'destroys' if is_destroyed else 'misses'} a duplicate of {bearer.name}.")
    effect.variables["COUNT"] -= is_destroyed
    if effect.variables["COUNT"] == 0:
        remove_effect(state, bearer, effect)


@TRIGGER_HANDLERS.register("spell_sanctuary")
def enforce_sanctuary(event: Event, activation: Activation) -> None:
    """An enemy that fails a Wisdom save loses its attack, or the bearer as the target of its spell."""
    state, bearer, use = event.state, activation.bearer, event.use
    is_targeted_by_spell = use and bearer in use.targets and not use.ability.is_area and use.ability.attack is None
    if event.test is None and not is_targeted_by_spell:
        return
    dc, caster = require_effect(activation).variables["DC"], get_caster(state, activation)
    if roll_save(state, event.creature, "wis", dc, other=caster, tags=("spell", "magical")).is_success:
        return
    state.report_line(f"Sanctuary protects {bearer.name} from {event.creature.name}.")
    if event.test:
        event.test.forced_outcome = False
    elif use:
        use.targets = [target for target in use.targets if target is not bearer]


@TRIGGER_HANDLERS.register("spell_blink")
def roll_blink(event: Event, activation: Activation) -> None:
    face = event.state.dice.roll_die(20)
    event.state.report_roll(activation.bearer, "Blink", face)
    if face >= BLINK_MINIMUM_FACE:
        affect_bearer(event, activation)


@TRIGGER_HANDLERS.register("spell_confusion")
def roll_confused_behavior(event: Event, activation: Activation) -> None:
    """On a d10, 1 to 8 costs the turn, and 7 or 8 also makes a melee attack on a random creature in the zone."""
    state, bearer = event.state, activation.bearer
    face = state.dice.roll_die(10)
    state.report_roll(bearer, "Confusion", face)
    if face > 8:
        return
    affect_bearer(event, activation)
    attack = next(
        (attack for attack in get_statistics(bearer).attacks if attack.range == "melee" and attack.attack), None
    )
    others = [other for other in state.creatures.values() if other.is_active and other.zone == bearer.zone]
    others = [other for other in others if other is not bearer]
    if face > 6 and attack and others and not is_incapacitated(bearer):
        target = others[state.dice.roll_die(len(others)) - 1]
        apply_ability(AbilityUse(state, bearer, attack, get_variables(bearer)), [target])
