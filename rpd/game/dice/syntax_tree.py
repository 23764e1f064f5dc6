"""The syntax tree of a dice expression."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

from rpd.errors import Invalid

ExactNumber = int | Fraction


@dataclass(frozen=True)
class Explosion:
    faces: range
    once: bool = False
    compounds: bool = False
    penetrates: bool = False


@dataclass(frozen=True)
class DiceSelection:
    """Keeps or drops the `count` highest or lowest dice."""

    keeps: bool
    highest: bool
    count: int

    def count_kept_dice(self, dice_count: int) -> int:
        return min(self.count, dice_count) if self.keeps else dice_count - self.count


@dataclass(frozen=True)
class DiceGroup:
    """Dice with the same faces.

    Modifiers apply in the order of these fields, regardless of their order in the notation.
    """

    notation: str
    count: int
    faces: range
    reroll: tuple[range, ...] = ()
    reroll_once: tuple[range, ...] = ()
    explosion: Explosion | None = None
    minimum: int | None = None
    maximum: int | None = None
    selections: tuple[DiceSelection, ...] = ()
    success: range | None = None
    failure: range | None = None

    @property
    def kept_count(self) -> int:
        """The number of dice that count towards the total if none explodes."""
        kept_count = self.count
        for selection in self.selections:
            kept_count = selection.count_kept_dice(kept_count)
        return kept_count

    def is_final_face(self, face: int) -> bool:
        return not any(face in faces for faces in self.reroll)

    def clamp_value(self, value: int) -> int:
        if self.minimum is not None:
            value = max(value, self.minimum)
        return value if self.maximum is None else min(value, self.maximum)

    def score_value(self, value: int) -> int:
        """Return the contribution to the total of a kept die with `value`."""
        if self.success is None:
            return value
        return (value in self.success) - (self.failure is not None and value in self.failure)


@dataclass(frozen=True)
class ConstantNode:
    notation: str
    value: ExactNumber


@dataclass(frozen=True)
class OperationNode:
    apply: Callable[..., ExactNumber]
    operands: tuple[DiceNode, ...]
    template: str
    """A format string with `{}` for each operand."""


@dataclass(frozen=True)
class LabelNode:
    node: DiceNode
    label: str


DiceNode = DiceGroup | ConstantNode | OperationNode | LabelNode


@dataclass(frozen=True)
class DiceExpression:
    notation: str
    root: DiceNode
    expected_throws: float
    """The mean number of dice thrown per roll, including rerolls and explosions."""


def _divide_exactly(dividend: ExactNumber, divisor: ExactNumber) -> ExactNumber:
    if divisor == 0:
        raise Invalid("invalid_dice", "The dice divide by zero. Use a divisor that cannot be 0.")
    return Fraction(dividend, divisor)


OPERATORS: dict[str, Callable[..., ExactNumber]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide_exactly,
}
UNARY_FUNCTIONS: dict[str, Callable[..., ExactNumber]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda value: math.floor(value + Fraction(1, 2)),
    "abs": abs,
}
VARIADIC_FUNCTIONS: dict[str, Callable[..., ExactNumber]] = {"min": min, "max": max}
