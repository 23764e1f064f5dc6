"""Finds the blobs that a session references. A record references one by the digest in its `blob` field."""

import re
from collections.abc import Iterable
from typing import Any

from rpd.loop.events import Event, EventPayload, ToolAnswered, UserOperationEvent
from rpd.loop.records import Change

_DIGEST = re.compile(r"[0-9a-f]{64}")


def get_changes(payload: EventPayload) -> tuple[Change, ...]:
    return payload.changes if isinstance(payload, UserOperationEvent | ToolAnswered) else ()


def list_record_versions(payload: EventPayload) -> list[Change]:
    """Return the changes of `payload`, both versions in each of its patches, and its restored private versions."""
    if not isinstance(payload, UserOperationEvent):
        return list(get_changes(payload))
    return [
        *payload.changes,
        *(side.to_change() for patch in payload.patches or () for side in (patch, patch.to_inverse())),
        *(
            Change(record.collection, record.key, version)
            for record in payload.restored_versions or ()
            for version in record.versions.values()
        ),
    ]


def collect_blob_digests(events: Iterable[Event], rows: Iterable[Any], cover: str | None) -> set[str]:
    """Return the digests referenced by a session's `events`, its `rows` in other tables, and its `cover`."""
    records = [*(change.value for event in events for change in list_record_versions(event.body)), *rows]
    candidates = [cover, *(record.get("blob") for record in records if isinstance(record, dict))]
    # Game data may have an unrelated field named `blob`, so only well-formed digests count.
    return {digest for digest in candidates if isinstance(digest, str) and _DIGEST.fullmatch(digest)}
