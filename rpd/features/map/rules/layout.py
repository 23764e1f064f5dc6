"""Incrementally assigns a grid cell to each place that is visible to players. Assigned cells never change."""

import math
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from rpd.features.map.rules.world_map import Cell, MapExit, MapPlace, WorldMap

COMPASS_VECTORS = {
    re.compile(r"\bnorth|北", re.I): (0, -1),
    re.compile(r"(?:\b|north|south)east|[东東](?!西)", re.I): (1, 0),
    re.compile(r"\bsouth|南", re.I): (0, 1),
    re.compile(r"(?:\b|north|south)west|(?<![东東])西", re.I): (-1, 0),
}
# Layout penalties, in cells of distance.
OVERLAP_PENALTY = 6
BEARING_PENALTY = 8
CROSSING_PENALTY = 2
WIDTH_PENALTY = 0.7


def assign_cells(world_map: WorldMap) -> WorldMap:
    """Hidden links and invisible places are ignored, so that a gap in the layout does not disclose them."""
    grid = _Grid(world_map)
    for start in world_map.places.values():
        if start.discovered:
            grid.assign_reachable_cells(start)
    places = {
        id: place if place.cell == grid.cells.get(id) else replace(place, cell=grid.cells[id])
        for id, place in world_map.places.items()
    }
    return replace(world_map, places=places)


def get_cells_between(start: Cell, end: Cell) -> set[Cell]:
    """Return the cells whose centres lie on the line segment between `start` and `end`, exclusive."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    steps = math.gcd(dx, dy)
    return {(start[0] + dx * step // steps, start[1] + dy * step // steps) for step in range(1, steps)}


class _Grid:
    def __init__(self, world_map: WorldMap) -> None:
        self._world_map = world_map
        self.cells = {id: place.cell for id, place in world_map.places.items() if place.cell}
        self._place_ids_by_cell = {cell: id for id, cell in self.cells.items()}
        self._visited_ids: set[str] = set()

    def assign_reachable_cells(self, start: MapPlace) -> None:
        queue = deque([start])
        while queue:
            place = queue.popleft()
            if place.id not in self.cells:
                self._assign_cell(place)
            if place.discovered and place.id not in self._visited_ids:
                self._visited_ids.add(place.id)
                # Exits with a compass direction are assigned cells first.
                exits = sorted(self._list_visible_exits(place), key=lambda map_exit: _get_bearing(map_exit) == (0, 0))
                queue += (map_exit.destination for map_exit in exits)

    def _list_visible_exits(self, place: MapPlace) -> list[MapExit]:
        exits = self._world_map.get_exits(place)
        return [
            map_exit
            for map_exit in exits
            if not map_exit.link.hidden and (place.discovered or map_exit.destination.discovered)
        ]

    def _assign_cell(self, place: MapPlace) -> None:
        exits = [map_exit for map_exit in self._list_visible_exits(place) if map_exit.destination.id in self.cells]
        if exits:
            free_cells = self._list_free_cells(self.cells[exits[0].destination.id])
            cell = min(free_cells, key=lambda cell: sum(self._compute_cost(cell, map_exit) for map_exit in exits))
        else:
            cell = (0, max((row + 1 for _, row in self._place_ids_by_cell), default=0))
        self.cells[place.id], self._place_ids_by_cell[cell] = cell, place.id

    def _list_free_cells(self, centre: Cell) -> list[Cell]:
        rings = (
            [cell for cell in _iter_ring(centre, radius) if cell not in self._place_ids_by_cell] for radius in count(1)
        )
        return next(filter(None, rings)) + next(rings)

    def _compute_cost(self, cell: Cell, map_exit: MapExit) -> float:
        other = self.cells[map_exit.destination.id]
        dx, dy = other[0] - cell[0], other[1] - cell[1]
        cost = math.hypot(dx, dy) + WIDTH_PENALTY * max(abs(cell[0]) - 1, 0)
        cost += OVERLAP_PENALTY * sum(between in self._place_ids_by_cell for between in get_cells_between(cell, other))
        cost += CROSSING_PENALTY * self._has_link_between((cell[0], other[1]), (other[0], cell[1]))
        if (bearing := _get_bearing(map_exit)) != (0, 0):
            cost += BEARING_PENALTY * (1 - math.cos(math.atan2(dy, dx) - math.atan2(bearing[1], bearing[0])))
        return cost

    def _has_link_between(self, start_cell: Cell, end_cell: Cell) -> bool:
        place = self._world_map.places.get(self._place_ids_by_cell.get(start_cell, ""))
        return bool(
            place
            and any(self.cells.get(map_exit.destination.id) == end_cell for map_exit in self._list_visible_exits(place))
        )


def _iter_ring(centre: Cell, radius: int) -> Iterator[Cell]:
    """Yield the cells at `radius` from `centre`, bottom row first, so that ties extend the map downwards."""
    for dy in range(radius, -radius - 1, -1):
        for dx in range(-radius, radius + 1, 1 if abs(dy) == radius else 2 * radius):
            yield centre[0] + dx, centre[1] + dy


def _get_bearing(map_exit: MapExit) -> Cell:
    sign = 1 if map_exit.destination.id == map_exit.link.end else -1
    vectors = [vector for pattern, vector in COMPASS_VECTORS.items() if pattern.search(map_exit.link.via)]
    return sign * sum(dx for dx, _ in vectors), sign * sum(dy for _, dy in vectors)
