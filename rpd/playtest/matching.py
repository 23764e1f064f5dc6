"""Compare expected values with actual values."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from rpd.errors import Invalid
from rpd.game.lore.entry import compile_pattern, find_pattern_error, is_pattern
from rpd.playtest.expectations import BoundsExpectation, TextExpectation
from rpd.playtest.yaml_file import KeyPath
from rpd.text import fold_text

MAX_EXCERPT_CHARS = 600
MATCH_CONTEXT_CHARS = 80
EMPTY_PLACEHOLDER = "(nothing)"


@dataclass(frozen=True)
class Mismatch:
    key_path: KeyPath
    message: str
    expected: str = ""
    actual: str = ""


def check_text(key_path: KeyPath, expectation: TextExpectation, text: str) -> Iterator[Mismatch]:
    normalized_text = " ".join(text.split())
    for index, phrase in enumerate(expectation.has):
        if _find_excerpt(phrase, text, normalized_text) is None:
            actual = text if len(text) <= MAX_EXCERPT_CHARS else f"…{text[-MAX_EXCERPT_CHARS:]}"
            yield Mismatch((*key_path, "has", index), "This text is missing.", phrase, actual or EMPTY_PLACEHOLDER)
    for index, phrase in enumerate(expectation.lacks):
        if (excerpt := _find_excerpt(phrase, text, normalized_text)) is not None:
            yield Mismatch((*key_path, "lacks", index), "This text should not be there.", f"no {phrase}", excerpt)


def check_bounds(key_path: KeyPath, bounds: BoundsExpectation, actual: Any) -> Iterator[Mismatch]:
    is_number = isinstance(actual, int | float)
    if bounds.at_least is not None and not (is_number and actual >= bounds.at_least):
        yield Mismatch(key_path, "This is too low.", f"at least {bounds.at_least:g}", format_value(actual))
    if bounds.at_most is not None and not (is_number and actual <= bounds.at_most):
        yield Mismatch(key_path, "This is too high.", f"at most {bounds.at_most:g}", format_value(actual))


def check_value(key_path: KeyPath, expected: Any, actual: Any) -> Iterator[Mismatch]:
    """Yield the mismatches between `expected` and `actual`.

    A mapping checks only its own keys, unless it specifies bounds or has/lacks. Other values must be equal.
    """
    if not isinstance(expected, dict):
        if not _is_equal(expected, actual):
            yield Mismatch(key_path, "This differs.", format_value(expected), format_value(actual))
    elif expected and not isinstance(actual, dict) and expected.keys() <= _OPERATOR_KEYS:
        yield from _check_operators(key_path, expected, actual)
    elif isinstance(actual, dict | None):
        by_name = {fold_text(name): value for name, value in (actual or {}).items()}
        for name, value in expected.items():
            yield from check_value((*key_path, name), value, by_name.get(fold_text(name)))
    else:
        yield Mismatch(key_path, "This differs.", format_value(expected), format_value(actual))


def format_value(value: Any) -> str:
    if value is None or value == []:
        return EMPTY_PLACEHOLDER
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_OPERATOR_KEYS = {*BoundsExpectation.model_fields, *TextExpectation.model_fields}


def _check_operators(key_path: KeyPath, expected: dict[str, Any], actual: Any) -> Iterator[Mismatch]:
    try:
        if expected.keys() <= BoundsExpectation.model_fields.keys():
            yield from check_bounds(key_path, BoundsExpectation.model_validate(expected), actual)
        else:
            text = "\n".join(map(format_value, actual if isinstance(actual, list) else [actual or ""]))
            yield from check_text(key_path, TextExpectation.model_validate(expected), text)
    except ValidationError as error:
        yield Mismatch(key_path, Invalid.from_validation(error).message)


def _is_equal(expected: Any, actual: Any) -> bool:
    if expected == actual or (expected in ([], "") and actual is None):
        return True
    if isinstance(expected, str) and isinstance(actual, int | float):
        return bool(_parse_scalar(expected) == actual)
    if not isinstance(actual, str) or not isinstance(expected, str | int | float):
        return False
    expected_text = str(expected)
    if is_pattern(expected_text) and not find_pattern_error(expected_text):
        return _find_excerpt(expected_text, actual, actual) is not None
    return expected_text == actual


def _parse_scalar(text: str) -> Any:
    """Parse a number or boolean, such as 1.50 or True, that the YAML reader left as a string."""
    try:
        return json.loads(text.lower())
    except ValueError:
        return None


def _find_excerpt(phrase: str, text: str, normalized_text: str) -> str | None:
    """Return the match of `phrase` with `MATCH_CONTEXT_CHARS` of context on each side, or None."""
    if is_pattern(phrase):
        data = text.encode(errors="replace")
        match = compile_pattern(phrase).search(data)
        if not match:
            return None
        return data[max(match.start() - MATCH_CONTEXT_CHARS, 0) : match.end() + MATCH_CONTEXT_CHARS].decode(
            errors="ignore"
        )
    needle = fold_text(" ".join(phrase.split()))
    index = fold_text(normalized_text).find(needle)
    return (
        None
        if index < 0
        else normalized_text[max(index - MATCH_CONTEXT_CHARS, 0) : index + len(needle) + MATCH_CONTEXT_CHARS]
    )
