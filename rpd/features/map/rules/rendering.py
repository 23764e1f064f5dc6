"""Renders the map as text for the DM."""

from rpd.features.map.rules.world_map import MapExit, MapPlace, WorldMap
from rpd.text import truncate_text

MAX_NOTE_TOKENS = 60


def format_position(world_map: WorldMap, location: str) -> str:
    current_place = world_map.current_place
    if current_place is None:
        return "The party is not on the map. Place it with map move."
    position = f"At {current_place.name}"
    if not world_map.find_place(location):
        position = (
            f'The location "{truncate_text(location, MAX_NOTE_TOKENS)}" is not on the map. Last at {current_place.name}'
        )
    note = f" Note: {truncate_text(current_place.note, MAX_NOTE_TOKENS)}" if current_place.note else ""
    return " ".join(f"{position}. Exits: {format_exits(world_map, current_place)}.{note}".split())


def format_place(world_map: WorldMap, place: MapPlace) -> str:
    name = place.name if place.discovered else f"{place.name} (undiscovered)"
    return f"{name}: {format_exits(world_map, place)}." + (f" Note: {place.note}" if place.note else "")


def format_exits(world_map: WorldMap, place: MapPlace, *, with_hidden: bool = True) -> str:
    exits = [map_exit for map_exit in world_map.get_exits(place) if with_hidden or not map_exit.link.hidden]
    return "; ".join(map(_format_exit, exits)) or "none"


def _format_exit(map_exit: MapExit) -> str:
    labels = {
        map_exit.link.via: True,
        "locked": map_exit.link.locked,
        "hidden": map_exit.link.hidden,
        f"unexplored way {map_exit.number}" if map_exit.number else "unexplored": not map_exit.destination.discovered,
    }
    label_text = ", ".join(label for label, applies in labels.items() if label and applies)
    return f"{map_exit.destination.name} ({label_text})" if label_text else map_exit.destination.name
