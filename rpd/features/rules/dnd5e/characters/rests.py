"""The `rest` action."""

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.durations import ROUNDS_PER_UNIT, advance_time
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.damage import heal_creature, roll_death_save
from rpd.features.rules.dnd5e.economy import count_remaining_resource, recharge_resources, restore_resource
from rpd.features.rules.dnd5e.effects import get_exhaustion_level, remove_condition
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.triggers import fire_hook

HIT_DICE_PREFIX = "hit_dice_d"
REST_HOURS = frozendict(short=1, long=8)
ENDED_BY_REST = ("prone", "grappled", "Hidden")


def require_no_encounter(state: GameState, action: Action) -> None:
    if state.encounter:
        raise IllegalAction(
            "in_encounter", f"{action.type} is not possible during an encounter.", ["end the encounter"]
        )


@ACTION_HANDLERS.register("rest")
def resolve_rest(state: GameState, action: Action) -> None:
    """`action.amount` is the most hit dice that each creature spends in a short rest."""
    kind = match_name((action.kind or "").lower().replace("_", " ").removesuffix(" rest"), REST_HOURS, "rest_kind")
    require_no_encounter(state, action)
    if action.amount is not None and not (isinstance(action.amount, int) and action.amount >= 0):
        raise IllegalAction("invalid_amount", f"amount must be a number of hit dice, not {action.amount!r}.")
    creatures = [state.get_creature(action.actor)] if action.actor else state.list_party()
    for creature in creatures:
        while creature.status == "dying":
            roll_death_save(state, creature)
    advance_time(state, REST_HOURS[kind] * ROUNDS_PER_UNIT["hour"])
    for creature in creatures:
        if not creature.is_present:
            state.report_line(f"{creature.name} is {creature.status} and cannot rest.")
        elif kind == "long" and not creature.hit_points:
            state.report_line(f"{creature.name} began the long rest at 0 hit points, and gains none of its benefits.")
            heal_creature(state, creature, 1)
        else:
            state.report_line(f"{creature.name} finishes a {kind} rest.")
            state.report_fact("rest", actor=creature.name, rest=kind)
            for name in ENDED_BY_REST:
                remove_condition(state, creature, name)
            if kind == "long":
                _finish_long_rest(state, creature)
            else:
                _finish_short_rest(state, creature, action.amount)


def _list_hit_dice(creature: Creature) -> list[str]:
    return [name for name in get_statistics(creature).resources if name.startswith(HIT_DICE_PREFIX)]


def _finish_short_rest(state: GameState, creature: Creature, limit: int | None) -> None:
    recharge_resources(creature, "turn", "short_rest")
    singers = (creature, *state.list_allies(creature))
    song_die = max(get_statistics(other).variables.get("SONG_OF_REST_DIE", 0) for other in singers)
    if _spend_hit_dice(state, creature, limit) and song_die:
        amount = state.dice.roll_die(song_die)
        state.report_roll(creature, "Song of Rest", amount)
        heal_creature(state, creature, amount)
    fire_hook("short_rest", Event(state, creature))


def _spend_hit_dice(state: GameState, creature: Creature, limit: int | None) -> int:
    """With no `limit`, a die after the first is spent only if its average result would not be wasted."""
    missing = compute_max_hit_points(state, creature) - creature.hit_points
    modifier, gains = get_statistics(creature).variables["CON"], list[int]()
    dice = [name for name in _list_hit_dice(creature) for _ in range(count_remaining_resource(creature, name))]
    for name in dice[:limit]:
        sides = int(name.removeprefix(HIT_DICE_PREFIX))
        if missing - sum(gains) < (max(1, sides // 2 + modifier) if gains and limit is None else 1):
            break
        creature.spent[name] = creature.spent.get(name, 0) + 1
        gains.append(max(0, state.dice.roll_die(sides) + modifier))
    if gains:
        state.report_roll(creature, "hit dice", sum(gains))
        state.report_line(f"{creature.name} spends {len(gains)} of {len(dice)} hit dice.")
        heal_creature(state, creature, sum(gains))
    return len(gains)


def _finish_long_rest(state: GameState, creature: Creature) -> None:
    if get_exhaustion_level(creature):
        remove_condition(state, creature, "exhaustion")
    recharge_resources(creature, "turn", "short_rest", "long_rest")
    budget = max(1, get_statistics(creature).level // 2)
    for name in _list_hit_dice(creature):
        restored = min(budget, creature.spent.get(name, 0))
        restore_resource(creature, name, restored)
        budget -= restored
    creature.temporary_hit_points = 0
    if missing := compute_max_hit_points(state, creature) - creature.hit_points:
        heal_creature(state, creature, missing)
    fire_hook("long_rest", Event(state, creature))
