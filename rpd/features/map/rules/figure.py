"""Computes the geometry of the map's SVG from the places that players may see."""

import math
import unicodedata
from dataclasses import dataclass

from rpd.features.map.rules.layout import get_cells_between
from rpd.features.map.rules.public_map import VisiblePlace
from rpd.features.map.rules.world_map import Cell

CELL_WIDTH, CELL_HEIGHT = 104, 76
BOX_WIDTH, BOX_HEIGHT = 84, 46
MAX_LABEL_COLUMNS = 12
"""A Latin letter takes one column, and a Chinese character two."""
MAX_LABEL_LINES = 3
CURVE_OFFSET = 56
"""The perpendicular offset of an edge that curves around an occupied cell."""

type Point = tuple[int, int]


@dataclass(frozen=True)
class MapNode:
    at: Point
    place: VisiblePlace
    lines: list[str]


@dataclass(frozen=True)
class MapEdge:
    path: str
    middle: Point
    locked: bool
    explored: bool


@dataclass(frozen=True)
class MapFigure:
    view_box: tuple[int, int, int, int]
    boxes: list[MapNode]
    lines: list[MapEdge]
    unexplored: dict[Point, str]
    """The label at the far end of each unexplored exit."""


def build_map_figure(places: list[VisiblePlace]) -> MapFigure:
    exits = [(place, place_exit) for place in places for place_exit in place.exits]
    labels = {place_exit.cell: "?" for _, place_exit in exits if not place_exit.to}
    labels |= {
        place_exit.cell: str(place_exit.number) for place, place_exit in exits if place.here and place_exit.number
    }
    occupied_cells = {*labels, *(place.cell for place in places)}
    edges = [
        MapEdge(
            *_compute_edge_path(place.cell, place_exit.cell, occupied_cells), place_exit.locked, bool(place_exit.to)
        )
        for place, place_exit in exits
        if not place_exit.to or place.cell < place_exit.cell
    ]
    nodes = [MapNode(_get_cell_centre(place.cell), place, wrap_label(place.name)) for place in places]
    view_box = _compute_view_box([*map(_get_cell_centre, occupied_cells), *(edge.middle for edge in edges)])
    return MapFigure(view_box, nodes, edges, {_get_cell_centre(cell): label for cell, label in labels.items()})


def wrap_label(name: str) -> list[str]:
    """Split `name` into at most `MAX_LABEL_LINES` lines, because SVG does not wrap text."""
    lines: list[str] = []
    while name and len(lines) < MAX_LABEL_LINES:
        end = next(
            end for end in range(MAX_LABEL_COLUMNS, 0, -1) if _measure_display_width(name[:end]) <= MAX_LABEL_COLUMNS
        )
        if end < len(name) and " " in name[: end + 1]:
            end = name.rindex(" ", 0, end + 1)
        lines.append(name[:end])
        name = name[end:].lstrip()
    return [*lines[:-1], lines[-1][: MAX_LABEL_COLUMNS - 1] + "…"] if name else lines


def _measure_display_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _get_cell_centre(cell: Cell) -> Point:
    return cell[0] * CELL_WIDTH, cell[1] * CELL_HEIGHT


def _compute_edge_path(start: Cell, end: Cell, occupied_cells: set[Cell]) -> tuple[str, Point]:
    (x1, y1), (x2, y2) = _get_cell_centre(start), _get_cell_centre(end)
    offset_scale = CURVE_OFFSET / math.hypot(x2 - x1, y2 - y1) if get_cells_between(start, end) & occupied_cells else 0
    offset_x, offset_y = round((y1 - y2) * offset_scale), round((x2 - x1) * offset_scale)
    x, y = (x1 + x2) // 2 + offset_x, (y1 + y2) // 2 + offset_y
    return f"M{x1} {y1}Q{x + offset_x} {y + offset_y} {x2} {y2}", (x, y)


def _compute_view_box(points: list[Point]) -> tuple[int, int, int, int]:
    xs, ys = zip(*points, strict=True)
    width, height = BOX_WIDTH + 8, BOX_HEIGHT + 16
    return min(xs) - width // 2, min(ys) - height // 2, max(xs) - min(xs) + width, max(ys) - min(ys) + height
