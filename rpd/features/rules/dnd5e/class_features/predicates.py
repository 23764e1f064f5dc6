"""The `when` atoms that feature data uses."""

from rpd.features.rules.dnd5e.class_features.grants import has_feature
from rpd.features.rules.dnd5e.economy import REMAINING_ATTACKS
from rpd.features.rules.dnd5e.effects import is_immune
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import PREDICATES
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import compute_distance_feet


@PREDICATES.register("in_encounter")
def is_in_encounter(event: Event) -> bool:
    return event.state.encounter is not None


@PREDICATES.register("may_act_now")
def may_act_now(event: Event) -> bool:
    """Like `own_turn`, but also true outside an encounter."""
    return event.state.encounter is None or event.state.is_turn_of(event.creature)


@PREDICATES.register("has_attacked")
def has_taken_attack_action(event: Event) -> bool:
    return REMAINING_ATTACKS in event.creature.turn_usage


@PREDICATES.register("has_moved")
def has_moved(event: Event) -> bool:
    return "move" in event.creature.turn_usage


@PREDICATES.register("uses_ranged_weapon")
def uses_ranged_weapon(event: Event) -> bool:
    """A thrown melee weapon makes a ranged attack, but is not a ranged weapon."""
    is_thrown = event.use is not None and event.use.ability.name.endswith("(thrown)")
    return "weapon" in event.tags and "ranged" in event.tags and not is_thrown


@PREDICATES.register("uses_single_one_handed_weapon")
def uses_single_one_handed_weapon(event: Event) -> bool:
    """Other equipped weapons count as stowed, until an off-hand attack uses one."""
    tags = event.tags
    is_melee_weapon = ("simple" in tags or "martial" in tags) and not uses_ranged_weapon(event)
    return is_melee_weapon and "two-handed" not in tags and "offhand" not in tags


@PREDICATES.register("shares_bearer_zone")
def shares_bearer_zone(event: Event) -> bool:
    return event.bearer is not None and event.bearer.zone == event.creature.zone


@PREDICATES.register("other_is_enemy")
def is_other_an_enemy(event: Event) -> bool:
    return event.other is not None and event.other.side != event.creature.side


@PREDICATES.register("other_is_favored_enemy")
def is_other_a_favored_enemy(event: Event) -> bool:
    tags = get_statistics(event.other).tags if event.other else ()
    return any(has_feature(event.creature, f"Favored Enemy: {tag.title()}") for tag in tags)


@PREDICATES.register("is_at_most_half_health")
def is_at_most_half_health(event: Event) -> bool:
    return 0 < event.creature.hit_points * 2 <= compute_max_hit_points(event.state, event.creature)


@PREDICATES.register("is_dropping")
def is_dropping(event: Event) -> bool:
    """Return whether the creature's own hit points, not those of a form, are still 0."""
    return event.creature.hit_points == 0 and event.creature.form is None


@PREDICATES.register("is_jack_of_all_trades")
def is_jack_of_all_trades(event: Event) -> bool:
    return has_feature(event.creature, "Jack of All Trades")


@PREDICATES.register("has_failed")
def has_failed(event: Event) -> bool:
    test = event.test
    return test is not None and test.dc is not None and test.forced_outcome is None and not test.is_success


@PREDICATES.register("is_total_too_low")
def is_total_too_low(event: Event) -> bool:
    """Return whether the test failed, and a higher total would succeed."""
    return has_failed(event) and event.test is not None and not (event.test.kind == "attack" and event.test.face == 1)


@PREDICATES.register("is_total_sufficient")
def is_total_sufficient(event: Event) -> bool:
    """Return whether the test succeeded, and a lower total would fail."""
    test = event.test
    if test is None or test.forced_outcome is not None:
        return False
    return test.is_success and (test.kind != "attack" or test.face < test.critical_face)


@PREDICATES.register("can_be_distracted")
def can_be_distracted(event: Event) -> bool:
    state, bard = event.state, event.bearer or event.creature
    return compute_distance_feet(state, bard, event.creature) <= 60 and not is_immune(state, event.creature, "charmed")
