"""The types of the core tools' results. They are stored in events and sent to clients, so the keys are fixed."""

from typing import Any, NotRequired, TypedDict


class RollOutcome(TypedDict):
    """One dice expression, number, choice or table entry."""

    text: str
    total: NotRequired[float]
    groups: NotRequired[list[dict[str, Any]]]
    """The dice of each term of the expression, as `dice.roll_expression` returns them."""
    result: NotRequired[str | bool]
    success: NotRequired[bool]


class RollResult(RollOutcome, total=False):
    """A single outcome, or several under `rolls`."""

    rolls: list[RollOutcome]
    reason: str
    table: str
    target: float
    under: bool
    secret: bool
    seeded: bool
    seed: str
    turn: int
    actor: str
    by: str
    """The name of the player who rolled."""
    position: int


class StateChange(TypedDict):
    what: str
    whose: str
    name: str
    old: Any
    new: Any
    hidden: bool
    min: NotRequired[float | None]
    max: NotRequired[float | None]


class StateResult(TypedDict):
    changed: list[StateChange]
    notes: NotRequired[list[str]]
    changed_by_audience: NotRequired[dict[str, list[StateChange]]]
    revealed: NotRequired[list[str]]


class WhisperResult(TypedDict):
    seat: str
    to: str
    text: str


class ImageRecord(TypedDict):
    id: str
    blob: str
    width: int
    height: int
    label: str
