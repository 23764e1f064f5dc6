"""Multiplayer updates that are not story items. Each replaces the previous update of its type."""

from dataclasses import dataclass
from typing import Literal

from rpd.store.seats import TableChatMessage


@dataclass(frozen=True)
class SeatStatus:
    id: str
    name: str
    character: str
    present: bool
    away: bool
    acted: bool
    typing: bool


@dataclass(frozen=True)
class PendingCheck:
    """A roll that the turn is waiting for."""

    id: int
    seat: str
    name: str
    dice: str
    reason: str
    target: float | None
    under: bool
    audience: str


@dataclass(frozen=True)
class TableStatus:
    people: tuple[SeatStatus, ...]
    rounds: bool
    round_ends_at: float | None
    check: PendingCheck | None
    dice_hash: str
    """SHA-256 of the active dice secret, in hex."""
    type: Literal["table"] = "table"


@dataclass(frozen=True)
class TableChatUpdate:
    """The latest table chat messages, oldest first."""

    remarks: tuple[TableChatMessage, ...]
    type: Literal["talk"] = "talk"
