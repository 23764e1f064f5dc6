"""Rebuilds a `SessionState` by replaying the log from the nearest checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import structlog
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import Connection

from rpd.errors import RpdError
from rpd.loop.events import Event
from rpd.loop.records import Records, RecordsByKey
from rpd.loop.session_state import SessionState
from rpd.store import blobs, checkpoints, events
from rpd.store.checkpoints import CheckpointRow
from rpd.store.compression import pack_payload

logger = structlog.get_logger()

# Increment this when `SessionState` changes. Checkpoints of other versions are ignored.
CHECKPOINT_VERSION = 2
EVENTS_PER_CHECKPOINT = 200


@dataclass(frozen=True)
class Checkpoint:
    thread: SessionState
    digests: dict[str, str]
    """The blob digest of each collection, so that an unchanged collection is not stored again."""


class SerializedCheckpoint(NamedTuple):
    row: CheckpointRow
    blobs: dict[str, bytes]
    """Compressed collections, by digest."""


class Replayer:
    def __init__(self, tree_id: str) -> None:
        self._tree_id = tree_id
        self._stored_collections: dict[str, tuple[str, RecordsByKey]] = {}

    def load_state(self, connection: Connection, head: int) -> SessionState:
        try:
            state = self._load_checkpoint(connection, head)
        except RpdError, ValueError:
            logger.warning("checkpoint_damaged", tree=self._tree_id)
            state = SessionState()
        for row in events.read_branch_events(connection, self._tree_id, head, after=state.head):
            if row.parent != state.head:
                break
            state = state.apply_event(Event.from_row(row))
        if state.head != head:
            raise RpdError(
                "damaged_log",
                f"The event log has a gap after event {state.head}; expected it to reach event "
                f"{head}. Restore a backup.",
            )
        return state

    def apply_event(self, state: SessionState, event: Event) -> tuple[SessionState, SerializedCheckpoint | None]:
        """Apply `event` to `state`.

        Every `EVENTS_PER_CHECKPOINT` events, also return a checkpoint for the caller to store.
        """
        state = state.apply_event(event)
        if state.since_checkpoint < EVENTS_PER_CHECKPOINT:
            return state, None
        state, digests, new_blobs = replace(state, since_checkpoint=0), {}, {}
        for name, collection in state.records.collections.items():
            digests[name], stored_collection = self._stored_collections.get(name, ("", None))
            if stored_collection is not collection:
                data = to_json(collection)
                digest = digests[name] = blobs.compute_digest(data)
                new_blobs[digest], self._stored_collections[name] = pack_payload(data), (digest, collection)
        data = _get_checkpoint_adapter().dump_json(Checkpoint(replace(state, records=Records()), digests))
        return state, SerializedCheckpoint(
            CheckpointRow(state.head, state.line, CHECKPOINT_VERSION, pack_payload(data)), new_blobs
        )

    def apply_remote_events(self, state: SessionState, remote_events: Sequence[Event]) -> SessionState:
        """Apply an unbranched sequence of events from another node, which has already stored their checkpoints."""
        for event in remote_events:
            state = state.apply_event(event)
        return replace(state, since_checkpoint=state.since_checkpoint % EVENTS_PER_CHECKPOINT)

    def clear_cache(self) -> None:
        """Call when a checkpoint may not have been stored, as after a rollback."""
        self._stored_collections = {}

    def _load_checkpoint(self, connection: Connection, head: int) -> SessionState:
        data = checkpoints.find_latest_checkpoint(connection, self._tree_id, head, CHECKPOINT_VERSION)
        if data is None:
            return SessionState()
        checkpoint = _get_checkpoint_adapter().validate_json(data)
        collections = {
            name: self._load_collection(connection, name, digest) for name, digest in checkpoint.digests.items()
        }
        return replace(checkpoint.thread, records=Records(collections))

    def _load_collection(self, connection: Connection, name: str, digest: str) -> RecordsByKey:
        cached = self._stored_collections.get(name)
        if cached is None or cached[0] != digest:
            cached = self._stored_collections[name] = (
                digest,
                from_json(blobs.read_blob(connection, self._tree_id, digest)),
            )
        return cached[1]


@cache
def _get_checkpoint_adapter() -> TypeAdapter[Checkpoint]:
    return TypeAdapter(Checkpoint)
