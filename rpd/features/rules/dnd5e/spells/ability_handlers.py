"""The mechanics that spells apply to a target and that the fields of `Ability` cannot express."""

from dataclasses import replace

from rpd.features.rules.core.encounters import join_encounter
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.combat.movement import set_zone
from rpd.features.rules.dnd5e.conditions import compile_effect, has_condition
from rpd.features.rules.dnd5e.d20 import roll_check, roll_contest, roll_save
from rpd.features.rules.dnd5e.damage import heal_creature, kill_creature, stabilize_creature
from rpd.features.rules.dnd5e.effects import add_condition, remove_condition, remove_effect
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS
from rpd.features.rules.dnd5e.spells.casting import select_choice
from rpd.features.rules.dnd5e.spells.catalog import get_spell, get_spell_by_name, get_spell_part
from rpd.features.rules.dnd5e.spells.parts import apply_part, roll_amount
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, get_statistics
from rpd.features.rules.dnd5e.targeting import ZONE_FEET

PRISMATIC_SPRAY = "prismatic-spray"
PRISMATIC_RAY_COUNT = 7


@ABILITY_HANDLERS.register("spell_hit_point_pool")
def spend_hit_point_pool(use: AbilityUse, target: Creature) -> None:
    """Apply the part `pool` to the eligible targets in ascending order of hit points, while the pool lasts."""
    if target is not use.targets[0]:
        return
    pool = roll_amount(use)
    part = get_spell_part(get_spell_by_name(use.ability.name).index, "pool", use.variables["SLOT"])
    use.state.report_line(
        f"{use.ability.name} affects up to ", use.actor.conceal_text(str(pool), "some"), " hit points."
    )
    for other in sorted(use.targets, key=lambda other: other.hit_points):
        if other.hit_points <= pool and evaluate_clauses(part.when, Event(use.state, use.actor, other, part.tags)):
            pool -= other.hit_points
            apply_part(use, "pool", [other])
        else:
            use.state.report_line(f"{other.name} is unaffected by {use.ability.name}.")


@ABILITY_HANDLERS.register("spell_healing_pool")
def spend_healing_pool(use: AbilityUse, target: Creature) -> None:
    """Heal from the variable `POOL`, in the order of the targets."""
    restored = heal_creature(use.state, target, use.variables["POOL"])
    use.variables = {**use.variables, "POOL": use.variables["POOL"] - restored}


@ABILITY_HANDLERS.register("spell_raise_maximum")
def raise_hit_point_maximum(use: AbilityUse, target: Creature) -> None:
    """Apply the part `maximum`. A repeated casting adds only the hit points by which it exceeds the earlier one."""
    amount, earlier = roll_amount(use), target.find_effect(use.ability.name)
    apply_part(use, "maximum", [target], AMOUNT=amount)
    heal_creature(use.state, target, max(0, amount - (earlier.variables["AMOUNT"] if earlier else 0)))


@ABILITY_HANDLERS.register("spell_lower_maximum")
def lower_hit_point_maximum(use: AbilityUse, target: Creature) -> None:
    limit = compute_max_hit_points(use.state, target) - 1
    apply_part(use, "maximum", [target], AMOUNT=min(use.damage_dealt.get(target.name, 0), limit))


@ABILITY_HANDLERS.register("spell_drain_life")
def heal_half_of_damage(use: AbilityUse, target: Creature) -> None:
    heal_creature(use.state, use.actor, use.damage_dealt.get(target.name, 0) // 2)


@ABILITY_HANDLERS.register("spell_kill")
def kill_unless_warded(use: AbilityUse, target: Creature) -> None:
    if ward := target.find_effect("Death Ward"):
        remove_effect(use.state, target, ward)
    else:
        kill_creature(use.state, target)


@ABILITY_HANDLERS.register("spell_disintegrate")
def kill_at_zero_hit_points(use: AbilityUse, target: Creature) -> None:
    if target.hit_points == 0:
        kill_creature(use.state, target)


@ABILITY_HANDLERS.register("spell_stabilize")
def stabilize_target(use: AbilityUse, target: Creature) -> None:
    stabilize_creature(use.state, target)


@ABILITY_HANDLERS.register("spell_join_encounter")
def add_to_turn_order(use: AbilityUse, target: Creature) -> None:
    """A creature that was dead when the encounter started has no initiative."""
    if use.state.encounter and target.name not in use.state.encounter.order:
        join_encounter(use.state, [target])


@ABILITY_HANDLERS.register("spell_knock_prone")
def knock_prone(use: AbilityUse, target: Creature) -> None:
    """Unlike an effect of the spell, the condition outlasts it."""
    if not has_condition(target, "prone"):
        add_condition(use.state, target, "prone")


@ABILITY_HANDLERS.register("spell_remove_one")
def remove_one_condition(use: AbilityUse, target: Creature) -> None:
    """End the chosen condition or effect, which defaults to the first choice that `target` has."""
    spell = get_spell_by_name(use.ability.name)
    present = (name for name in spell.choices if has_condition(target, name) or target.find_effect(name))
    if name := (use.action and select_choice(spell, use.action)) or next(present, ""):
        remove_condition(use.state, target, name)


@ABILITY_HANDLERS.register("spell_use_bearer_scores")
def use_bearer_scores(use: AbilityUse, target: Creature) -> None:
    """Make `STR` to `CHA` in the effect's formulas refer to `target` instead of the caster."""
    for effect in target.effects:
        if effect.name == use.ability.name:
            for ability in ABILITY_NAMES:
                effect.variables.pop(ability.upper(), None)


@ABILITY_HANDLERS.register("spell_escape")
def attempt_escape(use: AbilityUse, target: Creature) -> None:
    """Roll the best ability among the tags against `DC`. A success ends the effect that grants the attempt."""
    state, scores, tags = use.state, get_statistics(target).scores, use.ability.tags
    ability = max((tag for tag in tags if tag in scores), key=scores.__getitem__)
    for effect in tuple(target.effects):
        if use.ability in compile_effect(effect.definition).definition.abilities:
            roll_test = roll_save if "save" in tags else roll_check
            caster = state.creatures.get(effect.source or "")
            if roll_test(state, target, ability, effect.variables["DC"], other=caster, tags=("spell",)).is_success:
                remove_effect(state, target, effect)
            return


@ABILITY_HANDLERS.register("spell_dispel")
def dispel_spells(use: AbilityUse, target: Creature) -> None:
    for effect in tuple(target.effects):
        level = effect.variables.get("SLOT")
        if level is not None and effect in target.effects and overcome_spell_level(use, level):
            remove_effect(use.state, target, effect)


def overcome_spell_level(use: AbilityUse, level: int) -> bool:
    """Return whether the slot of `use` is at least `level`, or else the caster passes a check of DC 10 + `level`."""
    return (
        use.variables["SLOT"] >= level
        or roll_check(use.state, use.actor, _get_spellcasting_ability(use), 10 + level).is_success
    )


@ABILITY_HANDLERS.register("spell_strength_contest")
def roll_strength_contest(use: AbilityUse, target: Creature) -> None:
    if roll_contest(use.state, use.actor, _get_spellcasting_ability(use), target, "str").is_success:
        apply_part(use, "success", [target])


def _get_spellcasting_ability(use: AbilityUse) -> str:
    """Return the ability of the source with the casting's save DC. A scroll's reader may have none."""
    sources = get_statistics(use.actor).spellcasting
    return next((source.ability for source in sources if source.save_dc == use.variables["DC"]), "int")


@ABILITY_HANDLERS.register("spell_teleport")
def teleport_caster(use: AbilityUse, target: Creature) -> None:
    """Move `target` to `Action.zone` within `FEET`, with no opportunity attack."""
    encounter = use.state.encounter
    if encounter is None or use.action is None or use.action.zone is None:
        return
    zone = match_name(use.action.zone, encounter.zones, "zone")
    if ZONE_FEET * (encounter.compute_distance(target.zone, zone) or 0) > use.variables["FEET"]:
        message = f"The zone {zone!r} is out of range of {use.ability.name}."
        raise IllegalAction("out_of_range", message, encounter.zones[target.zone])
    set_zone(use.state, target, zone)


@ABILITY_HANDLERS.register("spell_random_rays")
def apply_random_rays(use: AbilityUse, target: Creature) -> None:
    """Roll a d8 for the ray. An 8 selects two rays, for which an 8 is rerolled."""
    dice = use.state.dice
    rays = [dice.roll_die(8)]
    if rays[0] > PRISMATIC_RAY_COUNT:
        rays = []
        while len(rays) < 2:
            if (ray := dice.roll_die(8)) <= PRISMATIC_RAY_COUNT:
                rays.append(ray)
    use.state.report_roll(use.actor, "ray", rays[-1])
    for ray in rays:
        apply_part(use, str(ray), [target])


@ABILITY_HANDLERS.register("spell_every_ray")
def apply_every_ray(use: AbilityUse, target: Creature) -> None:
    for name in get_spell(PRISMATIC_SPRAY).mechanics.parts:
        if name.isdigit():
            ray = get_spell_part(PRISMATIC_SPRAY, name, use.variables["SLOT"])
            apply_ability(replace(use, ability=ray, shared_damage=None), [target])
