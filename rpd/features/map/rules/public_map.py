"""The player-visible view of the map."""

from dataclasses import dataclass

from rpd.features.map.rules.travel import apply_location
from rpd.features.map.rules.world_map import Cell, MapExit, WorldMap
from rpd.game.state.facts import Fact


@dataclass(frozen=True)
class VisibleExit:
    to: str
    """Empty until the place at the other end is discovered."""
    cell: Cell
    via: str
    number: int
    locked: bool


@dataclass(frozen=True)
class VisiblePlace:
    name: str
    cell: Cell
    here: bool
    exits: list[VisibleExit]


def build_public_map(stored_map: WorldMap, location: Fact) -> list[VisiblePlace]:
    """Return the discovered places and their visible exits.

    If `location` is hidden or not on the map, no place has `here` set.
    """
    world_map = apply_location(stored_map, location)
    current_place = None if location.hidden else world_map.find_place(location.value)
    return [
        VisiblePlace(place.name, place.cell, place is current_place, _list_visible_exits(world_map.get_exits(place)))
        for place in world_map.places.values()
        if place.discovered and place.cell
    ]


def _list_visible_exits(exits: list[MapExit]) -> list[VisibleExit]:
    return [
        VisibleExit(destination.name if destination.discovered else "", destination.cell, link.via, number, link.locked)
        for link, destination, number in exits
        if not link.hidden and destination.cell
    ]
