"""A session's structured data: named collections of JSON records, changed only through the event log."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

type RecordsByKey = Mapping[str, Any]
EMPTY_COLLECTION: RecordsByKey = {}


@dataclass(frozen=True, slots=True)
class Change:
    collection: str
    key: str
    value: Any = None
    """The whole new record, or None to remove it."""
    fields: tuple[str, ...] | None = None
    """When set, only these fields of `value` replace those of a record that already exists."""

    def apply_to(self, record: Any) -> Any:
        """Return the record that replaces `record`."""
        if self.fields is None or self.value is None or not isinstance(record, dict):
            return self.value
        retained = {name: value for name, value in record.items() if name in self.value or name not in self.fields}
        return retained | {name: self.value[name] for name in self.fields if name in self.value}


def build_changes(collection: str, values: Mapping[str, Any]) -> list[Change]:
    return [Change(collection, key, value) for key, value in values.items()]


def build_touch_change(collection: str) -> Change:
    """Return a no-op change that marks `collection` as edited, so that the hooks that watch it run again."""
    return Change(collection, "")


@dataclass(frozen=True)
class Records:
    """Immutable. A collection stays the same object until it changes, so caches can key on identity."""

    collections: Mapping[str, RecordsByKey] = field(default_factory=dict)

    def __getitem__(self, name: str) -> RecordsByKey:
        return self.collections.get(name, EMPTY_COLLECTION)

    def apply_changes(self, changes: Iterable[Change]) -> Records:
        changed: dict[str, dict[str, Any]] = {}
        for change in changes:
            if change.collection not in changed:
                changed[change.collection] = dict(self[change.collection])
            records = changed[change.collection]
            if change.value is None:
                records.pop(change.key, None)
            else:
                records[change.key] = change.apply_to(records.get(change.key))
        return Records({**self.collections, **changed}) if changed else self

    def minimize_changes(self, changes: Iterable[Change]) -> list[Change]:
        """Drop no-op changes, and set `fields` on the others to the fields that differ.

        A change that already has `fields` keeps them all.
        """
        minimized = []
        for change in changes:
            old = self[change.collection].get(change.key)
            new = change.apply_to(old)
            if old == new:
                continue
            # A record with a blob is replaced atomically, because its other fields describe that blob.
            if change.fields is None and isinstance(old, dict) and isinstance(new, dict) and "blob" not in new:
                fields = tuple(name for name in {**old, **new} if old.get(name) != new.get(name))
                change = replace(change, value=new, fields=fields)
            minimized.append(change)
        return minimized
