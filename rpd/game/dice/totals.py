"""Enumerates the possible totals of an expression, all of which a random table must cover."""

import math
import operator
from collections.abc import Callable, Collection
from itertools import product, starmap

from rpd.errors import Invalid, TooLarge
from rpd.game.dice.syntax_tree import (
    ConstantNode,
    DiceExpression,
    DiceGroup,
    DiceNode,
    ExactNumber,
    LabelNode,
    OperationNode,
)

MAX_COMBINATIONS = 50_000


def list_possible_totals(expression: DiceExpression) -> list[int]:
    """Return the totals in ascending order. There may be gaps, such as between 16 and 21 for `1d6*10+1d6`."""
    return sorted({math.floor(value) for value in _TotalEnumerator(expression).collect_values(expression.root)})


class _TotalEnumerator:
    def __init__(self, expression: DiceExpression) -> None:
        self._notation = expression.notation
        self._combination_count = 0

    def collect_values(self, node: DiceNode) -> set[ExactNumber]:
        match node:
            case ConstantNode():
                return {node.value}
            case DiceGroup():
                return self._collect_group_values(node)
            case LabelNode():
                return self.collect_values(node.node)
            case OperationNode():
                return self._combine_operands(node.apply, *map(self.collect_values, node.operands))

    def _collect_group_values(self, group: DiceGroup) -> set[ExactNumber]:
        if group.explosion:
            raise Invalid("invalid_table", f"A table cannot use {group.notation}, because it explodes.")
        self._count_combinations(len(group.faces))
        scores = {group.score_value(group.clamp_value(face)) for face in group.faces if group.is_final_face(face)}
        totals: set[ExactNumber] = {0}
        for _ in range(group.kept_count):
            totals = self._combine_operands(operator.add, totals, scores)
        return totals

    def _combine_operands(
        self, apply: Callable[..., ExactNumber], *operands: Collection[ExactNumber]
    ) -> set[ExactNumber]:
        self._count_combinations(math.prod(map(len, operands)))
        return set(starmap(apply, product(*operands)))

    def _count_combinations(self, combinations: int) -> None:
        self._combination_count += combinations
        if self._combination_count > MAX_COMBINATIONS:
            raise TooLarge("table_too_large", f"{self._notation} has too many results for a table. Use smaller dice.")
