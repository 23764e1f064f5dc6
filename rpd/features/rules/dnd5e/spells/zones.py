"""The zone that a lasting area spell occupies."""

from collections.abc import Sequence

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.encounters import require_encounter
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.registry import PREDICATES
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.targeting import ZONE_FEET

ZONE = "ZONE"
"""The effect variable that holds an index into `Encounter.zones`. A casting outside an encounter has none."""


def select_zone_index(
    state: GameState, actor: Creature, ability: Ability, action: Action, targets: Sequence[Creature]
) -> int:
    """Return the index of `action.zone`, which defaults to the zone of `targets`, then to that of `actor`."""
    encounter = require_encounter(state)
    zone = match_name(action.zone or (targets[0] if targets else actor).zone, encounter.zones, "zone")
    limit = ability.range_feet if ability.range == "ranged" else 0
    reachable = [
        name
        for name in encounter.zones
        if limit is None or ZONE_FEET * (encounter.compute_distance(actor.zone, name) or 0) <= limit
    ]
    if zone not in reachable:
        raise IllegalAction("out_of_range", f"The zone {zone!r} is out of range of {ability.name}.", reachable)
    return list(encounter.zones).index(zone)


@PREDICATES.register("in_spell_zone")
def is_in_spell_zone(event: Event) -> bool:
    encounter = event.state.encounter
    if encounter is None or event.effect is None:
        return False
    return list(encounter.zones).index(event.creature.zone) == event.effect.variables.get(ZONE, 0)


@PREDICATES.register("has_spell_zone")
def has_spell_zone(event: Event) -> bool:
    return event.effect is not None and ZONE in event.effect.variables


@PREDICATES.register("in_caster_zone")
def is_in_caster_zone(event: Event) -> bool:
    return event.bearer is not None and event.bearer.zone == event.creature.zone
