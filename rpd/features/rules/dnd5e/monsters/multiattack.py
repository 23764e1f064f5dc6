"""Multiattack, either as one `use` action or as consecutive `attack` actions."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import AbilityUse, apply_ability
from rpd.features.rules.dnd5e.conditions import is_incapacitated
from rpd.features.rules.dnd5e.economy import REMAINING_ATTACKS, can_pay_cost, pay_cost
from rpd.features.rules.dnd5e.events import Activation, Event, get_variables
from rpd.features.rules.dnd5e.modifiers import compute_value
from rpd.features.rules.dnd5e.monsters.custom import MAX_ROUTINE_LENGTH
from rpd.features.rules.dnd5e.monsters.derivation import MULTIATTACK
from rpd.features.rules.dnd5e.monsters.options import can_affect, list_affected, rank_options
from rpd.features.rules.dnd5e.monsters.stat_block import find_stat_block, get_stat_block
from rpd.features.rules.dnd5e.registry import FEATURE_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import build_action_tags, select_targets

_USAGE_PREFIX = "multiattack/"


def _is_limited_to_one_attack(state: GameState, creature: Creature) -> bool:
    return compute_value(Event(state, creature), "attack_count", 1) < 1


def apply_routine(
    state: GameState,
    actor: Creature,
    steps: Sequence[Ability],
    targets: Sequence[Creature],
    tags: Collection[str] = (),
    *,
    is_focused: bool = True,
) -> None:
    """Spend the action on `steps`. Each attacks the first standing target, or the next one unless `is_focused`."""
    pay_cost(state, actor, Cost())
    attack_count = 0
    for step in steps:
        if is_incapacitated(actor) or (attack_count and _is_limited_to_one_attack(state, actor)):
            return
        offset = 0 if is_focused else min(attack_count, len(targets) - 1)
        candidates = (other for other in (*targets[offset:], *targets[:offset]) if other.is_active)
        target = next((other for other in candidates if can_affect(state, actor, step, other)), None)
        cost = Cost("free", step.cost.resource)
        if target is None or not can_pay_cost(state, actor, cost):
            continue
        pay_cost(state, actor, cost)
        if step.attack is None:
            state.report_line(f"{actor.name} uses {step.name}.")
            state.report_fact("use", actor=actor.name, name=step.name)
        use = AbilityUse(state, actor, step, get_variables(actor), tags)
        apply_ability(use, list_affected(state, actor, step, target))
        attack_count += step.attack is not None


@FEATURE_HANDLERS.register(MULTIATTACK)
def resolve_multiattack(state: GameState, action: Action) -> None:
    """Use the strongest option that reaches the first target and includes `action.weapon`, if that is set."""
    actor = state.get_actor(action.actor)
    selector = replace(get_statistics(actor).abilities[MULTIATTACK], repeats=str(MAX_ROUTINE_LENGTH))
    targets = select_targets(state, actor, selector, action, get_variables(actor))
    routines = _list_usable_routines(state, actor, targets[0])
    if action.weapon:
        name = match_name(action.weapon, dict.fromkeys(step.name for steps in routines for step in steps), "weapon")
        routines = [steps for steps in routines if any(step.name == name for step in steps)]
    apply_routine(state, actor, routines[0], targets, build_action_tags(action), is_focused=False)


@PREDICATES.register("multiattack_reaches_other")
def can_multiattack_other(event: Event) -> bool:
    return event.other is not None and bool(_list_usable_routines(event.state, event.creature, event.other))


def _list_usable_routines(state: GameState, actor: Creature, target: Creature) -> list[tuple[Ability, ...]]:
    return [
        option.steps
        for option in rank_options(actor, target)
        if option.steps and all(can_affect(state, actor, step, target) for step in option.steps if step.attack)
    ]


def is_attack_permitted(creature: Creature, attack: Ability) -> bool:
    """Return False if `creature` is in the middle of a multiattack that `attack` cannot continue."""
    previous = _count_previous_attacks(creature)
    used = previous + Counter([_strip_variant(attack.name)])
    return not previous or any(used <= routine for routine in _count_routine_attacks(creature))


@TRIGGER_HANDLERS.register("monster_multiattack")
def track_multiattack(event: Event, _activation: Activation) -> None:
    """Allow a further attack while the attacks of this action are a proper subset of a multiattack option."""
    if event.use is None or event.use.ability.cost.action != "attack":
        return
    monster, attack = event.creature, event.use.ability
    if attack.attack and not is_attack_permitted(monster, attack):
        names = [other.name for other in get_stat_block(monster).attacks if is_attack_permitted(monster, other)]
        raise IllegalAction(
            "invalid_multiattack", f"The multiattack of {monster.name} has no {attack.name} left.", names
        )
    used = _count_previous_attacks(monster) + Counter([_strip_variant(attack.name)])
    for name in used:
        monster.turn_usage.pop(_USAGE_PREFIX + name, None)
    is_unfinished = any(used < routine for routine in _count_routine_attacks(monster))
    if is_unfinished and not _is_limited_to_one_attack(event.state, monster):
        monster.turn_usage |= {REMAINING_ATTACKS: 1} | {_USAGE_PREFIX + name: count for name, count in used.items()}


def _count_previous_attacks(creature: Creature) -> Counter[str]:
    usage = creature.turn_usage.items()
    return Counter({key.removeprefix(_USAGE_PREFIX): count for key, count in usage if key.startswith(_USAGE_PREFIX)})


def _count_routine_attacks(creature: Creature) -> list[Counter[str]]:
    block = find_stat_block(creature)
    if block is None:
        return []
    attack_names = {attack.name for attack in block.attacks}
    return [Counter(_strip_variant(name) for name in routine if name in attack_names) for routine in block.routines]


def _strip_variant(name: str) -> str:
    return name.partition(" (")[0]
