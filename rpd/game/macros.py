"""Expansion of `{{name}}` macros, both campaign-defined and clock macros."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime

from rpd.errors import Invalid, TooLarge

MACROS = "macros"
MAX_MACROS = 500
MAX_VALUE_LENGTH = 4_000

DEFAULT_MACROS = {"user": "Player"}
CLOCK_MACROS: Mapping[str, Callable[[datetime], str]] = {
    "time": lambda now: f"{now:%H:%M}",
    "date": lambda now: f"{now:%Y-%m-%d}",
    "datetime": lambda now: f"{now:%Y-%m-%d %H:%M}",
    "weekday": lambda now: f"{now:%A}",
    "isotime": lambda now: now.isoformat(timespec="seconds"),
    "localtime": lambda now: f"{now:%A %Y-%m-%d %H:%M %Z}".rstrip(),
    "timezone": lambda now: f"{now:%Z}",
}

_NAME = r"[\w.-]{1,64}"
_MACRO = re.compile(rf"\{{\{{\s*({_NAME})\s*\}}\}}|<(user)>", re.IGNORECASE)


def parse_macro_name(raw_name: str) -> str:
    """Return the normalised name under which a macro is stored. `raw_name` may include the braces."""
    name = raw_name.strip().removeprefix("{{").removesuffix("}}").strip().lower()
    if not re.fullmatch(_NAME, name):
        raise Invalid("invalid_macro", "A macro's name is 1 to 64 letters, digits, dots, dashes or _.")
    return name


def validate_default_macros(macros: Mapping[str, str]) -> None:
    """Apply the per-session limits to `macros`, because every new session starts with them."""
    if len(macros) > MAX_MACROS:
        raise TooLarge("too_many_macros", f"The limit is {MAX_MACROS} default macros. Remove some.")
    for name, value in macros.items():
        if len(value) > MAX_VALUE_LENGTH:
            message = f"The default macro {name} is over {MAX_VALUE_LENGTH:,} characters. Shorten it."
            raise TooLarge("macro_too_long", message)


def expand_macros(text: str, values: Mapping[str, str]) -> str:
    """Expand campaign macros in one pass. Clock macros are left unexpanded, unless `values` defines them."""
    if "{{" not in text and "<" not in text:
        return text
    return _replace_macros(text, lambda name: values.get(name, DEFAULT_MACROS.get(name)))


def expand_clock_macros(text: str, now: datetime) -> str:
    return _replace_macros(text, lambda name: CLOCK_MACROS[name](now) if name in CLOCK_MACROS else None)


def list_macro_names(text: str) -> list[str]:
    return list(dict.fromkeys(_get_macro_name(macro) for macro in _MACRO.finditer(text) if macro[1]))


def list_clock_macros(text: str) -> list[str]:
    names = set(list_macro_names(text))
    return [name for name in CLOCK_MACROS if name in names]


def _replace_macros(text: str, get_value: Callable[[str], str | None]) -> str:
    def replace_macro(macro: re.Match[str]) -> str:
        replacement = get_value(_get_macro_name(macro))
        return macro[0] if replacement is None else replacement

    return _MACRO.sub(replace_macro, text)


def _get_macro_name(macro: re.Match[str]) -> str:
    return (macro[1] or macro[2]).lower()
