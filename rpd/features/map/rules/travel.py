"""Route finding, and synchronisation of the map with the state's `location`."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rpd.errors import Conflict, NotFound
from rpd.features.map.rules.layout import assign_cells
from rpd.features.map.rules.rendering import format_exits
from rpd.features.map.rules.world_map import MapPlace, WorldMap
from rpd.game.state.facts import Fact, StateRecords

EMPTY_LOCATION = Fact("location", "")


def get_location(state: StateRecords) -> Fact:
    return Fact(**state[EMPTY_LOCATION.key]) if EMPTY_LOCATION.key in state else EMPTY_LOCATION


def apply_location(world_map: WorldMap, location: Fact) -> WorldMap:
    """Return `world_map` with the party at the place that `location` names, if any.

    Apply this to every map that is read.
    """
    if place := world_map.find_place(location.value):
        updated_place = place if location.hidden else replace(place, discovered=True)
        world_map = WorldMap({**world_map.places, place.id: updated_place}, world_map.links, place.id)
    return assign_cells(world_map)


def build_move_changes(map_records: Mapping[str, Any], before: StateRecords, after: StateRecords) -> dict[str, Any]:
    """Return the map changes for a state change, so that a place stays discovered after the party leaves it."""
    if not map_records or get_location(before) == get_location(after):
        return {}
    world_map = apply_location(WorldMap.from_records(map_records), get_location(before))
    return apply_location(world_map, get_location(after)).diff_records(map_records)


def get_route(world_map: WorldMap, name: str) -> list[MapPlace]:
    """Return the places on the route to `name`, ending with it. Raise `NotFound` or `Conflict` if it is unreachable."""
    destination, current_place = world_map.find_place(name), world_map.current_place
    exits = (
        f" Exits from {current_place.name}: {format_exits(world_map, current_place, with_hidden=False)}."
        if current_place
        else ""
    )
    if destination is None:
        raise NotFound("place_not_found", f'"{name}" is not on the map. Add a link to it first.{exits}')
    if current_place is None or current_place.id == destination.id:
        return [destination]
    if route := find_open_route(world_map, current_place, destination):
        return route
    link = next(
        (map_exit.link for map_exit in world_map.get_exits(current_place) if map_exit.destination.id == destination.id),
        None,
    )
    if link is None:
        hint = "For a jump, set location with rp_state."
        raise Conflict("no_way", f"No open way leads to {destination.name}.{exits} {hint}")
    obstacle = "hidden" if link.hidden else "locked"
    hint = f"Once the party overcomes that, give the link {obstacle}: false."
    raise Conflict(f"way_{obstacle}", f"The way to {destination.name} is {obstacle}. {hint}{exits}")


def find_open_route(world_map: WorldMap, start: MapPlace, destination: MapPlace) -> list[MapPlace]:
    """Return the shortest route with no locked or hidden link and no undiscovered intermediate place, or `[]`."""
    routes: dict[str, list[MapPlace]] = {start.id: []}
    queue = deque([start])
    while queue and destination.id not in routes:
        place = queue.popleft()
        for link, neighbor, _ in world_map.get_exits(place):
            if not (link.locked or link.hidden or neighbor.id in routes):
                routes[neighbor.id] = [*routes[place.id], neighbor]
                if neighbor.discovered:
                    queue.append(neighbor)
    return routes.get(destination.id, [])
