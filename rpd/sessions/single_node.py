"""The cluster interface, and its implementation for a single node."""

from collections.abc import Awaitable, Callable
from typing import Any

from rpd.loop.log import SessionLog
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.store.sessions import SessionRow

type SessionOpener = Callable[[str], Awaitable[Session]]


class SingleNodeCluster:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def start_node(self) -> None:
        """Return once this node is receiving messages from the other nodes."""

    async def stop_takeovers(self) -> None:
        """Stop taking over the work of other nodes."""

    def create_local_session(self, row: SessionRow, log: SessionLog) -> Session:
        """Create this node's in-memory copy of a session."""
        return Session(self._services, row, log)

    def publish_to_peers(self, session_id: str, topic: str, message: Any = None) -> None:
        """Publish `message` to the other nodes, for a session that need not be open on this node."""
