"""Range, target validation and the tags that position adds to a roll."""

from collections.abc import Sequence

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.dice import Variables, evaluate_formula
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import is_incapacitated
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses, has_positions
from rpd.features.rules.dnd5e.modifiers import has_flag
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.statistics import get_statistics

ZONE_FEET = 30


def compute_distance_feet(state: GameState, actor: Creature, target: Creature) -> int:
    if state.encounter is None or actor.zone == target.zone:
        return 0
    return ZONE_FEET * (state.encounter.compute_distance(actor.zone, target.zone) or len(state.encounter.zones))


def is_in_range(state: GameState, actor: Creature, ability: Ability, target: Creature) -> bool:
    if ability.range == "self":
        return target is actor
    limit = 0 if ability.range == "melee" else ability.long_range_feet or ability.range_feet
    return limit is None or compute_distance_feet(state, actor, target) <= limit


def list_candidates(state: GameState, actor: Creature, ability: Ability) -> list[Creature]:
    """Return the present creatures in range that match `ability.affects`."""
    if ability.range == "self":
        return [actor] if _meets_requirements(state, actor, ability, actor) else []
    return [
        other
        for other in state.creatures.values()
        if other.is_present
        and (ability.affects == "any" or (ability.affects == "ally") == (other.side == actor.side))
        and is_in_range(state, actor, ability, other)
        and _meets_requirements(state, actor, ability, other)
        and not _is_protected(state, actor, ability, other)
    ]


def _meets_requirements(state: GameState, actor: Creature, ability: Ability, target: Creature) -> bool:
    return not ability.requires or evaluate_clauses(ability.requires, Event(state, actor, target, ability.tags))


def _is_protected(state: GameState, actor: Creature, ability: Ability, target: Creature) -> bool:
    return ability.affects == "enemy" and has_flag(Event(state, actor, target), "cannot_harm")


def find_no_target_error(state: GameState, actor: Creature, ability: Ability) -> tuple[str, str] | None:
    if list_candidates(state, actor, ability):
        return None
    return "no_target", f"{ability.name} has no valid target in range."


def compute_target_limit(ability: Ability, variables: Variables) -> int:
    return max(evaluate_formula(ability.max_targets, variables), evaluate_formula(ability.repeats, variables))


def select_targets(
    state: GameState, actor: Creature, ability: Ability, action: Action, variables: Variables
) -> list[Creature]:
    """Return the validated targets of `action`, or the default ones if it names none."""
    targets = [state.get_creature(name) for name in action.target_names] or _list_default_targets(
        state, actor, ability, action.zone
    )
    if evaluate_formula(ability.repeats, variables) == 1:
        targets = list(dict.fromkeys(targets))
    if error := _find_target_error(state, actor, ability, action, targets):
        raise IllegalAction(*error, [other.name for other in list_candidates(state, actor, ability)])
    if not ability.is_area and len(targets) > (limit := compute_target_limit(ability, variables)):
        raise IllegalAction("too_many_targets", f"The target limit of {ability.name} is {limit}, not {len(targets)}.")
    return targets


def _list_default_targets(state: GameState, actor: Creature, ability: Ability, zone: str | None) -> list[Creature]:
    candidates = list_candidates(state, actor, ability)
    if ability.is_area:
        zone = match_name(zone, state.encounter.zones, "zone") if zone and state.encounter else None
        zones = [other.zone for other in candidates if zone in (None, other.zone)]
        return [other for other in candidates if other.zone in zones[:1]]
    if ability.range == "self" or (ability.affects != "enemy" and actor in candidates):
        return [actor]
    return candidates if len(candidates) == 1 else []


def _find_target_error(
    state: GameState, actor: Creature, ability: Ability, action: Action, targets: Sequence[Creature]
) -> tuple[str, str] | None:
    if not targets and not ability.is_area:
        return "target_required", f"{ability.name} needs a target."
    if action.options.get("nonlethal") is True and (ability.attack is None or "melee" not in ability.tags):
        return "invalid_option", f"options.nonlethal requires a melee attack, which {ability.name} is not."
    if ability.is_area and len({target.zone for target in targets}) > 1:
        return "invalid_target", f"The targets of {ability.name} must be in one zone."
    for target in targets:
        if not target.is_present and not (target.status == "dead" and "revive" in ability.tags):
            return "invalid_target", f"{target.name} has the status {target.status!r}."
        if not is_in_range(state, actor, ability, target):
            return "out_of_range", f"{target.name} is out of range of {ability.name}."
        if action.cover == "total":
            return "total_cover", f"{target.name} has total cover."
        if not _meets_requirements(state, actor, ability, target):
            requirements = ", ".join(ability.requires).replace("!", "not ").replace("_", " ")
            return (
                "invalid_target",
                f"{target.name} is not a valid target of {ability.name}, which requires {requirements}.",
            )
        if _is_protected(state, actor, ability, target):
            return "invalid_target", f"{actor.name} cannot harm {target.name}."
    return None


def build_action_tags(action: Action) -> set[str]:
    """Return the tags for the advantage, disadvantage, cover and `options.nonlethal` that `action` declares."""
    tags = {"advantage": action.advantage, "disadvantage": action.disadvantage, f"{action.cover}_cover": action.cover}
    tags["nonlethal"] = action.options.get("nonlethal") is True
    return {tag for tag, is_set in tags.items() if is_set}


def has_range_disadvantage(state: GameState, actor: Creature, ability: Ability, target: Creature) -> bool:
    """Return whether a ranged attack is at long range, or is made in the zone of an enemy that can act."""
    if ability.range != "ranged" or not has_positions(state):
        return False
    if ability.range_feet is not None and compute_distance_feet(state, actor, target) > ability.range_feet:
        return True
    return "melee" not in ability.tags and any(
        enemy.zone == actor.zone and not is_incapacitated(enemy) for enemy in state.list_enemies(actor)
    )


def build_legal_action(state: GameState, actor: Creature, ability: Ability, action: Action) -> LegalAction:
    names = tuple(other.name for other in list_candidates(state, actor, ability))
    limit = len(names) if ability.is_area else compute_target_limit(ability, get_statistics(actor).variables)
    return LegalAction(ability.name, action, ability.cost.action, names, limit, ability.is_area)
