"""Field-level patches of records, which apply to a version other than the one that they were made on."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Any, Literal

from rpd.loop.records import Change, Records

type RecordFields = Mapping[str, Any]
WHOLE_RECORD = ""
"""The only field name of a record that is patched atomically."""


@dataclass(frozen=True, slots=True)
class Patch:
    """The fields that differ between two versions of a record. None is a version in which it is absent."""

    collection: str
    key: str
    before: Any = None
    after: Any = None

    def to_change(self) -> Change:
        return Change(self.collection, self.key, self.after)

    def to_inverse(self) -> Patch:
        return replace(self, before=self.after, after=self.before)


def split_dict(_key: str, record: Any) -> RecordFields:
    return record if isinstance(record, dict) and "blob" not in record else {WHOLE_RECORD: record}


def join_dict(_template: Any, fields: RecordFields) -> Any:
    return fields.get(WHOLE_RECORD, dict(fields))


@dataclass(frozen=True)
class PatchPolicy:
    """How a user's patches to the records of one collection are merged, and which head moves keep them."""

    kept_on: Literal["every_move", "regenerate", "no_move"] = "regenerate"
    is_undoable: bool = True
    split_record: Callable[[str, Any], RecordFields] = split_dict
    """Takes a key and its record."""
    join_fields: Callable[[Any, RecordFields], Any] = join_dict
    """Takes a template record, which supplies formatting only, and the fields."""
    identity_fields: tuple[str, ...] = ()
    """Copied from the patched record when the target lacks it. Without any, the patch has no effect there."""
    required_fields: tuple[str, ...] = ()
    """A patch creates a missing record only if it sets all of these."""
    get_natural_key: Callable[[str, Any], Hashable] | None = None
    """Matches records that two branches created under different keys."""
    list_references: Callable[[str, Any], Iterable[str]] = lambda _key, _record: ()
    """Takes a key and its record. Returns the keys of the records in the same collection that it requires."""
    text_mergers: Mapping[str, Callable[[str, str, str], str]] = frozendict()
    """Three-way merge functions by field name. Each takes the text before the patch, on the target, and after it."""

    def list_changed_fields(self, patch: Patch) -> set[str]:
        before, after = self._get_fields(patch.key, patch.before), self._get_fields(patch.key, patch.after)
        return {
            name for name in {*before, *after} if (name in before, before.get(name)) != (name in after, after.get(name))
        }

    def apply_patch(self, patch: Patch, target: Any, excluded: Set[str] = frozenset()) -> Any:
        """Return the record `target` with the patch's fields, except those in `excluded`."""
        if patch.after is None:
            return target if excluded else None
        if patch.before == patch.after or (target == patch.before and not excluded):
            return patch.after
        after, names = self._get_fields(patch.key, patch.after), self.list_changed_fields(patch) - excluded
        if WHOLE_RECORD in {*after, *(fields := self._get_fields(patch.key, target))}:
            return patch.after if names and not excluded else target
        before = self._get_fields(patch.key, patch.before)
        for name in names & self.text_mergers.keys() & before.keys():
            text = self.text_mergers[name](before[name], fields.get(name, ""), after.get(name, ""))
            after = {**after, name: text} if text else {key: after[key] for key in after if key != name}
        if target is None:
            if not (self.identity_fields and names and names & after.keys() >= {*self.required_fields}):
                return None
            names |= {*self.identity_fields}
        retained = {name: value for name, value in fields.items() if name in after or name not in names}
        return self.join_fields(patch.after, retained | {name: after[name] for name in after if name in names})

    def revert_patch(self, patch: Patch, target: Any) -> Any:
        """Return the record `target` without the patch. Fields that changed again since are kept."""
        if patch.before is None:
            return None
        changed_since = self.list_changed_fields(replace(patch, before=patch.after, after=target))
        if target is None:
            return None if changed_since else patch.before
        return self.apply_patch(patch.to_inverse(), target, changed_since & self.list_changed_fields(patch))

    def _get_fields(self, key: str, record: Any) -> RecordFields:
        return {} if record is None else self.split_record(key, record)


type GetPolicy = Callable[[str], PatchPolicy]
"""Takes the name of a collection."""


class RecordOverlay:
    """A mutable view of `Records`. A write costs the same whatever the size of its collection."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._written: dict[tuple[str, str], Any] = {}

    def get_record(self, collection: str, key: str) -> Any:
        return self._written.get((collection, key), self._records[collection].get(key))

    def set_record(self, collection: str, key: str, record: Any) -> Patch:
        patch = Patch(collection, key, self.get_record(collection, key), record)
        self._written[collection, key] = record
        return patch

    def apply_changes(self, changes: Iterable[Change]) -> list[Patch]:
        """Return one patch for each of `changes`."""
        return [
            self.set_record(
                change.collection, change.key, change.apply_to(self.get_record(change.collection, change.key))
            )
            for change in changes
        ]

    def revert_patches(self, patches: Iterable[Patch], get_policy: GetPolicy) -> list[Patch]:
        """Undo `patches`, the last one first, and return the effects."""
        effects = []
        for patch in reversed(list(patches)):
            current = self.get_record(patch.collection, patch.key)
            if (record := get_policy(patch.collection).revert_patch(patch, current)) != current:
                effects.append(self.set_record(patch.collection, patch.key, record))
        return effects
