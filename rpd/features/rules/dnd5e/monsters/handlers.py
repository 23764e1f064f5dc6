"""The predicates and handlers that monster traits and actions refer to."""

from dataclasses import replace

from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.combat.grappling import ESCAPE_DC
from rpd.features.rules.dnd5e.conditions import compile_effect
from rpd.features.rules.dnd5e.d20 import roll_check, roll_save
from rpd.features.rules.dnd5e.damage import ZERO_HIT_POINTS, DamagePart, deal_damage, heal_creature, kill_creature
from rpd.features.rules.dnd5e.economy import restore_resource
from rpd.features.rules.dnd5e.effects import apply_effect, remove_condition, remove_effect
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.monsters.actions import WEAKENED_LABEL, build_ability
from rpd.features.rules.dnd5e.monsters.prose import NOT_YET_SAVED
from rpd.features.rules.dnd5e.monsters.stat_block import get_stat_block
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Hook, Modifier, Trigger
from rpd.features.rules.dnd5e.shared_handlers import keep_one_hit_point
from rpd.features.rules.dnd5e.statistics import get_statistics

_REGENERATION_SUPPRESSED = "regeneration_suppressed"
_LIFE_DRAIN = EffectDefinition(
    "Reduced hit point maximum",
    modifiers=(Modifier("bonus", "max_hit_points", "-DRAINED"),),
    triggers=(Trigger("long_rest", "Reduced hit point maximum", ends_effect=True),),
)


def _format_save_key(ability_name: str, target: Creature) -> str:
    """Return the key in the monster's `counters` that records a successful save of `target`."""
    return f"saved/{ability_name}/{target.name}"


def _list_trigger_abilities(creature: Creature, hook: Hook) -> list[Ability]:
    return [trigger.ability for trigger in get_statistics(creature).index.triggers.get(hook, ()) if trigger.ability]


def _apply_to_zone(state: GameState, source: Creature, ability: Ability) -> None:
    targets = [other for other in state.list_enemies(source) if other.zone == source.zone]
    if targets:
        state.report_line(f"{source.name} triggers {ability.name}.")
        state.report_fact("use", actor=source.name, name=ability.name)
        apply_ability(AbilityUse(state, source, ability, get_variables(source)), targets)


@PREDICATES.register(NOT_YET_SAVED)
def has_not_saved(event: Event) -> bool:
    if event.use is None or event.other is None:
        return True
    return _format_save_key(event.use.ability.name, event.other) not in event.creature.counters


@TRIGGER_HANDLERS.register("monster_record_save")
def record_successful_save(event: Event, activation: Activation) -> None:
    monster = activation.bearer
    if event.other is monster:
        for ability in (*get_stat_block(monster).actions, *_list_trigger_abilities(monster, "turn_start")):
            if NOT_YET_SAVED in ability.when and ability.name in event.tags:
                monster.counters[_format_save_key(ability.name, event.creature)] = 1


@PREDICATES.register("is_exposed_to_aura")
def is_exposed_to_aura(event: Event) -> bool:
    monster = event.bearer or event.creature
    return (
        event.creature.is_active
        and event.creature.zone == monster.zone
        and any(
            _format_save_key(aura.name, event.creature) not in monster.counters
            for aura in _list_trigger_abilities(monster, "turn_start")
        )
    )


@PREDICATES.register("other_is_surprised")
def is_other_surprised(event: Event) -> bool:
    return bool(event.other and event.state.encounter and event.other.name in event.state.encounter.surprised)


@PREDICATES.register("other_is_wounded")
def is_other_wounded(event: Event) -> bool:
    return event.other is not None and event.other.hit_points < compute_max_hit_points(event.state, event.other)


@PREDICATES.register("other_has_at_most_100_hit_points")
def has_other_at_most_100_hit_points(event: Event) -> bool:
    return event.other is not None and event.other.hit_points <= 100


@PREDICATES.register("has_moved_this_turn")
def has_moved_this_turn(event: Event) -> bool:
    return event.state.is_turn_of(event.creature) and event.creature.turn_usage.get("move", 0) > 0


@PREDICATES.register("within_relentless_limit")
def is_within_relentless_limit(event: Event) -> bool:
    return sum(part.amount for part in event.damage) <= get_variables(event.creature)["RELENTLESS"]


@PREDICATES.register("can_parry")
def can_parry(event: Event) -> bool:
    """Return whether the bonus of Parry turns the hit into a miss."""
    test = event.test
    if test is None or test.dc is None or test.face >= test.critical_face:
        return False
    return test.total < test.dc + get_variables(event.creature)["PARRY"]


@TRIGGER_HANDLERS.register("monster_parry")
def force_failure(event: Event, _activation: Activation) -> None:
    if event.test:
        event.test.forced_outcome = False


@TRIGGER_HANDLERS.register("monster_recharge")
def roll_recharges(event: Event, _activation: Activation) -> None:
    state, monster = event.state, event.creature
    for name, lowest_face in get_stat_block(monster).recharges.items():
        if monster.spent.get(name):
            face = state.dice.roll_die(6)
            state.report_roll(monster, f"{name} recharge", face)
            if face >= lowest_face:
                restore_resource(monster, name)
                state.report_line(monster.conceal_text(f"{monster.name}'s {name} recharges."))


@TRIGGER_HANDLERS.register("monster_regeneration")
def regenerate_hit_points(event: Event, _activation: Activation) -> None:
    state, monster = event.state, event.creature
    is_suppressed = monster.counters.pop(_REGENERATION_SUPPRESSED, 0)
    if not monster.is_active or monster.hit_points >= compute_max_hit_points(state, monster):
        return
    if not is_suppressed and heal_creature(state, monster, get_variables(monster)["REGENERATION"]):
        remove_condition(state, monster, ZERO_HIT_POINTS.name)
    elif monster.hit_points == 0:
        kill_creature(state, monster)


@TRIGGER_HANDLERS.register("monster_suppress_regeneration")
def suppress_regeneration(event: Event, _activation: Activation) -> None:
    event.creature.counters[_REGENERATION_SUPPRESSED] = 1


@TRIGGER_HANDLERS.register("monster_defer_death")
def defer_death(event: Event, _activation: Activation) -> None:
    """Leave the monster unconscious at 0 hit points. `regenerate_hit_points` revives or kills it."""
    event.is_cancelled = True
    if not event.creature.find_effect(ZERO_HIT_POINTS.name):
        event.state.report_fact("down", target=event.creature.name)
        apply_effect(event.state, event.creature, ZERO_HIT_POINTS)


@TRIGGER_HANDLERS.register("monster_fortitude")
def roll_undead_fortitude(event: Event, activation: Activation) -> None:
    if roll_save(event.state, event.creature, "con", 5 + sum(part.amount for part in event.damage)).is_success:
        keep_one_hit_point(event, activation)


@TRIGGER_HANDLERS.register("monster_precision_damage")
def add_precision_damage(event: Event, _activation: Activation) -> None:
    if event.use and event.use.ability.damage:
        event.extra_damage.append(Damage("PRECISION_DICEd6", event.use.ability.damage[0].type))


@TRIGGER_HANDLERS.register("monster_swarm_damage")
def select_swarm_damage(event: Event, _activation: Activation) -> None:
    swarm, use = event.creature, event.use
    if use and swarm.hit_points * 2 <= compute_max_hit_points(event.state, swarm):
        variants = {attack.name: attack for attack in get_stat_block(swarm).attacks}
        weakened = variants.get(f"{use.ability.name} ({WEAKENED_LABEL})", use.ability)
        use.ability = replace(use.ability, damage=weakened.damage)


@TRIGGER_HANDLERS.register("monster_absorb_damage")
def absorb_damage(event: Event, _activation: Activation) -> None:
    trait_names = {trait["name"] for trait in get_stat_block(event.creature).traits}
    absorbed = [part for part in event.damage if f"{part.type.title()} Absorption" in trait_names]
    heal_creature(event.state, event.creature, sum(part.amount for part in absorbed))
    for part in absorbed:
        part.amount = 0


@TRIGGER_HANDLERS.register("monster_damage_aura")
def apply_damage_aura(event: Event, _activation: Activation) -> None:
    for ability in _list_trigger_abilities(event.creature, "damaged"):
        _apply_to_zone(event.state, event.creature, ability)


@TRIGGER_HANDLERS.register("monster_death_burst")
def apply_death_burst(event: Event, _activation: Activation) -> None:
    kill_creature(event.state, event.creature)
    for trait in get_stat_block(event.creature).traits:
        if trait["name"].startswith("Death "):
            _apply_to_zone(event.state, event.creature, build_ability(trait["name"], trait["desc"], Cost("free")))


def _reduce_hit_point_maximum(state: GameState, target: Creature, amount: int) -> None:
    if amount == 0 or not target.is_present:
        return
    previous = target.find_effect(_LIFE_DRAIN.name)
    total = amount + (previous.variables["DRAINED"] if previous else 0)
    apply_effect(state, target, _LIFE_DRAIN, variables={"DRAINED": total})
    if compute_max_hit_points(state, target) == 0:
        kill_creature(state, target)


@ABILITY_HANDLERS.register("monster_life_drain")
def drain_life(use: AbilityUse, target: Creature) -> None:
    _reduce_hit_point_maximum(use.state, target, use.damage_dealt.get(target.name, 0))


@ABILITY_HANDLERS.register("monster_blood_drain")
def drain_blood(use: AbilityUse, target: Creature) -> None:
    necrotic = sum(part.amount for part in use.shared_damage or () if part.type == "necrotic")
    amount = min(necrotic, use.damage_dealt.get(target.name, 0))
    _reduce_hit_point_maximum(use.state, target, amount)
    heal_creature(use.state, use.actor, amount)


@ABILITY_HANDLERS.register("monster_break_free")
def break_webbing(use: AbilityUse, target: Creature) -> None:
    if roll_check(use.state, target, "str", use.variables[ESCAPE_DC], tags=use.tags).is_success:
        for effect in tuple(target.effects):
            if use.ability in compile_effect(effect.definition).definition.abilities:
                remove_effect(use.state, target, effect)


@ABILITY_HANDLERS.register("monster_drop_target")
def drop_target(use: AbilityUse, target: Creature) -> None:
    deal_damage(use.state, target, [DamagePart(target.hit_points + target.temporary_hit_points, "")], use.actor)


@ABILITY_HANDLERS.register("monster_slay_target")
def slay_target(use: AbilityUse, target: Creature) -> None:
    kill_creature(use.state, target)
