"""Argument types that coerce the variants that models send, while the schema shows one canonical form."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BeforeValidator, StringConstraints
from pydantic_core import from_json, to_json

from rpd.game.characters import MAX_NAME_LENGTH
from rpd.game.names import split_list


def parse_json_string(raw_value: Any) -> Any:
    """Parse `raw_value` if it is a JSON string of a list or object. Otherwise return it unchanged."""
    if isinstance(raw_value, str) and raw_value.lstrip().startswith(("[", "{")):
        try:
            return from_json(raw_value, allow_inf_nan=False)
        except ValueError:
            pass
    return raw_value


def coerce_to_list(split: Callable[[str], list[str]] = split_list) -> BeforeValidator:
    """Return a validator that also accepts a single item, or one string that `split` divides into items."""

    def to_list(raw_value: Any) -> list[Any]:
        raw_value = parse_json_string(raw_value)
        entries = (
            split(raw_value)
            if isinstance(raw_value, str)
            else raw_value
            if isinstance(raw_value, list)
            else [raw_value]
        )
        return [entry for entry in entries if not isinstance(entry, str) or entry.strip()]

    return BeforeValidator(to_list)


def coerce_to_text(raw_value: Any) -> Any:
    """Join a list or dict into a string. Return any other `raw_value` unchanged."""
    if isinstance(raw_value, dict):
        raw_value = [f"{name}: {_format_value(value)}" for name, value in raw_value.items()]
    return ", ".join(map(_format_value, raw_value)) if isinstance(raw_value, list) else raw_value


def _format_value(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def _collapse_whitespace(raw_value: Any) -> Any:
    return " ".join(raw_value.split()) if isinstance(raw_value, str) else raw_value


def limit_text_length(max_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, max_length=max_length)


Name = Annotated[str, limit_text_length(MAX_NAME_LENGTH), BeforeValidator(_collapse_whitespace)]
