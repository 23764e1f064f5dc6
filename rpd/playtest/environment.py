"""The real daemon in a temporary home, with a fixed seed and clock, and one session."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rpd.daemon.lifecycle import open_daemon
from rpd.features.image_generation import create_image_service
from rpd.game.macros import MACROS, expand_macros
from rpd.loop.compaction import Compactor
from rpd.loop.events import BranchedEvent, Event, StepStartedEvent
from rpd.loop.history import History
from rpd.loop.log import SessionLog
from rpd.loop.model import Model
from rpd.playtest.fixtures import install_preset
from rpd.playtest.image_client import ScriptedImageClient
from rpd.playtest.playtest_model import PlaytestModel
from rpd.playtest.script import ScriptResponse, ScriptSeat, ScriptSetup
from rpd.playtest.seats import replace_seats
from rpd.playtest.stored_events import append_recorded_events
from rpd.playtest.tool_stubs import ToolStubPlugin
from rpd.sessions.extensions import ExtensionProvider
from rpd.sessions.session import Session


class _OverflowOnlyCompactor(Compactor):
    def start_if_due(self, model: Model) -> None:
        """Do nothing: a recording contains each background summary as a stored event."""


class PlaytestEnvironment:
    session: Session

    def __init__(self, setup: ScriptSetup, script_directory: Path, home: Path, model: PlaytestModel) -> None:
        self.setup, self.script_directory, self.model = setup, script_directory, model
        self.now = setup.clock
        self.events: list[Event] = []
        self.history_sent = History()
        self.home = home
        self.seats: Sequence[ScriptSeat] = ()
        self._dice_secret = hashlib.sha256(setup.seed.encode()).digest()
        self._exit_stack = AsyncExitStack()
        self._input_requested = asyncio.Event()
        self._fork_count = 0
        self._plugins: list[ExtensionProvider] = []
        self._image_client = ScriptedImageClient(
            script_directory, lambda text: expand_macros(text, self.session.log.state.records[MACROS])
        )
        model.window = model.live_model.window if model.live_model else setup.window
        model.default_summary, model.on_reply = setup.summary, self._apply_reply_effects

    @property
    def is_waiting(self) -> bool:
        return self.session.log.state.asked is not None

    async def open_session(self) -> None:
        preset = await asyncio.to_thread(install_preset, self.setup.preset, self.script_directory, self.home)
        if self.setup.stand_ins and not self.model.live_model:
            self._plugins = [
                (await asyncio.to_thread(ToolStubPlugin, self.script_directory / self.setup.stand_ins)).provide
            ]
        await self._start_daemon()
        self._attach_session(await self.daemon.create_session(preset, session_id=self.setup.seed))

    async def close(self) -> None:
        await self._exit_stack.aclose()

    async def restart_daemon(self) -> None:
        await self.close()
        await self._start_daemon()
        self._attach_session(await self.daemon.get_session(self.session.id))

    async def fork_session(self, turn: int, seed: str | None) -> None:
        """Fork at `turn`. A fork's id is random and seeds its lore, so continue in a copy with a fixed id."""
        self._fork_count += 1
        fork = await self.daemon.fork_session(self.session, turn)
        row = replace(fork.row, id=seed or f"{self.setup.seed}-{self._fork_count}")
        await SessionLog.create_session(fork.log.database, row, fork.log.state, [BranchedEvent("fork")])
        self._attach_session(await self.daemon.get_session(row.id))
        if self.seats:
            await self.set_seats(self.seats)

    async def set_seats(self, players: Sequence[ScriptSeat]) -> None:
        self.seats = players
        await self.session.table.apply_write(replace_seats, players)

    async def wait_until_idle_or_paused(self) -> None:
        """Wait until the turn requests user input, or until the turn and any compaction after it have finished."""
        if self.is_waiting:
            return
        self._input_requested.clear()
        tasks = [asyncio.create_task(self.session.wait_until_idle()), asyncio.create_task(self._input_requested.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()

    async def _start_daemon(self) -> None:
        image_model = self.model.name if self.setup.pictures else None
        self.daemon = await self._exit_stack.enter_async_context(
            open_daemon(
                chat_model=self.model,
                plugins=self._plugins,
                home=self.home,
                image_model=image_model,
                narration_check="on" if self.setup.narration_check == "retry" else "report",
                record_narrated_changes=False,
            )
        )
        self.daemon.services.get_singleton(create_image_service).image_client = self._image_client
        self.daemon.services.now = lambda: self.now

    def _attach_session(self, session: Session) -> None:
        self.session = session
        session.log.dice_secret = self._dice_secret
        session.log.listeners += [self.model.on_events, self._on_events]
        session.broadcaster.host_subscriber_count += 1  # With no subscriber, approvals are denied without a prompt.
        if not (self.setup.background_summaries or self.model.live_model):
            session.compactor = _OverflowOnlyCompactor(session.log, lambda: session.preset.summary)

    def _on_events(self, events: Sequence[Event]) -> None:
        self.events += events
        if isinstance(events[-1].body, StepStartedEvent):
            self.history_sent = self.session.log.state.history
        if self.is_waiting:
            self._input_requested.set()

    async def _apply_reply_effects(self, reply: ScriptResponse) -> None:
        self._image_client.expect_calls([reply, *reply.calls])
        if reply.dice_secret:
            self.session.log.dice_secret = self._dice_secret = bytes.fromhex(reply.dice_secret)
        if reply.meanwhile:
            await append_recorded_events(self.session.log, self.script_directory / reply.meanwhile)
        if reply.cancel:
            await self.session.scheduler.cancel_turn()


@asynccontextmanager
async def create_environment(
    setup: ScriptSetup, script_directory: Path, model: PlaytestModel
) -> AsyncIterator[PlaytestEnvironment]:
    """Yield an environment whose session is not yet open. Script paths are relative to `script_directory`."""
    with TemporaryDirectory(prefix="rpd-playtest-") as temporary_directory, _clear_rpd_environment_variables():
        environment = PlaytestEnvironment(setup, script_directory, Path(temporary_directory, "home"), model)
        try:
            yield environment
        finally:
            await environment.close()


@contextmanager
def _clear_rpd_environment_variables() -> Iterator[None]:
    """Unset `RPD_*` for the whole block, because every settings reload reads the environment variables again."""
    saved_variables = {name: os.environ.pop(name) for name in list(os.environ) if name.upper().startswith("RPD_")}
    try:
        yield
    finally:
        os.environ.update(saved_variables)
