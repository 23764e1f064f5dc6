"""Synchronizes a session's in-memory state, the streaming draft and a running compaction, with other nodes."""

import asyncio
from collections.abc import Sequence
from typing import Any

from rpd.cluster.peers import SUBSCRIBER_QUERY_TOPIC, SUBSCRIBER_REPLY_TOPIC
from rpd.loop.events import BranchedEvent, CompactionEvent, CorrectionEvent, Event
from rpd.loop.model import Delta
from rpd.sessions.session import Session

DELTA_TOPIC, DRAFT_REQUEST_TOPIC = "delta", "draft_wanted"


class SessionReplica:
    def __init__(self, session: Session, node_id: str) -> None:
        self._session = session
        self._log = session.log
        self._peers = session.log.peers
        self._broadcaster = session.broadcaster
        self._node_id = node_id
        self._cancel_compaction_task: asyncio.Task[None] | None = None
        self._broadcaster.on_local_delta = self._send_delta
        self._peers.subscribe_to_topic(DELTA_TOPIC, self._on_remote_delta)
        self._peers.subscribe_to_topic(DRAFT_REQUEST_TOPIC, self._send_draft)
        self._peers.subscribe_to_topic(SUBSCRIBER_QUERY_TOPIC, self._on_subscriber_query)
        self._log.listeners.append(self._cancel_stale_compaction)

    def _send_delta(self, delta: Delta, recipient_id: str | None = None) -> None:
        state = self._log.state
        self._peers.publish_to_peers(DELTA_TOPIC, [recipient_id, state.turn_start, state.head, delta.kind, delta.text])

    def _on_remote_delta(self, message: list[Any]) -> None:
        recipient_id, turn_start, head, kind, text = message
        if turn_start != self._log.state.turn_start:
            return  # This node has not yet loaded that turn's audience.
        # The log is read by seq, and may already contain the complete reply that this delta belongs to.
        if (
            recipient_id in (None, self._node_id)
            and head >= self._broadcaster.draft_cleared_seq
            and self._peers.has_remote_turn
        ):
            self._broadcaster.add_to_draft(Delta(kind, text))

    def _send_draft(self, recipient_id: str) -> None:
        if self._log.state.playing and not self._peers.has_remote_turn:
            for delta in self._broadcaster.draft:
                self._send_delta(delta, recipient_id)

    def _on_subscriber_query(self, _message: None) -> None:
        if self._broadcaster.host_subscriber_count:
            self._peers.publish_to_peers(SUBSCRIBER_REPLY_TOPIC)

    def _cancel_stale_compaction(self, events: Sequence[Event]) -> None:
        compactor = self._session.compactor
        if compactor.is_running and any(
            isinstance(event.body, BranchedEvent | CorrectionEvent | CompactionEvent) for event in events
        ):
            # A compaction that is about to store its summary must first read the inbox, so this task runs before the
            # write.
            self._cancel_compaction_task = asyncio.create_task(compactor.cancel_compaction())
