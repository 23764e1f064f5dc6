"""The syntax of an entry's settings: `name: value` items in a comment, or list lines with Chinese labels."""

import json
import re
from dataclasses import fields
from functools import lru_cache
from typing import Any

from rpd.game.lore.entry import PATTERN_KEY, LoreEntry, SecondaryKeyLogic, normalize_keys
from rpd.text import fold_text

SETTING_DEFAULTS: dict[str, Any] = {
    field.name: field.default for field in fields(LoreEntry) if field.name not in ("title", "text")
}
LIST_LABELS = {"keys": "触发词", "constant": "常驻", "order": "优先级", "links": "连带触发词"}
LIST_LINE_PREFIX = rf"[-*+][ \t]*\**(?P<name>{'|'.join(LIST_LABELS.values())})\**[ \t]*[:：]\**[ \t]*"

_FIELDS_BY_NAME = {
    **{name: name for name in SETTING_DEFAULTS},
    **{label: name for name, label in LIST_LABELS.items()},
    "key": "keys",
    "keywords": "keys",
    "link": "links",
    "priority": "order",
    "probability": "prob",
}
_BOOLEANS = {
    **dict.fromkeys(["yes", "true", "on", "1", "是"], True),
    **dict.fromkeys(["no", "false", "off", "0", "否"], False),
}

_COMMAS = ",，、;；"
_ITEM_SEPARATORS = "|｜\n"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_WORD_END = rf"(?=[ \t]*(?:[{_COMMAS}{_ITEM_SEPARATORS}]|$))"
_WORD = (
    rf"({_QUOTED}){_WORD_END}|({PATTERN_KEY}{_WORD_END}|"
    rf"[^\s{_COMMAS}{_ITEM_SEPARATORS}][^{_COMMAS}{_ITEM_SEPARATORS}]*)"
)
_WORDS = re.compile(_WORD)
_NEEDS_QUOTES = re.compile(rf'^["/*]|[{_COMMAS}{_ITEM_SEPARATORS}]')
SETTING_ITEM = re.compile(
    rf"(?P<name>[^\s:：={_ITEM_SEPARATORS}][^:：={_ITEM_SEPARATORS}]*)"
    rf"(?:[:：=][ \t]*(?P<value>(?:{_WORD}|[^\S\n]|[{_COMMAS}])*))?"
)


def find_item_field(item: re.Match[str]) -> str | None:
    """Return the field of `LoreEntry` that `item` sets, or None. Only a boolean setting may omit its value."""
    field = _find_field_by_name(item["name"])
    if field and (item["value"] is not None or isinstance(SETTING_DEFAULTS[field], bool)):
        return field
    return None


@lru_cache(maxsize=256)
def _find_field_by_name(name: str) -> str | None:
    return _FIELDS_BY_NAME.get("_".join(fold_text(name).replace("-", " ").split()))


def parse_setting_value(field: str, raw_value: str | None) -> Any:
    """Parse `raw_value` for `field`, or raise `ValueError` that describes the accepted values."""
    default = SETTING_DEFAULTS[field]
    if raw_value is None:
        return True
    if isinstance(default, tuple):
        return normalize_keys(json.loads(quoted) if quoted else bare for quoted, bare in _WORDS.findall(raw_value))
    word = fold_text(raw_value).strip()
    if not word:
        return default
    if isinstance(default, bool):
        if word not in _BOOLEANS:
            raise ValueError("it takes yes or no")
        return _BOOLEANS[word]
    if field == "logic":
        word = re.sub("[_-]", " ", word)
        if word not in list(SecondaryKeyLogic):
            raise ValueError("it takes any, all, none or not all")
        return SecondaryKeyLogic(word)
    return _parse_percentage(word) if field == "prob" else _parse_integer(word)


def _parse_integer(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ValueError("it takes a whole number") from None


def _parse_percentage(word: str) -> int:
    number = _parse_integer(word.removesuffix("%"))
    if not 0 <= number <= 100:
        raise ValueError("it takes a number from 0 to 100")
    return number


def format_setting_item(field: str, value: Any) -> str:
    name = field.replace("_", " ")
    return name if value is True else f"{name}: {format_setting_value(value)}"


def format_setting_value(value: Any, *, chinese: bool = False) -> str:
    if isinstance(value, bool):
        return ("是" if value else "否") if chinese else ("yes" if value else "no")
    if isinstance(value, tuple):
        return ("、" if chinese else ", ").join(map(_format_word, value))
    return str(value)


def _format_word(word: str) -> str:
    """Return `word`, quoted as a JSON string if it would not parse correctly unquoted."""
    is_comment_safe = word.isprintable() and "<!--" not in word and "-->" not in word
    if is_comment_safe and (not _NEEDS_QUOTES.search(word) or re.fullmatch(PATTERN_KEY, word)):
        return word
    return json.dumps(word, ensure_ascii=False).replace("<!--", r"\u003c!--").replace("-->", r"--\u003e")
