"""Evaluates a dice expression to JSON: the total, every die, and a one-line breakdown."""

import math
from typing import Any

from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.dice.group_rolling import roll_group
from rpd.game.dice.groups import FATE_FACES
from rpd.game.dice.limits import MAX_TOTAL, validate_limit
from rpd.game.dice.syntax_tree import (
    ConstantNode,
    DiceExpression,
    DiceGroup,
    DiceNode,
    ExactNumber,
    LabelNode,
    OperationNode,
)


def roll_expression(expression: DiceExpression, rng: DeterministicRandom) -> dict[str, Any]:
    roller = _Roller(rng)
    exact_total, breakdown = roller.evaluate_node(expression.root, label=None)
    validate_limit(abs(total := math.floor(exact_total)), MAX_TOTAL, "as its total")
    rounding = "" if total == exact_total else " (rounded down)"
    return {"total": total, "text": f"{breakdown} = {total}{rounding}", "groups": roller.groups}


class _Roller:
    def __init__(self, rng: DeterministicRandom) -> None:
        self._rng = rng
        self.groups: list[dict[str, Any]] = []

    def evaluate_node(self, node: DiceNode, label: str | None) -> tuple[ExactNumber, str]:
        """Return the value of `node`, and its breakdown as text."""
        match node:
            case ConstantNode():
                return node.value, node.notation
            case DiceGroup():
                return self._roll_group(node, label)
            case LabelNode():
                value, breakdown = self.evaluate_node(node.node, node.label)
                return value, f"{breakdown} [{node.label}]"
            case OperationNode():
                values, breakdowns = zip(
                    *[self.evaluate_node(operand, label) for operand in node.operands], strict=True
                )
                return node.apply(*values), node.template.format(*breakdowns)

    def _roll_group(self, group: DiceGroup, label: str | None) -> tuple[int, str]:
        dice = roll_group(group, self._rng)
        total = sum(group.score_value(die.value) for die in dice if die.is_counted)
        self.groups.append(
            {
                "notation": group.notation,
                "sides": "F" if group.faces == FATE_FACES else len(group.faces),
                "label": label,
                "dice": [die.to_json() for die in dice],
                "total": total,
            }
        )
        return total, f"{group.notation} [{', '.join(map(str, dice))}]"
