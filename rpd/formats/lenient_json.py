"""Lenient parsing of third-party JSON, in which any field may be missing, renamed or of the wrong type."""

import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from rpd.errors import Invalid, TooLarge

MAX_VALUES = 10_000_000
MAX_DEPTH = 100
MAX_DIGITS = 18
_JSON_START = re.compile(r'\s*(?:\{(?!\{)|\[\s*[\[\]{"])')
_NON_BLANK_CHAR = re.compile(r"[^\s\0\ufeff]")


def decode_text(data: bytes) -> str:
    """Decode UTF-8, or UTF-16 (which Windows calls Unicode), with or without a byte-order mark."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise Invalid(
            "not_text",
            "This is not a PNG card, a CHARX card or UTF-8 text. If it is text, save it again as UTF-8.",
        ) from error


def has_json_prefix(text: str) -> bool:
    return _JSON_START.match(text) is not None


def iter_json_documents(text: str) -> Iterator[Any]:
    """Yield each JSON value in `text`: one for a JSON file, or one for each line of JSONL."""
    if len(text) > MAX_VALUES and sum(map(text.count, ",[{")) > MAX_VALUES:
        raise TooLarge("file_too_large", f"The file holds more than {MAX_VALUES:,} values. Split it up.")
    position = 0
    while start := _NON_BLANK_CHAR.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise Invalid(
                "broken_json",
                f"The JSON is broken at line {error.lineno}, column {error.colno} ({error.msg}). "
                "Mend it there, or export the file again.",
            ) from error
        except RecursionError as error:
            raise _build_depth_error() from error
        yield value


class LenientJsonObject:
    """A JSON object whose keys ignore case and underscores, and whose nulls count as missing.

    Pass `names` in lower case, without underscores. The first of `names` that is present is used.
    """

    __slots__ = ("values",)

    def __init__(self, *sources: Any) -> None:
        """Merge `sources`; later ones override earlier ones. A source that is not a dict is ignored."""
        self.values: dict[str, Any] = {
            _normalize_key(name): value
            for source in sources
            if isinstance(source, dict)
            for name, value in source.items()
            if value is not None and value != ""
        }

    def get_value(self, *names: str) -> Any:
        for name in names:
            if name in self.values:
                return self.values[name]
        return None

    def get_object(self, name: str) -> LenientJsonObject:
        return LenientJsonObject(self.values.get(name))

    def get_text(self, *names: str) -> str:
        return coerce_to_text(self.get_value(*names))

    def get_list(self, *names: str) -> list[Any]:
        """Return a list as it is, a dict's values, or a scalar as a one-item list."""
        value = self.get_value(*names)
        if isinstance(value, dict):
            return list(value.values())
        if isinstance(value, list):
            return value
        return [] if value is None else [value]

    def get_bool(self, name: str, default: bool = False) -> bool:
        value = self.values.get(name, default)
        if isinstance(value, str):
            return value.strip().lower() not in ("false", "no", "off", "0", "")
        return bool(value)

    def get_number(self, *names: str, default: float = 0) -> float:
        value = self.get_value(*names)
        if value is None:
            return default
        try:
            number = float(value)
        except TypeError, ValueError:
            return default
        return default if math.isnan(number) else number


def coerce_to_text(value: Any, depth: int = 0) -> str:
    """Return a string unchanged, and flatten a list or dict to one line for each item."""
    if isinstance(value, str):
        return value
    if depth > MAX_DEPTH:
        raise _build_depth_error()
    if isinstance(value, list):
        return "\n".join(coerce_to_text(item, depth + 1) for item in value)
    if isinstance(value, dict):
        return "\n".join(f"{name}: {coerce_to_text(item, depth + 1)}" for name, item in value.items())
    return "" if value is None else json.dumps(value)


def _build_depth_error() -> Invalid:
    return Invalid("too_deep", "The JSON is nested far deeper than any card or lorebook. Get another copy.")


@lru_cache(maxsize=1024)
def _normalize_key(name: str) -> str:
    return name.replace("_", "").lower()


def _parse_integer(digits: str) -> float:
    return int(digits) if len(digits) <= MAX_DIGITS else float(digits)


# `object_hook` re-enters Python after each object, which lets the event loop's thread acquire the GIL.
_DECODER = json.JSONDecoder(strict=False, parse_int=_parse_integer, object_hook=lambda fields: fields)
