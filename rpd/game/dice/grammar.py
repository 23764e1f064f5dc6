"""Parses a dice expression. Input that the grammar does not consume completely is rejected.

sum     = product {("+" | "-") product}
product = factor {("*" | "/") factor}
factor  = ["+" | "-"] atom ["[" label "]"]
atom    = group | number | "(" sum ")" | function "(" sum {"," sum} ")"
"""

import operator
from fractions import Fraction

from rpd.game.dice.groups import COMPARISON, parse_group
from rpd.game.dice.limits import (
    MAX_NESTING_DEPTH,
    MAX_NOTATION_CHARS,
    compute_expected_throws,
    validate_limit,
    validate_throw_count,
)
from rpd.game.dice.scanner import EXAMPLES, DiceScanner
from rpd.game.dice.syntax_tree import (
    OPERATORS,
    UNARY_FUNCTIONS,
    VARIADIC_FUNCTIONS,
    ConstantNode,
    DiceExpression,
    DiceNode,
    LabelNode,
    OperationNode,
)


def parse_expression(notation: str) -> DiceExpression:
    validate_limit(len(notation), MAX_NOTATION_CHARS, "characters")
    return _DiceParser(DiceScanner(notation.strip())).parse_expression()


class _DiceParser:
    def __init__(self, scanner: DiceScanner) -> None:
        self._scanner = scanner
        self._expected_throws = 0.0

    def parse_expression(self) -> DiceExpression:
        root = self._parse_sum(depth=0)
        if self._scanner.consume_pattern(COMPARISON):
            raise self._scanner.build_error("to compare the total with a number, give that number as the target.")
        self._scanner.expect_pattern(r"\Z", "+, -, *, / or the end")
        if not self._expected_throws:
            raise self._scanner.build_error(f"it has no dice. {EXAMPLES}")
        return DiceExpression(self._scanner.raw_text, root, self._expected_throws)

    def _parse_sum(self, depth: int) -> DiceNode:
        validate_limit(depth, MAX_NESTING_DEPTH, "levels of brackets")
        node = self._parse_product(depth)
        while sign := self._scanner.consume_pattern("([-+])"):
            node = _build_binary_operation(sign[1], node, self._parse_product(depth))
        return node

    def _parse_product(self, depth: int) -> DiceNode:
        node = self._parse_factor(depth)
        while sign := self._scanner.consume_pattern("([*x/])"):
            node = _build_binary_operation(sign[1].replace("x", "*"), node, self._parse_factor(depth))
        return node

    def _parse_factor(self, depth: int) -> DiceNode:
        sign = self._scanner.consume_pattern("([-+])")
        node = self._parse_atom(depth)
        if label := self._scanner.consume_pattern(r"\[([^\[\]]+)\]"):
            node = LabelNode(node, " ".join(self._scanner.raw_text[label.start(1) : label.end(1)].split()))
        return OperationNode(operator.neg, (node,), "-{}") if sign and sign[1] == "-" else node

    def _parse_atom(self, depth: int) -> DiceNode:
        if group := parse_group(self._scanner):
            validate_throw_count(group.count)
            self._expected_throws += compute_expected_throws(group)
            validate_throw_count(self._expected_throws)
            return group
        if number := self._scanner.consume_pattern(r"([0-9]*\.)?[0-9]+"):
            digits = number[0].strip()
            return ConstantNode(digits, Fraction(digits) if number[1] else int(digits))
        names = "|".join(UNARY_FUNCTIONS | VARIADIC_FUNCTIONS)
        name = self._scanner.expect_pattern(rf"({names}|)\s*\(", "dice or a number")[1]
        node = self._parse_parenthesized(name, depth + 1)
        self._scanner.expect_pattern(r"\)", "a closing bracket")
        return node

    def _parse_parenthesized(self, function: str, depth: int) -> DiceNode:
        node = self._parse_sum(depth)
        if function not in VARIADIC_FUNCTIONS:
            return OperationNode(UNARY_FUNCTIONS.get(function, operator.pos), (node,), function + "({})")
        self._scanner.expect_pattern(",", f"a second value for {function}")
        operands = [node, self._parse_sum(depth)]
        while self._scanner.consume_pattern(","):
            operands.append(self._parse_sum(depth))
        placeholders = ", ".join(["{}"] * len(operands))
        return OperationNode(VARIADIC_FUNCTIONS[function], tuple(operands), f"{function}({placeholders})")


def _build_binary_operation(symbol: str, left: DiceNode, right: DiceNode) -> OperationNode:
    return OperationNode(OPERATORS[symbol], (left, right), f"{{}} {symbol} {{}}")
