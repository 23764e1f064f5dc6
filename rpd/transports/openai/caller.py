"""The caller's identity, which determines the sessions it may list and match, and who owns those it creates."""

from dataclasses import dataclass

from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import OWNER, Viewer
from rpd.sessions.session import Session
from rpd.store import service_tokens
from rpd.store.chat_exchanges import ALL_SESSIONS, SessionFilter


@dataclass(frozen=True)
class ChatCaller:
    """All access decisions in this package are made here."""

    daemon: Daemon
    service_id: str = ""
    """Empty for the owner, who can access every session."""

    @property
    def name(self) -> str:
        """Identical requests are deduplicated only if their callers have the same name."""
        return self.service_id or "owner"

    @property
    def viewer(self) -> Viewer:
        return Viewer("service", service=self.service_id) if self.service_id else OWNER

    @property
    def session_filter(self) -> SessionFilter:
        return (
            ALL_SESSIONS & service_tokens.build_ownership_filter(self.service_id) if self.service_id else ALL_SESSIONS
        )

    async def create_session(self, preset: str) -> Session:
        return await self._assign_owner(await self.daemon.create_session(preset))

    async def fork_session(self, source: Session, turn: int) -> Session:
        return await self._assign_owner(await self.daemon.fork_session(source, turn))

    async def _assign_owner(self, session: Session) -> Session:
        if self.service_id:
            await session.assign_service_owner(self.service_id)
        return session
