"""Grappling, escaping a grapple and shoving."""

from rpd.features.rules.core.encounters import require_encounter
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.abilities import AbilityUse
from rpd.features.rules.dnd5e.combat.movement import set_zone
from rpd.features.rules.dnd5e.conditions import is_incapacitated, list_condition_effects
from rpd.features.rules.dnd5e.d20 import compute_check_bonus, roll_check, roll_contest
from rpd.features.rules.dnd5e.effects import add_condition, remove_effect
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, PREDICATES
from rpd.features.rules.dnd5e.schema import Ability, Cost
from rpd.features.rules.dnd5e.statistics import get_statistics

SIZES = ("tiny", "small", "medium", "large", "huge", "gargantuan")
ESCAPE_DC = "ESCAPE_DC"
"""The variable of a grapple's effect that replaces the grappler's Athletics check."""
DEFAULT_ESCAPE_DC = 10
"""For a grapple with no source and no `Action.dc`."""

_SIZE_LIMIT = ("other_at_most_one_size_larger", "!other_is_self")
GRAPPLE: Ability = Ability("Grapple", Cost("attack"), tags=("grapple",), requires=_SIZE_LIMIT, handler="grapple")
SHOVE: Ability = Ability("Shove", Cost("attack"), tags=("shove",), requires=_SIZE_LIMIT, handler="shove")
ESCAPE: Ability = Ability(
    "Escape", range="self", affects="ally", tags=("escape",), requires=("self:grappled",), handler="escape"
)


@PREDICATES.register("other_at_most_one_size_larger")
def is_other_within_size_limit(event: Event) -> bool:
    own_index = SIZES.index(get_statistics(event.creature).size)
    return event.other is not None and SIZES.index(get_statistics(event.other).size) <= own_index + 1


@ABILITY_HANDLERS.register("grapple")
def resolve_grapple(use: AbilityUse, target: Creature) -> None:
    if _roll_athletics_contest(use, target):
        add_condition(use.state, target, "grappled", use.actor)


@ABILITY_HANDLERS.register("shove")
def resolve_shove(use: AbilityUse, target: Creature) -> None:
    """Knock `target` prone, or push it to the adjacent zone `Action.zone`."""
    zone = use.action.zone if use.action else None
    if zone:
        zone = match_name(zone, require_encounter(use.state).zones[target.zone], "adjacent_zone")
    if not _roll_athletics_contest(use, target):
        return
    if zone:
        set_zone(use.state, target, zone)
    else:
        add_condition(use.state, target, "prone")


@ABILITY_HANDLERS.register("escape")
def resolve_escape(use: AbilityUse, target: Creature) -> None:
    """Attempt to end the oldest grapple on `target`."""
    state, skill = use.state, _select_escape_skill(target)
    effect = list_condition_effects(target, "grappled")[0]
    grappler = state.creatures.get(effect.source or "")
    if grappler and ESCAPE_DC not in effect.variables:
        test = roll_contest(state, target, skill, grappler, "athletics", tags=use.tags)
    else:
        dc = effect.variables.get(ESCAPE_DC) or (use.action and use.action.dc) or DEFAULT_ESCAPE_DC
        test = roll_check(state, target, skill, dc, other=grappler, tags=use.tags)
    if test.is_success:
        remove_effect(state, target, effect)


def _roll_athletics_contest(use: AbilityUse, target: Creature) -> bool:
    if is_incapacitated(target):
        return True
    return roll_contest(
        use.state, use.actor, "athletics", target, _select_escape_skill(target), tags=use.tags
    ).is_success


def _select_escape_skill(creature: Creature) -> str:
    return max(("athletics", "acrobatics"), key=lambda skill: compute_check_bonus(creature, skill))
