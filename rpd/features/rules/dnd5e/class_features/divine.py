"""Healing pools, turning and the other abilities that code must target or scale."""

from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability, use_ability
from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.class_features.parameters import match_variant, parse_amount
from rpd.features.rules.dnd5e.conditions import has_condition
from rpd.features.rules.dnd5e.damage import heal_creature, kill_creature
from rpd.features.rules.dnd5e.economy import count_remaining_resource
from rpd.features.rules.dnd5e.effects import apply_effect, remove_effect
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, FEATURE_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, EffectDefinition, Modifier, Save, Trigger
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import compute_distance_feet

CURE_COST = 5
CURABLE_CONDITIONS = ("poisoned", "diseased")
PRESENCE_KINDS = ("fear", "awe")
TURNED = EffectDefinition(
    "Turned",
    modifiers=(Modifier("percent", "reaction", "0"), Modifier("flag", "cannot_harm")),
    triggers=(Trigger("damaged", "Turned", ends_effect=True),),
    rounds=10,
)


def _is_living(creature: Creature) -> bool:
    return get_statistics(creature).tags.isdisjoint({"undead", "construct"})


@FEATURE_HANDLERS.register("Lay on Hands")
def resolve_lay_on_hands(state: GameState, action: Action) -> None:
    """Heals `amount`, which defaults to the missing hit points. `condition` cures a poison or a disease instead."""
    paladin = state.get_actor(action.actor)
    target = state.get_creature(action.target_names[0]) if action.target_names else paladin
    ability = get_statistics(paladin).abilities["Lay on Hands"]
    if action.condition:
        condition = match_name(action.condition, CURABLE_CONDITIONS, "condition")
        ability = replace(ability, cost=replace(ability.cost, amount=CURE_COST), removes=(condition,))
    else:
        missing = compute_max_hit_points(state, target) - target.hit_points
        amount = parse_amount(action) or max(1, min(missing, count_remaining_resource(paladin, ability.name)))
        ability = replace(ability, cost=replace(ability.cost, amount=amount), healing=str(amount))
    use_ability(state, paladin, ability, action)


@ABILITY_HANDLERS.register("preserve_life")
def apply_preserve_life(use: AbilityUse, target: Creature) -> None:
    """Divides the pool evenly, and heals no target above half its maximum. `amount` limits each share."""
    if target is not use.targets[0]:
        return
    limit = parse_amount(use.action)
    pool = 5 * use.variables["CLERIC_LEVEL"]
    needs = {
        creature: max(0, min(compute_max_hit_points(use.state, creature) // 2 - creature.hit_points, limit or pool))
        for creature in filter(_is_living, use.targets)
    }
    for index, creature in enumerate(sorted(needs, key=needs.__getitem__)):
        pool -= heal_creature(use.state, creature, min(needs[creature], pool // (len(needs) - index)))


@ABILITY_HANDLERS.register("turn_creature")
def turn_creature(use: AbilityUse, target: Creature) -> None:
    entry = load_table("monsters").get(target.sheet.get("monster", ""), {})
    challenge_rating = target.sheet.get("challenge_rating", entry.get("challenge_rating"))
    limit_eighths = use.variables.get("DESTROY_UNDEAD_EIGHTHS", -1) if use.ability.name == "Turn Undead" else -1
    if isinstance(challenge_rating, int | float) and challenge_rating * 8 <= limit_eighths:
        use.state.report_line(f"{target.name} is destroyed (Destroy Undead).")
        kill_creature(use.state, target)
    else:
        apply_effect(use.state, target, TURNED, use.actor)


@ABILITY_HANDLERS.register("divine_intervention")
def roll_divine_intervention(use: AbilityUse, cleric: Creature) -> None:
    is_granted = has_feature(cleric, "Divine Intervention Improvement")
    if not is_granted:
        face = use.state.dice.roll_die(100)
        use.state.report_roll(cleric, use.ability.name, face)
        is_granted = face <= use.variables["CLERIC_LEVEL"]
    use.state.report_line("The deity intervenes." if is_granted else "The deity does not intervene.")


@PREDICATES.register("other_has_spell_effect")
def has_other_spell_effect(event: Event) -> bool:
    return event.other is not None and any("SLOT" in effect.variables for effect in event.other.effects)


@ABILITY_HANDLERS.register("cleansing_touch")
def end_spell_effect(use: AbilityUse, target: Creature) -> None:
    """Ends the spell that `spell` names, which defaults to the latest one on `target`."""
    effects = {effect.name: effect for effect in target.effects if "SLOT" in effect.variables}
    name = (use.action.spell if use.action else None) or next(reversed(effects), None)
    remove_effect(use.state, target, effects[match_name(name, effects, "spell")])


@ABILITY_HANDLERS.register("draconic_presence_start")
def start_draconic_presence(use: AbilityUse, sorcerer: Creature) -> None:
    if effect := sorcerer.find_effect(use.ability.name):
        effect.variables["IS_AWE"] = int(match_variant(use.action, PRESENCE_KINDS, "fear") == "awe")


@TRIGGER_HANDLERS.register("draconic_presence")
def apply_draconic_presence(event: Event, activation: Activation) -> None:
    """Each creature saves once for each use."""
    state, sorcerer, target, effect = event.state, activation.bearer, event.creature, activation.effect
    marker = f"SAVED:{target.name}"
    if effect is None or marker in effect.variables or compute_distance_feet(state, sorcerer, target) > 60:
        return
    condition = "charmed" if effect.variables["IS_AWE"] else "frightened"
    effect.variables[marker] = 1
    if not has_condition(target, condition):
        definition = EffectDefinition(conditions=(condition,))
        ability = Ability("Draconic Presence", save=Save("wis", "8+PROF+CHA"), effect=definition)
        apply_ability(AbilityUse(state, sorcerer, ability, get_variables(sorcerer), is_sustained=True), [target])
