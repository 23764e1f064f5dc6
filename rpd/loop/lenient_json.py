"""Parses the JSON variants that models write. Nothing is guessed: truncated or ambiguous text is rejected."""

import ast
import json
import warnings
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

MAX_LITERAL_CHARS = 50_000
_JSON_CONSTANTS = frozendict(true=True, false=False, null=None)


class _JsonConstantTransformer(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_CONSTANTS[node.id]) if node.id in _JSON_CONSTANTS else node


def parse_lenient_json(text: str) -> Any:
    """Parse JSON that may have single quotes, trailing commas or Python's constants. Return None if it is invalid."""
    with suppress(ValueError):
        return from_json(text, allow_inf_nan=False)
    if len(text) > MAX_LITERAL_CHARS:
        return None
    try:
        with warnings.catch_warnings(action="error", category=SyntaxWarning):
            expression = _JsonConstantTransformer().visit(ast.parse(text.strip(), mode="eval"))
        # The round trip rejects values that JSON lacks, such as sets, infinities and lone surrogates.
        return from_json(json.dumps(ast.literal_eval(expression)), allow_inf_nan=False)
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return None
