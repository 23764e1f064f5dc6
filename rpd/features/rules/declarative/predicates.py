"""Boolean expressions over formulas.

predicate   = conjunction {"or" conjunction}
conjunction = comparison {"and" comparison}
comparison  = formula ("<" | "<=" | "==" | "!=" | ">=" | ">") formula
"""

import operator
import re
from functools import lru_cache

from rpd.features.rules.core.dice import Variables, evaluate_formula

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_OPERATOR = re.compile(f"({'|'.join(_OPERATORS)})")

type Comparison = tuple[str, str, str]
"""(left formula, operator, right formula)."""


@lru_cache(maxsize=1024)
def parse_predicate(predicate: str) -> tuple[tuple[Comparison, ...], ...]:
    """Return the comparisons of each conjunction. Raises `ValueError` for a syntax error."""
    return tuple(tuple(map(_parse_comparison, clause.split(" and "))) for clause in predicate.split(" or "))


def _parse_comparison(text: str) -> Comparison:
    match _OPERATOR.split(text):
        case [left, symbol, right]:
            return left, symbol, right
    raise ValueError(f"{text!r} is not a comparison such as TOTAL >= 7")


def evaluate_predicate(predicate: str | None, variables: Variables) -> bool:
    """Return the value of `predicate`. None is true."""
    return predicate is None or any(
        all(
            _OPERATORS[symbol](evaluate_formula(left, variables), evaluate_formula(right, variables))
            for left, symbol, right in conjunction
        )
        for conjunction in parse_predicate(predicate)
    )
