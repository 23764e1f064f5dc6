"""The stored records. Field names are a stored format: add a field only with a default."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator

from rpd.features.rules.core.actions import ReactionPolicy
from rpd.features.rules.core.results import Private

PARTY = "party"
FOES = "foes"
DEFAULT_ZONE = "melee"
TACTICS = ("aggressive", "ranged", "cautious", "manual")

type Boundary = Literal["start", "end"]
type Status = Literal["active", "dying", "stable", "dead", "fled"]


def freeze_json(value: Any) -> Any:
    """Return a hashable deep copy of `value`, for use as a cache key."""
    if isinstance(value, Mapping):
        return frozendict({key: freeze_json(item) for key, item in value.items()})
    return tuple(map(freeze_json, value)) if isinstance(value, list | tuple) else value


def thaw_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: thaw_json(item) for key, item in value.items()}
    return list(map(thaw_json, value)) if isinstance(value, list | tuple) else value


def _freeze_object(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError("expected a JSON object")
    return freeze_json(value)


type FrozenJson = Annotated[frozendict[str, Any], PlainValidator(_freeze_object), PlainSerializer(thaw_json)]
type Sheet = FrozenJson
"""A creature's choices, in a schema that its ruleset defines. It is replaced, never mutated."""


@dataclass(slots=True, eq=False)
class Effect:
    name: str
    definition: FrozenJson = field(default_factory=frozendict)
    """What the effect grants, in the ruleset's vocabulary."""
    source: str | None = None
    """The name of the creature that caused it."""
    rounds: int | None = None
    """The number of `boundary` events of `clock_owner` until expiry. None never expires."""
    clock_owner: str | None = None
    """The creature whose turns count `rounds` down. None is the bearer."""
    boundary: Boundary = "start"
    is_sustained: bool = False
    """Whether it ends when `source` stops sustaining it."""
    variables: dict[str, int] = field(default_factory=dict)
    """Formula variables that were fixed when it was applied."""


@dataclass(slots=True, eq=False)
class Creature:
    name: str
    sheet: Sheet
    side: str = FOES
    is_player: bool = False
    hit_points: int = 0
    temporary_hit_points: int = 0
    status: Status = "active"
    spent: dict[str, int] = field(default_factory=dict)
    """The amount spent of each resource. The ruleset derives the maximum."""
    turn_usage: dict[str, int] = field(default_factory=dict)
    """Counters that are cleared at the start of this creature's turn."""
    counters: dict[str, int] = field(default_factory=dict)
    """Counters that only the ruleset clears."""
    effects: list[Effect] = field(default_factory=list)
    inventory: dict[str, int] = field(default_factory=dict)
    money: int = 0
    """In the ruleset's smallest denomination."""
    zone: str = DEFAULT_ZONE
    form: Sheet | None = None
    """A sheet that temporarily replaces `sheet` as the source of statistics."""
    tactic: str | None = None
    """None selects the ruleset's default. `manual` stops automatic play at this creature's turn."""
    preferred_target: str | None = None
    reactions: dict[str, ReactionPolicy] = field(default_factory=dict)
    """The policy by reaction name. The key `*` sets the default."""

    @property
    def is_active(self) -> bool:
        return self.status == "active"

    @property
    def is_present(self) -> bool:
        return self.status not in ("dead", "fled")

    def find_effect(self, name: str) -> Effect | None:
        return next((effect for effect in self.effects if effect.name == name), None)

    def conceal_text(self, text: str, public_text: str = "") -> str | Private:
        """Return a line part that players read as `public_text`, unless this creature is in the party."""
        return text if self.side == PARTY else Private(text, public_text)


@dataclass(slots=True)
class Encounter:
    order: list[str] = field(default_factory=list)
    initiative: dict[str, float] = field(default_factory=dict)
    round: int = 1
    turn_index: int = 0
    zones: dict[str, list[str]] = field(default_factory=lambda: {DEFAULT_ZONE: []})
    """The adjacent zones of each zone."""
    is_automatic: bool = True
    """Whether foes play their own turns."""
    turn_flags: list[str] = field(default_factory=list)
    """Once-per-turn markers, cleared at the start of every turn."""
    surprised: list[str] = field(default_factory=list)
    """The creatures that cannot act until the end of their first turn."""

    @property
    def current(self) -> str:
        return self.order[self.turn_index]

    def compute_distance(self, origin: str, destination: str) -> int | None:
        """Return the number of moves between two zones, or None if no path connects them."""
        frontier = {origin}
        for distance in range(len(self.zones) + 1):
            if destination in frontier:
                return distance
            frontier = {neighbor for zone in frontier for neighbor in self.zones.get(zone, ())}
        return None
