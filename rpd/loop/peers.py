"""The interface to other nodes that have a session open. The base class is for SQLite, which has no peers.

`rpd.cluster` has the multi-node subclass.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple

from sqlalchemy import Connection

from rpd.loop.events import Event
from rpd.loop.session_state import SessionState
from rpd.store.database import Database

CHANGED_TOPIC = "changed"
"""The topic on which a node announces that it has stored data of the session."""


class Commit(NamedTuple):
    state: SessionState
    written: Sequence[Event] = ()
    missed: Sequence[Event] = ()
    """The events that other nodes appended before this commit."""


type WriteCallback = Callable[[Connection, SessionState], Commit]


class Peers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._handlers: defaultdict[str, list[Callable[[Any], object]]] = defaultdict(list)
        self.write_lock: AbstractAsyncContextManager[None] = asyncio.Lock()
        """Mutual exclusion across all nodes. Acquiring it brings the session state up to date."""

    def subscribe_to_topic(self, topic: str, handler: Callable[[Any], object]) -> None:
        self._handlers[topic].append(handler)

    def publish_message(self, topic: str, message: Any = None) -> None:
        """Send a small JSON `message` to every node that has the session open, including this one.

        Messages from one node arrive in order. They are not persisted, so a disconnected node misses them.
        """
        self._deliver_locally(topic, message)
        self.publish_to_peers(topic, message)

    def publish_to_peers(self, topic: str, message: Any = None) -> None:
        """Like `publish_message`, but excluding this node."""

    async def sync_session(self) -> None:
        """Load the data that other nodes have stored."""

    async def run_transaction(self, write: WriteCallback, state: SessionState) -> Commit:
        """Run `write` in one transaction on the session's latest state, unless this node has lost its lease."""
        return await self._database.run_write(write, state)

    @property
    def has_remote_turn(self) -> bool:
        """Whether another node owns the open turn. A turn is owned by the node that stored its start event."""
        return False

    async def adopt_turn(self) -> bool:
        """Take ownership of the open turn, unless a live node is running it."""
        return True

    async def release_turn(self) -> None:
        """Release ownership of a turn that this node cannot finish."""

    async def has_remote_subscribers(self) -> bool:
        """Return whether any client is subscribed to the session through another node."""
        return False

    def _deliver_locally(self, topic: str, message: Any) -> None:
        for handler in self._handlers.get(topic, ()):
            handler(message)
