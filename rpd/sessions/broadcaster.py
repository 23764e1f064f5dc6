"""Broadcasts a session's live updates to any number of subscribers. A slow subscriber never blocks a turn."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, Literal

from rpd.loop.events import ErrorInfo, Event, ModelResponseEvent, StepStartedEvent, TurnEndedEvent
from rpd.loop.log import SessionLog
from rpd.loop.model import Delta, OnDelta
from rpd.sessions.multiplayer.updates import TableChatUpdate, TableStatus
from rpd.sessions.updates import LoggedItem, StoryItem, TurnEnd, to_story_item

MAX_BACKLOG_UPDATES = 500


@dataclass(frozen=True)
class Piece:
    """A delta of the streaming reply. `restart` clears the reply, and the next `dm` message replaces it."""

    kind: Literal["text", "reasoning", "restart"]
    text: str
    audience: str = ""
    type: Literal["delta"] = "delta"


@dataclass(frozen=True)
class QueuedMessage:
    client_id: str
    text: str
    speaker: str = ""
    seat: str = ""
    audience: str = ""


@dataclass(frozen=True)
class PendingApproval:
    id: int
    tool: str
    arguments: dict[str, Any]
    reason: str


@dataclass(frozen=True)
class PendingPrompt:
    """A yes-or-no question for one seat, for which the turn is waiting. The host may answer it too."""

    id: int
    seat: str
    text: str
    context: tuple[str, ...] = ()
    """The lines that describe what led to the question."""
    audience: str = ""
    details: dict[str, Any] = field(default_factory=dict, hash=False)
    """The values from which the template slot `prompt` renders a translation of `text` and `context`."""


@dataclass(frozen=True)
class Waiting:
    """Queued messages, and the approvals and prompts that block the turn. Each update replaces the previous one."""

    queued: tuple[QueuedMessage, ...] = ()
    approvals: tuple[PendingApproval, ...] = ()
    prompts: tuple[PendingPrompt, ...] = ()
    type: Literal["waiting"] = "waiting"


Update = StoryItem | Piece | Waiting | TableStatus | TableChatUpdate


class _Subscriber:
    def __init__(self) -> None:
        self.pending_updates: list[Update] = []
        self.wakeup = asyncio.Event()


class UpdateBroadcaster:
    def __init__(self, log: SessionLog) -> None:
        self._log = log
        self._subscribers: set[_Subscriber] = set()
        self._draft: dict[Literal["text", "reasoning"], list[str]] = {}
        self._retained_updates: dict[str, TableStatus | TableChatUpdate] = {}
        self._closed = False
        self.waiting = Waiting()
        self.host_subscriber_count = 0
        """The number of subscribers that can answer an approval request, which excludes players."""
        self.on_local_delta: OnDelta | None = None
        """Called with each delta that this node's model generates."""
        self.draft_cleared_seq = 0
        """The seq of the latest event that cleared the draft."""
        log.listeners.append(self._on_events)

    @property
    def draft(self) -> list[Delta]:
        """The deltas that replace a subscriber's draft with the reply streamed so far."""
        return [Delta("restart"), *(Delta(kind, "".join(pieces)) for kind, pieces in self._draft.items())]

    def publish_delta(self, delta: Delta) -> None:
        self.add_to_draft(delta)
        if self.on_local_delta:
            self.on_local_delta(delta)

    def add_to_draft(self, delta: Delta) -> None:
        if delta.kind == "restart":
            self._draft.clear()
        else:
            self._draft.setdefault(delta.kind, []).append(delta.text)
        self._publish_update(self._build_piece(delta))

    def set_waiting(self, waiting: Waiting) -> None:
        self.waiting = waiting
        self._publish_update(waiting)

    def publish_retained(self, update: TableStatus | TableChatUpdate) -> None:
        if update != self._retained_updates.get(update.type):
            self._retained_updates[update.type] = update
            self._publish_update(update)

    def publish_unlogged_turn_end(self, error: ErrorInfo) -> None:
        """Notify subscribers that the open turn failed with `error`, when its end event cannot be stored."""
        state = self._log.state
        self._draft.clear()
        self._publish_update(TurnEnd(state.head, state.turn, "failed", error))

    def close(self) -> None:
        self._closed = True
        for subscriber in self._subscribers:
            subscriber.wakeup.set()

    async def stream_batches(self, after: int, *, is_host: bool) -> AsyncGenerator[Sequence[Update]]:
        """Yield all pending updates as one batch, unfiltered. Interfaces use `Session.subscribe_updates`."""
        self.host_subscriber_count += is_host
        after, subscriber = min(after, self._log.state.head), _Subscriber()
        try:
            while not self._closed:
                while after < (head := self._log.state.head):
                    missed_events = [
                        event
                        for event in await self._log.read_session_events(after=after, first=MAX_BACKLOG_UPDATES)
                        if event.seq <= head
                    ]
                    after = missed_events[-1].seq
                    yield self._build_items(missed_events)
                self._subscribers.add(subscriber)
                subscriber.pending_updates = [
                    self.waiting,
                    *self._retained_updates.values(),
                    *map(self._build_piece, self.draft),
                ]
                while subscriber.pending_updates or (subscriber in self._subscribers and not self._closed):
                    if not subscriber.pending_updates:
                        subscriber.wakeup.clear()
                        await subscriber.wakeup.wait()
                    batch, subscriber.pending_updates = subscriber.pending_updates, []
                    for update in batch:
                        after = update.id if isinstance(update, LoggedItem) else after
                    yield batch
        finally:
            self.host_subscriber_count -= is_host
            self._subscribers.discard(subscriber)

    def _build_piece(self, delta: Delta) -> Piece:
        return Piece(delta.kind, delta.text, self._log.state.audience)

    def _on_events(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event.body, StepStartedEvent | ModelResponseEvent | TurnEndedEvent):
                self._draft.clear()
                self.draft_cleared_seq = event.seq
            if self._subscribers and (item := to_story_item(event, self._log.state.corrections)):
                self._publish_update(item)

    def _build_items(self, events: Sequence[Event]) -> list[StoryItem]:
        return [item for event in events if (item := to_story_item(event, self._log.state.corrections))]

    def _publish_update(self, update: Update) -> None:
        for subscriber in list(self._subscribers):
            if len(subscriber.pending_updates) < MAX_BACKLOG_UPDATES:
                subscriber.pending_updates.append(update)
                subscriber.wakeup.set()
            else:
                # The subscriber has fallen behind, and reads the missed events from the log instead.
                self._subscribers.remove(subscriber)


async def flatten_batches(batches: AsyncGenerator[Sequence[Update]]) -> AsyncGenerator[Update]:
    async with aclosing(batches):
        async for batch in batches:
            for update in batch:
                yield update
