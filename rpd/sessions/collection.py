"""The extension that declares a record collection: its schema, and how user edits to it are rebased."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, cached_property
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from rpd.loop.patches import WHOLE_RECORD, PatchPolicy
from rpd.loop.records import Change
from rpd.loop.session_state import SessionState
from rpd.sessions.extensions import ExtensionBase

Count = Annotated[int, Field(ge=0, le=2**53)]
ATOMIC_PATCHES = PatchPolicy(split_record=lambda _key, record: {WHOLE_RECORD: record})


@dataclass(frozen=True)
class Collection(ExtensionBase):
    name: str
    record_type: Any = Any
    """The type of each record. Readers trust stored records, so those of an imported bundle are validated first."""
    keep_user_edits_on_rewind: bool = False
    """Whether a user's edits are reapplied after a rewind or a branch switch. The model's changes always rewind."""
    _: KW_ONLY
    validate: Callable[[str, Any], object] | None = None
    """Takes a key and its record, parsed as `record_type`. Raises `RpdError` or `ValidationError` to reject it."""
    patch_policy: PatchPolicy | None = None
    """By default, records are patched atomically if `keep_user_edits_on_rewind` is set, and by field otherwise."""
    label_private_record: Callable[[SessionState, str, Any], tuple[str, str] | None] | None = None
    """Takes a key and its record. Returns the `kind` and `subject` to list among the private facts, or None."""

    @cached_property
    def effective_patch_policy(self) -> PatchPolicy:
        if self.keep_user_edits_on_rewind:
            return replace(self.patch_policy or ATOMIC_PATCHES, kept_on="every_move")
        return self.patch_policy or PatchPolicy()

    def validate_change(self, change: Change) -> None:
        record = validate_strictly(self.record_type, change.value)
        if self.validate:
            self.validate(change.key, record)


def validate_strictly(record_type: Any, value: Any) -> Any:
    """Parse `value` without coercion, because `value` itself is stored, not the parsed result."""
    return _get_adapter(record_type).validate_json(to_json(value), strict=True, extra="forbid")


@cache
def _get_adapter(record_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(record_type)
