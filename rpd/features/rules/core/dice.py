"""The recorded source of every die, and the formula language of ruleset data.

formula = ["-"] term {("+" | "-") term}
term    = product | [product] "d" operand
product = operand {("*" | "/") operand}      evaluated left to right; division rounds down
operand = integer | UPPER_CASE_VARIABLE

Examples: `2d6+STR`, `8d6+UPCASTd6`, `1dMARTIAL_DIE`, `UPCAST/2d8`, `LEVEL/2`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from rpd.features.rules.core.errors import IllegalAction

type Variables = Mapping[str, int]
type Die = tuple[int, int]
"""(sides, face)."""

NO_VARIABLES: Variables = frozendict()
MAX_DICE_PER_TERM = 200
MAX_FORMULA_CHARS = 200

_OPERAND = r"(?:[0-9]{1,6}|[A-Z][A-Z_]*)"
_PRODUCT = rf"{_OPERAND}(?:[*/]{_OPERAND})*"
_TERM = re.compile(rf"([-+])(?:({_PRODUCT})?d({_OPERAND})|({_PRODUCT}))")


@dataclass(slots=True)
class Dice:
    randbelow: Callable[[int], int]
    """`DeterministicRandom.randbelow` in a session, and `random.Random.randrange` in a simulation."""
    history: list[Die] = field(default_factory=list)
    """Every die in order, with one entry per call of `randbelow`."""

    def roll_die(self, sides: int) -> int:
        face = self.randbelow(sides) + 1
        self.history.append((sides, face))
        return face

    def roll_formula(self, formula: str, variables: Variables = NO_VARIABLES) -> int:
        return evaluate_formula(formula, variables, self.roll_die)


def evaluate_formula(formula: str, variables: Variables, roll_die: Callable[[int], float] | None = None) -> int:
    """Return the total of `formula`. Without `roll_die` its dice count as 0, which leaves the constant part."""
    total: float = 0
    for sign, product, sides in parse_formula(formula):
        value = _evaluate_product(product, variables)
        if sides is None:
            total += sign * value
        elif roll_die:
            side_count = _evaluate_product(sides, variables)
            if value > MAX_DICE_PER_TERM or side_count < 1:
                message = f"A term of {formula!r} has over {MAX_DICE_PER_TERM} dice, or a die with no sides."
                raise IllegalAction("invalid_formula", message)
            for _ in range(value):
                total += sign * roll_die(side_count)
    return int(total)


def compute_average(formula: str, variables: Variables = NO_VARIABLES) -> int:
    return evaluate_formula(formula, variables, lambda sides: (sides + 1) / 2)


def list_dice_terms(formula: str, variables: Variables = NO_VARIABLES) -> list[tuple[int, int]]:
    """Return (signed count, sides) for each dice term of `formula`."""
    return [
        (sign * _evaluate_product(count, variables), _evaluate_product(sides, variables))
        for sign, count, sides in parse_formula(formula)
        if sides is not None
    ]


type _Product = int | tuple[tuple[str, str], ...]


@lru_cache(maxsize=4096)
def parse_formula(formula: str) -> tuple[tuple[int, _Product, _Product | None], ...]:
    """Return (sign, count or constant, sides) for each term of `formula`."""
    text = formula.replace(" ", "").replace("+-", "-")
    text = text if text.startswith(("+", "-")) else f"+{text}"
    if len(text) > MAX_FORMULA_CHARS or _TERM.sub("", text):
        raise IllegalAction("invalid_formula", f"{formula!r} is not a number or a dice formula such as 2d6+3.")
    return tuple(
        (-1 if sign == "-" else 1, _parse_product(constant or count or "1"), _parse_product(sides) if sides else None)
        for sign, count, sides, constant in _TERM.findall(text)
    )


def _parse_product(text: str) -> _Product:
    return int(text) if text.isdigit() else tuple(re.findall(rf"([*/])({_OPERAND})", f"*{text}"))


def _evaluate_product(product: _Product, variables: Variables) -> int:
    if isinstance(product, int):
        return product
    result = 1
    for operator, operand in product:
        value = int(operand) if operand.isdigit() else variables.get(operand)
        if value is None:
            raise IllegalAction("invalid_formula", f"Unknown variable {operand!r}.", variables)
        if operator == "/" and value == 0:
            raise IllegalAction("invalid_formula", f"The divisor {operand!r} is 0.")
        result = result * value if operator == "*" else result // value
    return result
