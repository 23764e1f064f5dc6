"""Features that are declared on an attack, or used right after it hits."""

from collections.abc import Collection
from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, use_ability
from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.class_features.parameters import (
    build_feature_key,
    find_option_value,
    is_declared,
    list_declared_names,
)
from rpd.features.rules.dnd5e.class_features.slots import select_slot
from rpd.features.rules.dnd5e.combat.feature_use import resolve_use
from rpd.features.rules.dnd5e.damage import deal_damage, roll_damage
from rpd.features.rules.dnd5e.economy import find_cost_error, pay_cost
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, FEATURE_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage
from rpd.features.rules.dnd5e.statistics import get_statistics

DIVINE_SMITE = "Divine Smite"
RECKLESS_ATTACK = "Reckless Attack"
AFTER_HIT_TAGS = frozendict(
    {
        DIVINE_SMITE: ("melee", "weapon"),
        "Stunning Strike": ("melee", "weapon"),
        "Quivering Palm": ("unarmed",),
        "Hurl Through Hell": (),
    }
)
"""The tags that an attack needs to qualify for each feature."""
RECORD_PREFIX = "last_attack/"
"""With `FEATURE/TARGET`, the key in `Creature.turn_usage` for the outcome of the latest attack."""
MISS, HIT, CRITICAL = range(3)


def prepare_declared_features(state: GameState, actor: Creature, attack: Ability, action: Action) -> None:
    """Validate the features that `action` declares before any die is rolled, and start a Reckless Attack."""
    if not action.feature and not action.options:
        return
    abilities = get_statistics(actor).abilities
    legal = [name for name, tags in AFTER_HIT_TAGS.items() if name in abilities and set(tags) <= set(attack.tags)]
    legal += [RECKLESS_ATTACK] if RECKLESS_ATTACK in abilities else []
    declared = [name for name in (*AFTER_HIT_TAGS, RECKLESS_ATTACK) if is_declared(action, name)]
    passive = [grant.name for grant in get_statistics(actor).grants if not grant.abilities]
    accepted_keys = set(map(build_feature_key, [*legal, *passive]))
    for name in (*declared, *list_declared_names(action)):
        if build_feature_key(name) not in accepted_keys:
            raise IllegalAction("invalid_feature", f"{actor.name} cannot use {name} with {attack.name}.", legal)
    for name in declared:
        if error := find_cost_error(state, actor, abilities[name].cost):
            raise IllegalAction(*error)
    if DIVINE_SMITE in declared:
        select_slot(actor, _get_smite_level(action))
    if RECKLESS_ATTACK in declared and not actor.find_effect(RECKLESS_ATTACK):
        resolve_use(state, Action(type="use", actor=actor.name, feature=RECKLESS_ATTACK))


def _get_smite_level(action: Action) -> int | None:
    value = find_option_value(action, DIVINE_SMITE)
    return value if isinstance(value, int) and not isinstance(value, bool) else action.level


def _pay_for_smite(state: GameState, paladin: Creature, target: Creature, action: Action) -> Damage:
    level, resource = select_slot(paladin, _get_smite_level(action))
    pay_cost(state, paladin, Cost("free", resource))
    state.report_line(f"{paladin.name} spends a level {level} slot on {DIVINE_SMITE}.")
    is_unholy = not get_statistics(target).tags.isdisjoint({"undead", "fiend"})
    return Damage(f"{min(5, level + 1) + is_unholy}d8", "radiant")


@TRIGGER_HANDLERS.register("declared_smite")
def add_declared_smite(event: Event, activation: Activation) -> None:
    action = event.use.action if event.use else None
    if action and event.other and _is_declared_on_attack(action, DIVINE_SMITE):
        event.extra_damage.append(_pay_for_smite(event.state, event.creature, event.other, action))
        event.state.report_fact("use", actor=event.creature.name, name=DIVINE_SMITE)


def _is_declared_on_attack(action: Action | None, name: str) -> bool:
    return action is not None and action.type == "attack" and is_declared(action, name)


@ABILITY_HANDLERS.register("divine_smite")
def deal_smite_damage(use: AbilityUse, target: Creature) -> None:
    damage = _pay_for_smite(use.state, use.actor, target, use.action or Action(type="use"))
    event = Event(use.state, use.actor, target, {"magical", *use.tags})
    deal_damage(use.state, target, roll_damage(event, [damage], use.variables), use.actor, event.tags)


@TRIGGER_HANDLERS.register("after_hit_clear")
def clear_attack_records(event: Event, activation: Activation) -> None:
    for key in [key for key in event.creature.turn_usage if key.startswith(RECORD_PREFIX)]:
        del event.creature.turn_usage[key]


@TRIGGER_HANDLERS.register("after_hit_record")
def record_attack(event: Event, activation: Activation) -> None:
    """Apply the features that the attack declared, and record its outcome for the others."""
    actor, target, action = event.creature, event.other, event.use.action if event.use else None
    clear_attack_records(event, activation)
    outcome = CRITICAL if "critical" in event.tags else HIT if "hit" in event.tags else MISS
    for name, tags in AFTER_HIT_TAGS.items():
        if target is None or not has_feature(actor, name) or not all(tag in event.tags for tag in tags):
            continue
        if not _is_declared_on_attack(action, name):
            actor.turn_usage[f"{RECORD_PREFIX}{name}/{target.name}"] = outcome
        elif name != DIVINE_SMITE and outcome != MISS and target.is_active:
            _use_on_target(event.state, actor, name, Action(type="use", target=target.name))


def _find_record_key(creature: Creature, feature_names: Collection[str]) -> str | None:
    prefixes = tuple(f"{RECORD_PREFIX}{name}/" for name in feature_names)
    return next((key for key in creature.turn_usage if key.startswith(prefixes)), None)


@PREDICATES.register("follows_attack")
def follows_attack(event: Event) -> bool:
    """`event.tags` holds the name of the feature."""
    return _find_record_key(event.creature, event.tags) is not None


@PREDICATES.register("other_is_latest_target")
def is_other_latest_target(event: Event) -> bool:
    """Also holds with no record, which is the case while the feature is applied."""
    keys = (key for key in event.creature.turn_usage if key.startswith(RECORD_PREFIX))
    return all(event.other is not None and key.split("/", 2)[2] == event.other.name for key in keys)


def resolve_after_hit(state: GameState, action: Action) -> None:
    """A miss skips the feature at no cost, so that a batch can hold an attack and its follow-up."""
    actor, name = state.get_actor(action.actor), action.feature or ""
    key = _find_record_key(actor, [name]) or ""
    outcome, target = actor.turn_usage.pop(key), state.creatures.get(key.split("/", 2)[2])
    if target is None or outcome == MISS or not target.is_active:
        state.report_line(f"Skipped: {name} needs a hit on a target that is still in the fight.")
        state.result.is_skipped = True
        return
    if any(state.get_creature(target_name) is not target for target_name in action.target_names):
        raise IllegalAction("invalid_target", f"{name} applies to the target of the latest hit.", [target.name])
    targeted = action.model_copy(update={"target": target.name, "targets": ()})
    _use_on_target(state, actor, name, targeted, ("critical",) if outcome == CRITICAL else ())


def _use_on_target(state: GameState, actor: Creature, name: str, action: Action, tags: Collection[str] = ()) -> None:
    """The attack already reached the target, so the range is unlimited."""
    ability = replace(get_statistics(actor).abilities[name], range="ranged")
    use_ability(state, actor, ability, action, tags=tags)


FEATURE_HANDLERS.update(dict.fromkeys(AFTER_HIT_TAGS, resolve_after_hit))
