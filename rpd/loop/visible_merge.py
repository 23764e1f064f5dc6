"""Applies a change to one audience's version of a record, without disclosing earlier private changes."""

from collections.abc import Mapping
from typing import Any, TypeIs

from rpd.text import LIST_ENTRY, fold_text


def merge_visible_record(visible: Any, old: Any, new: Any) -> Any:
    """Three-way merge: the actual record changed from `old` to `new`, and the audience saw `visible`.

    None stands for no record. A record that the audience has never seen stays unseen, unless the change
    replaces the text in its `value` field. A record whose text has no visible entry left is removed.
    """
    if old == new:
        return visible
    if visible == old or not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    is_text = isinstance(old.get("value"), str) and isinstance(new.get("value"), str)
    if not isinstance(visible, dict):
        text = _merge_text("", old["value"], new["value"]) if is_text else ""
        return new | {"value": text} if text else None
    visible_text = visible.get("value")
    if is_text and isinstance(visible_text, str) and not _merge_text(visible_text, old["value"], new["value"]):
        return None
    merged = {name: _merge_field(visible.get(name), old.get(name), new.get(name), new) for name in visible | new}
    return {name: value for name, value in merged.items() if value is not None}


def _merge_field(visible: Any, old: Any, new: Any, record: Mapping[str, Any]) -> Any:
    if old == new:
        return visible
    if visible == old:
        return new
    if _is_number(visible) and _is_number(old) and _is_number(new):
        return _merge_number(visible, old, new, record)
    if isinstance(old, str) and isinstance(new, str):
        return _merge_text(visible if isinstance(visible, str) else "", old, new) or visible
    return new


def _merge_number(visible: float, old: float, new: float, record: Mapping[str, Any]) -> float:
    """Adds `new - old` to `visible`, within the `min` (default 0) and `max` fields of `record`.

    When `new` is at a bound, it is disclosed. The result is never at the lower bound unless `new` is.
    """
    minimum, maximum = record.get("min", 0), record.get("max")
    if new in (minimum, maximum):
        return new
    shifted = round(visible + new - old, 6)
    if _is_number(minimum) and shifted <= minimum < new:
        return visible
    return min(shifted, maximum) if _is_number(maximum) else shifted


def _merge_text(visible: str, old: str, new: str) -> str:
    """Returns `new` without the list entries that `old` has and `visible` lacks.

    If no entry remains, returns `visible` without the entries that the change removed.
    """
    visible_keys, old_keys, new_keys = (set(map(_to_key, LIST_ENTRY.findall(text))) for text in (visible, old, new))
    return _remove_entries(new, old_keys - visible_keys) or _remove_entries(visible, old_keys - new_keys)


def _remove_entries(text: str, keys: set[str]) -> str:
    """Returns `text` without the entries in `keys`. Each other entry keeps the separator that precedes it."""
    parts = LIST_ENTRY.split(text)
    retained: list[str] = []
    for separator, entry in zip(parts[:-1:2], parts[1::2], strict=True):
        if entry.strip() and _to_key(entry) not in keys:
            retained.append(separator + entry if retained else entry)
    return "".join(retained).strip()


def _to_key(entry: str) -> str:
    return fold_text(entry).strip().rstrip(".。")


def _is_number(value: object) -> TypeIs[int | float]:
    return type(value) in (int, float)
