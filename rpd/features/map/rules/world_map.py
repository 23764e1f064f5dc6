"""The immutable world map, and its conversion to and from records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from rpd.game.names import derive_id

MAP = "map"
MAX_PLACES = 1_000
MAX_LINKS_PER_PLACE = 40

type Cell = tuple[int, int]
"""Column and row. North is up."""


@dataclass(frozen=True)
class MapPlace:
    name: str
    note: str = ""
    """Visible only to the DM."""
    discovered: bool = False
    cell: Cell | None = None
    """Assigned when the place or an exit to it first becomes visible to players, and then fixed, to keep the layout
    stable.
    """

    @cached_property
    def id(self) -> str:
        return derive_id(self.name)


@dataclass(frozen=True)
class MapLink:
    """A bidirectional link. A compass direction in `via` is relative to `start`."""

    start: str
    end: str
    via: str = ""
    locked: bool = False
    hidden: bool = False

    @property
    def id(self) -> str:
        return "/".join(sorted((self.start, self.end)))


class MapExit(NamedTuple):
    link: MapLink
    destination: MapPlace
    number: int
    """Distinguishes visible exits that have neither `via` nor a discovered destination. 0 for all others."""


@dataclass(frozen=True)
class WorldMap:
    places: Mapping[str, MapPlace]
    links: Mapping[str, MapLink]
    party_place_id: str = ""
    """The id of the party's last place on the map."""

    @staticmethod
    def from_records(records: Mapping[str, Any]) -> WorldMap:
        places = {place.id: place for place in map(_parse_place, _filter_by_prefix("place/", records))}
        links = (MapLink(**record) for record in _filter_by_prefix("link/", records))
        # A link that was rebased from another branch may reference a place that does not exist.
        valid_links = {link.id: link for link in links if link.start in places and link.end in places}
        return WorldMap(places, valid_links, records.get("party", {}).get("place", ""))

    def diff_records(self, records: Mapping[str, Any]) -> dict[str, Any]:
        """Return the changes that convert `records` to this map."""
        new_records = {f"place/{id}": _to_record(place) for id, place in self.places.items()}
        new_records |= {f"link/{id}": _to_record(link) for id, link in self.links.items()}
        if self.current_place:
            new_records["party"] = {"place": self.party_place_id}
        return {
            key: new_records.get(key) for key in {**records, **new_records} if new_records.get(key) != records.get(key)
        }

    @property
    def current_place(self) -> MapPlace | None:
        return self.places.get(self.party_place_id)

    def find_place(self, name: str) -> MapPlace | None:
        return self.places.get(derive_id(name))

    def get_exits(self, place: MapPlace) -> list[MapExit]:
        return self._exits[place.id]

    @cached_property
    def _exits(self) -> dict[str, list[MapExit]]:
        exits: dict[str, list[MapExit]] = {id: [] for id in self.places}
        for link in self.links.values():
            for source_id, destination_id in ((link.start, link.end), (link.end, link.start)):
                destination = self.places[destination_id]
                is_unnamed = not (link.via or link.hidden or destination.discovered)
                number = 1 + sum(bool(other.number) for other in exits[source_id]) if is_unnamed else 0
                exits[source_id].append(MapExit(link, destination, number))
        return exits


def _filter_by_prefix(prefix: str, records: Mapping[str, Any]) -> Iterator[Any]:
    return (record for key, record in records.items() if key.startswith(prefix))


def _parse_place(record: Mapping[str, Any]) -> MapPlace:
    fields: dict[str, Any] = {**record, "cell": tuple(record.get("cell", ())) or None}
    return MapPlace(**fields)


def _to_record(element: MapPlace | MapLink) -> dict[str, Any]:
    fields = {name: getattr(element, name) for name in element.__dataclass_fields__}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields.items() if value}
