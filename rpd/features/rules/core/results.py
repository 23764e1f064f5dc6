"""The results of actions, each in a full form for the DM and a public form for players."""

from dataclasses import dataclass, field
from typing import Any

from rpd.features.rules.core.dice import Die


@dataclass(frozen=True, slots=True)
class Private:
    """A line part that players read as `public_text`."""

    text: str
    public_text: str = ""


@dataclass(slots=True)
class Line:
    parts: tuple[str | Private, ...]

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.parts)

    @property
    def public_text(self) -> str:
        return "".join(part if isinstance(part, str) else part.public_text for part in self.parts)


@dataclass(slots=True)
class Roll:
    actor: str
    label: str
    dice: list[Die]
    total: int
    is_private: bool
    fact_index: int
    """The index that the result's next fact had when the dice were rolled."""


@dataclass(slots=True)
class Result:
    type: str
    actor: str | None = None
    lines: list[Line] = field(default_factory=list)
    rolls: list[Roll] = field(default_factory=list)
    facts: list[dict[str, Any]] = field(default_factory=list)
    """Machine-readable outcomes, each with a `kind`. They hold no private number."""
    is_skipped: bool = False

    def to_json(self, *, is_public: bool = False) -> dict[str, Any]:
        lines = [line.public_text if is_public else line.text for line in self.lines]
        rolls = [
            {"actor": roll.actor, "label": roll.label, "dice": list(map(list, roll.dice)), "total": roll.total}
            | {"fact_index": roll.fact_index}
            for roll in self.rolls
            if not (is_public and roll.is_private)
        ]
        return {
            "type": self.type,
            "actor": self.actor,
            "lines": list(filter(None, lines)),
            "rolls": rolls,
            "facts": self.facts,
            "skipped": self.is_skipped,
        }


def describe_health(hit_points: int, max_hit_points: int) -> str:
    """Return the health band that players see for a foe."""
    if hit_points <= 0:
        return "down"
    if hit_points >= max_hit_points:
        return "unhurt"
    if hit_points * 4 <= max_hit_points:
        return "near death"
    return "bloodied" if hit_points * 2 <= max_hit_points else "wounded"
