"""Precomputes event rows, blobs, checkpoints and search terms, so that a transaction only inserts them."""

from collections.abc import Mapping

from sqlalchemy import Connection

from rpd.loop.events import Event
from rpd.loop.recall.index import build_index_entries
from rpd.loop.replay import Replayer
from rpd.loop.session_state import SessionState
from rpd.store import blobs, checkpoints, events, search
from rpd.store.compression import pack_payload


class EventBatch:
    """If a batch is not committed, the caller must call `Replayer.clear_cache`."""

    def __init__(self, tree_id: str, replayer: Replayer, contents: Mapping[str, bytes]) -> None:
        self.events: list[Event] = []
        self._tree_id = tree_id
        self._replayer = replayer
        self._blobs = {digest: pack_payload(data) for digest, data in contents.items()}
        self._rows: list[events.EventRow] = []
        self._checkpoints: list[checkpoints.CheckpointRow] = []
        self._terms: dict[search.TextRow, tuple[str, ...]] = {}

    def add_event(self, state: SessionState, event: Event) -> SessionState:
        """Apply `event` to `state` before adding it, so that an event that cannot be replayed is never stored."""
        state, checkpoint = self._replayer.apply_event(state, event)
        if checkpoint:
            self._checkpoints.append(checkpoint.row)
            self._blobs |= checkpoint.blobs
        self.events.append(event)
        self._rows.append(events.pack_row(event.to_row()))
        self._terms |= build_index_entries(event)
        return state

    def insert_rows(self, connection: Connection) -> None:
        blobs.put_packed_blobs(connection, self._tree_id, self._blobs)
        events.insert_packed_events(connection, self._tree_id, self._rows)
        checkpoints.insert_checkpoints(connection, self._tree_id, self._checkpoints)
        search.index_texts(connection, self._tree_id, self._terms)
