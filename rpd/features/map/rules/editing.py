"""Edits a mutable copy of the map, so that a rejected edit has no effect."""

from collections import Counter
from dataclasses import replace
from typing import Any

from rpd.errors import Invalid, NotFound, TooLarge
from rpd.features.map.rules.world_map import MAX_LINKS_PER_PLACE, MAX_PLACES, MapLink, MapPlace, WorldMap
from rpd.game.names import derive_id


class MapEditor:
    def __init__(self, world_map: WorldMap) -> None:
        self._places, self._links, self._party_place_id = (
            dict(world_map.places),
            dict(world_map.links),
            world_map.party_place_id,
        )
        self.added_names: list[str] = []
        """The names of new places, reported so that the caller can detect a misspelled name."""

    def build_map(self) -> WorldMap:
        links = {id: link for id, link in self._links.items() if self._has_both_ends(link)}
        link_counts = Counter(end for link in links.values() for end in (link.start, link.end))
        for id, link_count in link_counts.most_common(1):
            if link_count > MAX_LINKS_PER_PLACE:
                name = self._places[id].name
                raise TooLarge("map_too_large", f"{name} has over {MAX_LINKS_PER_PLACE} links. Divide it.")
        return WorldMap(self._places, links, self._party_place_id)

    def put_place(self, name: str, **fields: Any) -> MapPlace:
        id = derive_id(name)
        if id not in self._places:
            if len(self._places) >= MAX_PLACES:
                raise TooLarge("map_too_large", f"The map holds at most {MAX_PLACES:,} places. Remove some.")
            self.added_names.append(name)
        self._places[id] = replace(self._places.get(id, MapPlace(name)), **fields)
        return self._places[id]

    def remove_place(self, name: str) -> None:
        if self._places.pop(derive_id(name), None) is None:
            raise NotFound("place_not_found", f'"{name}" is not on the map. Call with {{}} to read it.')

    def put_link(self, start: str, end: str, **fields: Any) -> None:
        link = MapLink(self.put_place(start).id, self.put_place(end).id)
        if link.start == link.end:
            raise Invalid("invalid_link", f'A link joins two places, but both ends are "{start}".')
        if "via" in fields:
            fields |= {"start": link.start, "end": link.end}
        self._links[link.id] = replace(self._links.get(link.id, link), **fields)

    def remove_link(self, start: str, end: str) -> None:
        if self._links.pop(MapLink(derive_id(start), derive_id(end)).id, None) is None:
            raise NotFound("link_not_found", f"No link joins {start} and {end}. Call with {{}} to read them.")

    def _has_both_ends(self, link: MapLink) -> bool:
        return link.start in self._places and link.end in self._places
