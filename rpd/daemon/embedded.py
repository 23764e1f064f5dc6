"""The in-process API, without HTTP: the stable subset of `Daemon` and `Session`."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import structlog

from rpd.config.presets import DEFAULT_PRESET
from rpd.daemon.lifecycle import open_daemon
from rpd.daemon.logs import configure_logs
from rpd.features.mcp.service import McpServers
from rpd.loop.tools import ToolValue
from rpd.sessions.broadcaster import Update, flatten_batches
from rpd.sessions.extensions import ExtensionProvider
from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import OWNER
from rpd.sessions.session import Session
from rpd.sessions.turn_result import TurnResult
from rpd.sessions.updates import Message
from rpd.transfer import importing


class Game:
    """One session, which stays in memory while this object is referenced."""

    def __init__(self, daemon: Daemon, session: Session) -> None:
        self._daemon = daemon
        self._session = session

    @property
    def id(self) -> str:
        return self._session.id

    async def say(
        self, text: str = "", *, client_id: str | None = None, actions: Sequence[Mapping[str, Any]] = ()
    ) -> TurnResult:
        """Run a turn. A repeated `client_id` identifies the same message and returns the same result."""
        turn_handle = await self._session.submit_message(OWNER, text, client_id=client_id, actions=actions)
        return await self._session.wait_for_result(OWNER, turn_handle)

    def updates(self, after: int | None = None) -> AsyncGenerator[Update]:
        """Stream the updates after the id `after`, or from now if it is None, as the HTTP event stream does."""
        return flatten_batches(self._session.subscribe_updates(OWNER, self._session.get_resume_id(OWNER, after)))

    async def call(self, tool: str, /, **arguments: Any) -> ToolValue:
        """Call one of the session's tools as a user."""
        value, _ = await self._session.call_tool(OWNER, tool, arguments)
        return value

    async def messages(self, *, limit: int = 50, before: int | None = None) -> list[Message]:
        """Return the last `limit` messages before the id `before`, oldest first."""
        return await self._session.list_messages(OWNER, before, limit)

    async def import_file(self, name: str, data: bytes) -> importing.ImportReport:
        """Import a card, lorebook or chat."""
        imported = await importing.read_upload(name, data)
        return await importing.import_into_session(self._session, imported, importing.ImportOptions())

    async def answer(self, approval_id: int, *, allow: bool) -> None:
        """Allow or deny a tool call listed in a `Waiting` update."""
        await self._session.approvals.resolve_approval(approval_id, allow)

    async def answer_prompt(self, prompt_id: int, *, accept: bool) -> None:
        """Accept or decline a prompt listed in a `Waiting` update."""
        await self._session.table.prompts.answer_prompt(OWNER, prompt_id, accept)

    async def cancel(self) -> bool:
        """Cancel the running turn, and return whether there was one."""
        return await self._session.scheduler.cancel_turn()

    async def regenerate(self) -> TurnResult:
        return await self._session.wait_for_result(OWNER, await self._session.timeline.regenerate_turn())

    async def rewind(self, turn: int) -> None:
        """Rewind so that `turn` is the last turn retained."""
        await self._session.timeline.rewind_to_turn(turn)

    async def fork(self, turn: int) -> Game:
        return Game(self._daemon, await self._daemon.fork_session(self._session, turn))


class Home:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    async def new_game(self, preset: str = DEFAULT_PRESET, *, ruleset: str | None = None) -> Game:
        return Game(self._daemon, await self._daemon.create_session(preset, ruleset=ruleset))

    async def game(self, game_id: str) -> Game:
        return Game(self._daemon, await self._daemon.get_session(game_id))

    async def delete_game(self, game_id: str) -> None:
        await self._daemon.delete_session(game_id)


@asynccontextmanager
async def open_home(*, plugins: Iterable[ExtensionProvider] = (), **settings: Any) -> AsyncIterator[Home]:
    """Lock a home for this process. Keyword arguments are settings, and override the environment."""
    if not structlog.is_configured():  # structlog's defaults print frame locals, which may contain keys.
        configure_logs("text", "warning")
    async with open_daemon(plugins=plugins, **settings) as daemon:
        await daemon.services.get_singleton(McpServers).wait_for_statuses()
        yield Home(daemon)
