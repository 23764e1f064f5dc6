"""Records any number of dice that one tool call rolls, in a form that an audit verifies without running the tool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rpd.game.deterministic_random import ROLL_COUNTERS, DeterministicRandom
from rpd.loop.records import Change
from rpd.loop.tools import Actor, ToolContext, ToolValue
from rpd.tools.rolling import get_next_position

DICE_SEQUENCE = "dice_sequence"
"""The key of the record in a tool's value."""


@dataclass(frozen=True)
class DiceSequence:
    """The dice of one call, which together take one position among the actor's rolls in the turn."""

    secret: bytes
    turn: int
    actor: Actor
    position: int

    @classmethod
    def from_context(cls, context: ToolContext) -> Self:
        position = get_next_position(context.records, context.actor, context.turn)
        return cls(context.log.dice_secret, context.turn, context.actor, position)

    def create_generator(self) -> DeterministicRandom:
        """Return a generator at the start of the sequence. Each die is one call of `randbelow(sides)`."""
        return DeterministicRandom(self.secret, self.turn, self.actor, self.position)

    def build_record(self, dice: Sequence[tuple[int, int]]) -> ToolValue:
        """`dice` holds (sides, face) for every die, in order."""
        return {"turn": self.turn, "actor": self.actor, "position": self.position, "faces": list(map(list, dice))}

    def build_counter_change(self) -> Change:
        return Change(ROLL_COUNTERS, self.actor, {"turn": self.turn, "rolls": self.position + 1})
