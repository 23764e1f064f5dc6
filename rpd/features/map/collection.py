"""The schema of the map's records, and their labels in the list of private facts."""

from dataclasses import dataclass
from typing import Any

from rpd.errors import Invalid
from rpd.features.map.rules.world_map import MAP, MapLink, MapPlace
from rpd.loop.patches import PatchPolicy
from rpd.loop.private_records import PUBLIC
from rpd.loop.session_state import SessionState
from rpd.sessions.collection import Collection, validate_strictly

# Layout time grows with the distance between places.
MAX_CELL_COORDINATE = 100_000


@dataclass
class _PartyRecord:
    place: str


def _validate_record(key: str, value: Any) -> None:
    record = validate_strictly({"place": MapPlace, "link": MapLink}.get(key.partition("/")[0], _PartyRecord), value)
    if isinstance(record, MapPlace) and record.cell and max(map(abs, record.cell)) > MAX_CELL_COORDINATE:
        raise Invalid("invalid_map", "a place lies off the map")


def _label_private_record(state: SessionState, key: str, record: Any) -> tuple[str, str] | None:
    if key.startswith("place/"):
        return "place", record["name"]
    if key.startswith("link/"):
        places = {**state.project_records(PUBLIC)[MAP], **state.records[MAP]}
        return "link", " – ".join(places.get(f"place/{record[end]}", {}).get("name", "?") for end in ("start", "end"))
    return None


def _list_referenced_places(_key: str, record: Any) -> list[str]:
    """Return the keys of a link's two ends, or of the party's place."""
    return [f"place/{record[field]}" for field in ("start", "end", "place") if field in record]


MAP_COLLECTION = Collection(
    MAP,
    validate=_validate_record,
    patch_policy=PatchPolicy(list_references=_list_referenced_places),
    label_private_record=_label_private_record,
)
