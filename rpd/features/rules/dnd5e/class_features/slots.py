"""Features that spend, create or recover spell slots."""

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.abilities import AbilityUse
from rpd.features.rules.dnd5e.class_features.parameters import parse_amount
from rpd.features.rules.dnd5e.economy import (
    count_remaining_resource,
    pay_cost,
    restore_resource,
)
from rpd.features.rules.dnd5e.events import Activation, Event
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.schema import Cost
from rpd.features.rules.dnd5e.spells.planning import list_available_slots

SORCERY_POINTS = "Sorcery Points"
SLOT_POINT_COSTS = frozendict({1: 2, 2: 3, 3: 5, 4: 6, 5: 7})
MAX_RECOVERED_LEVEL = 5


def select_slot(creature: Creature, level: int | None) -> tuple[int, str]:
    """Return the level and resource name of an unspent slot of `level`, or of the lowest unspent slot."""
    unspent = list_available_slots(creature)
    for slot in unspent:
        if level in (None, slot[0]):
            return slot
    message = f"{creature.name} has no spell slot{'' if level is None else f' of level {level}'} left."
    raise IllegalAction("resource_exhausted", message, [f"level {number}" for number, _ in unspent])


def list_creatable_levels(sorcerer: Creature) -> list[int]:
    points = count_remaining_resource(sorcerer, SORCERY_POINTS)
    return [
        level
        for level, cost in SLOT_POINT_COSTS.items()
        if cost <= points and sorcerer.spent.get(f"spell_slot_{level}")
    ]


@PREDICATES.register("can_create_slot")
def can_create_slot(event: Event) -> bool:
    return bool(list_creatable_levels(event.creature))


@PREDICATES.register("has_unspent_slot")
def has_unspent_slot(event: Event) -> bool:
    return bool(list_available_slots(event.creature))


@PREDICATES.register("has_spent_slot")
def has_spent_slot(event: Event) -> bool:
    return any(event.creature.spent.get(f"spell_slot_{level}") for level in range(1, MAX_RECOVERED_LEVEL + 1))


@PREDICATES.register("has_spent_sorcery_points")
def has_spent_sorcery_points(event: Event) -> bool:
    return bool(event.creature.spent.get(SORCERY_POINTS))


def _spend_slot(use: AbilityUse) -> int:
    level, resource = select_slot(use.actor, use.action.level if use.action else None)
    pay_cost(use.state, use.actor, Cost("free", resource))
    use.state.report_line(f"{use.actor.name} spends a level {level} spell slot.")
    return level


@ABILITY_HANDLERS.register("primeval_awareness")
def apply_primeval_awareness(use: AbilityUse, target: Creature) -> None:
    _spend_slot(use)


@ABILITY_HANDLERS.register("convert_spell_slot")
def convert_spell_slot(use: AbilityUse, sorcerer: Creature) -> None:
    restore_resource(sorcerer, SORCERY_POINTS, _spend_slot(use))
    use.state.report_line(f"{sorcerer.name} has {count_remaining_resource(sorcerer, SORCERY_POINTS)} sorcery points.")


@ABILITY_HANDLERS.register("create_spell_slot")
def create_spell_slot(use: AbilityUse, sorcerer: Creature) -> None:
    levels = list_creatable_levels(sorcerer)
    level = levels[0] if use.action is None or use.action.level is None else use.action.level
    if level not in levels:
        message = f"A slot of level {level} cannot be created: it must replace a spent slot, and be affordable."
        raise IllegalAction("invalid_level", message, [f"level {number}" for number in levels])
    pay_cost(use.state, sorcerer, Cost("free", SORCERY_POINTS, SLOT_POINT_COSTS[level]))
    restore_resource(sorcerer, f"spell_slot_{level}", 1)
    use.state.report_line(f"{sorcerer.name} gains a level {level} slot for {SLOT_POINT_COSTS[level]} sorcery points.")


@TRIGGER_HANDLERS.register("sorcerous_restoration")
def restore_sorcery_points(event: Event, activation: Activation) -> None:
    restore_resource(event.creature, SORCERY_POINTS, 4)


@ABILITY_HANDLERS.register("eldritch_master")
def restore_pact_slots(use: AbilityUse, warlock: Creature) -> None:
    restore_resource(warlock, "pact_slot")


@ABILITY_HANDLERS.register("arcane_recovery")
def apply_arcane_recovery(use: AbilityUse, wizard: Creature) -> None:
    _recover_slots(use, use.variables["WIZARD_LEVEL"])


@ABILITY_HANDLERS.register("natural_recovery")
def apply_natural_recovery(use: AbilityUse, druid: Creature) -> None:
    _recover_slots(use, use.variables["DRUID_LEVEL"])


def _recover_slots(use: AbilityUse, class_level: int) -> None:
    creature, budget = use.actor, (class_level + 1) // 2
    spent_levels = [
        level
        for level in range(MAX_RECOVERED_LEVEL, 0, -1)
        for _ in range(creature.spent.get(f"spell_slot_{level}", 0))
    ]
    levels = _list_requested_levels(use) or _select_highest_levels(spent_levels, budget)
    if not levels or sum(levels) > budget or any(levels.count(level) > spent_levels.count(level) for level in levels):
        message = (
            f"{use.ability.name} recovers spent slots of level 1 to {MAX_RECOVERED_LEVEL} whose levels total at most "
            f"{budget}. Requested levels: {levels}. Spent levels: {spent_levels}."
        )
        raise IllegalAction("invalid_slots", message)
    for level in levels:
        restore_resource(creature, f"spell_slot_{level}", 1)
    use.state.report_line(f"{creature.name} recovers spell slots of level {', '.join(map(str, levels))}.")


def _list_requested_levels(use: AbilityUse) -> list[int]:
    """Read `options.levels`, or `amount` slots of `level`."""
    if use.action is None:
        return []
    if use.action.level is not None:
        return [use.action.level] * min(parse_amount(use.action) or 1, 20)
    levels = use.action.options.get("levels", [])
    if not isinstance(levels, list) or not all(isinstance(level, int) for level in levels):
        raise IllegalAction("invalid_slots", f"options.levels must be a list of integers, not {levels!r}.")
    return [level for level in levels if isinstance(level, int)]


def _select_highest_levels(descending_levels: list[int], budget: int) -> list[int]:
    selected: list[int] = []
    for level in descending_levels:
        if sum(selected) + level <= budget:
            selected.append(level)
    return selected
