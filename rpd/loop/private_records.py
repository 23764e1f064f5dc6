"""Tracks the records that private turns changed, and projects all records for one audience.

`SessionState.records` always holds the actual values. For each record that some audience sees differently,
`PrivateRecords` holds that audience's version. It is derived from the log, so it follows every branch.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rpd.loop.records import Change, Records
from rpd.loop.visible_merge import merge_visible_record

REVEALS = "reveals"
"""A change to this collection reveals the private record whose id is the change's key."""
PUBLIC = ""
"""The audience of a public event. Its version of a record applies to every seat without one of its own."""
HIDDEN_FIELDS = ("hidden", "owner_hidden")
"""A record with any of these fields set is hidden from every player."""


@dataclass(frozen=True)
class PrivateRecord:
    collection: str
    key: str
    versions: Mapping[str, Any]
    """The value by audience, always including `PUBLIC`. None where the audience sees no such record."""

    def get_version(self, audience: str) -> Any:
        return self.versions.get(audience, self.versions.get(PUBLIC))


@dataclass(frozen=True)
class PrivateRecords:
    by_id: Mapping[str, PrivateRecord] = field(default_factory=dict)

    def project_records(self, records: Records, audience: str) -> Records:
        """Returns `records` as `audience` sees them."""
        return records.apply_changes(
            Change(record.collection, record.key, record.get_version(audience)) for record in self.by_id.values()
        )

    def select_records(self, changes: Iterable[Change]) -> tuple[PrivateRecord, ...]:
        """Returns the private records that `changes` write to."""
        record_ids = dict.fromkeys(format_record_id(change.collection, change.key) for change in changes)
        return tuple(self.by_id[record_id] for record_id in record_ids if record_id in self.by_id)

    def track_changes(
        self,
        changes: Iterable[Change],
        audience: str,
        before: Records,
        after: Records,
        restored: Sequence[PrivateRecord] = (),
    ) -> PrivateRecords:
        """Returns the versions after an event for `audience`, whose `changes` turn `before` into `after`.

        For a record in `restored`, the changed fields take their values from its versions.
        """
        if audience == PUBLIC and not (self.by_id or restored):
            return self
        by_id = dict(self.by_id)
        restored_by_key = {(record.collection, record.key): record for record in restored}
        changed_keys = dict.fromkeys((change.collection, change.key) for change in changes)
        for collection, key in changed_keys:
            record_id = format_record_id(collection, key)
            earlier = restored_by_key.get((collection, key))
            if collection != REVEALS and (audience != PUBLIC or record_id in by_id or earlier):
                old, new = before[collection].get(key), after[collection].get(key)
                record = by_id.get(record_id) or PrivateRecord(collection, key, {PUBLIC: old})
                if earlier:
                    _store_versions(by_id, record, _restore_versions(record, earlier, old, new), new)
                else:
                    _store_versions(by_id, record, _merge_versions(record, audience, old, new), new)
        for collection, record_id in changed_keys:
            if collection == REVEALS and record_id in by_id and record_id in after[REVEALS]:
                record = by_id[record_id]
                actual = after[record.collection].get(record.key)
                _store_versions(by_id, record, dict.fromkeys(_list_recipients(record, audience), actual), actual)
        return PrivateRecords(by_id)


def format_record_id(collection: str, key: str) -> str:
    return f"{collection}/{key}".rstrip("/")


def build_reveal(record_id: str, head: int) -> Change:
    """The change that reveals a record to the audience of its event. `head` makes each reveal distinct."""
    return Change(REVEALS, record_id, head)


def _merge_versions(record: PrivateRecord, audience: str, old: Any, new: Any) -> dict[str, Any]:
    """A hidden record goes to every audience: readers omit it, and it may hide other records too."""
    if isinstance(new, dict) and any(new.get(name) for name in HIDDEN_FIELDS):
        return dict.fromkeys(record.versions, new)
    recipients = _list_recipients(record, audience)
    return {seat: merge_visible_record(record.get_version(seat), old, new) for seat in recipients}


def _restore_versions(record: PrivateRecord, earlier: PrivateRecord, old: Any, new: Any) -> dict[str, Any]:
    """Returns the versions of `record`, with each field that differs between `old` and `new` as in `earlier`."""
    fields = None
    if isinstance(old, dict) and isinstance(new, dict):
        fields = tuple(name for name in old | new if old.get(name) != new.get(name))
    return {
        seat: Change(record.collection, record.key, earlier.get_version(seat), fields).apply_to(
            record.get_version(seat)
        )
        for seat in {**record.versions, **earlier.versions}
    }


def _list_recipients(record: PrivateRecord, audience: str) -> list[str]:
    return list(record.versions) if audience == PUBLIC else [audience]


def _store_versions(
    by_id: dict[str, PrivateRecord], record: PrivateRecord, updated: Mapping[str, Any], actual: Any
) -> None:
    """A record stops being private once every version equals `actual`."""
    record_id, versions = format_record_id(record.collection, record.key), {**record.versions, **updated}
    if all(version == actual for version in versions.values()):
        by_id.pop(record_id, None)
    else:
        by_id[record_id] = replace(record, versions=versions)
