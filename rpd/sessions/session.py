"""A live session. Every interface uses the methods that take a `Viewer`, which apply limits and visibility."""

import asyncio
from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from rpd.config.presets import Preset
from rpd.errors import Conflict, Forbidden, RpdError
from rpd.game.setting import SETTING
from rpd.loop.agent import Agent
from rpd.loop.compaction import Compactor
from rpd.loop.events import Event, MessageEvent
from rpd.loop.log import SessionLog
from rpd.loop.peers import CHANGED_TOPIC
from rpd.loop.session_state import SessionState
from rpd.loop.tools import Tool, ToolContext, ToolValue, get_tool
from rpd.loop.turn import TurnRunner
from rpd.sessions.approvals import ApprovalService
from rpd.sessions.broadcaster import Update, UpdateBroadcaster
from rpd.sessions.extensions import PostTurnTask
from rpd.sessions.message_actions import attach_actions
from rpd.sessions.multiplayer.player_actions import attribute_message, call_tool_as_viewer, validate_message_text
from rpd.sessions.multiplayer.service_restrictions import OwnerOnlyNames, restrict_preset
from rpd.sessions.multiplayer.table import MultiplayerTable
from rpd.sessions.multiplayer.tools import TableRegistry
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.operations import execute_user_tool_call
from rpd.sessions.services import Services
from rpd.sessions.task_tracker import TaskTracker
from rpd.sessions.timeline import Timeline
from rpd.sessions.turn_result import TurnResult
from rpd.sessions.turn_scheduler import TurnHandle, TurnScheduler
from rpd.sessions.updates import Message, StoryItem, read_messages, read_story, to_story_item
from rpd.store import service_tokens, sessions
from rpd.text import truncate_text
from rpd.workspace import WorkingCopy
lazy from rpd.sessions.images import attach_images

MAX_CAPTION_TOKENS = 20


class Session:
    def __init__(self, services: Services, row: sessions.SessionRow, log: SessionLog) -> None:
        self.services = services
        self.row = row
        self.log = log
        self.closed = False
        self._service_id: str | None = None
        self._post_turn_tasks: set[asyncio.Task[None]] = set()
        self.broadcaster = UpdateBroadcaster(log)
        self.approvals = ApprovalService(log, self.broadcaster)
        self.compactor = Compactor(log, lambda: self.preset.summary)
        task_tracker = services.get_singleton(TaskTracker)
        self.scheduler = TurnScheduler(
            log, self.broadcaster, task_tracker, self._create_turn, self.ingest_file_edits, self.start_post_turn_tasks
        )
        self.timeline = Timeline(log, self.scheduler, self.compactor, services.registry.get_patch_policy)
        self.table = services.get_singleton(TableRegistry).tables_by_session[row.id] = MultiplayerTable(
            log, self.broadcaster, self.scheduler, services.registry.tool_views
        )
        self._apply_preset()
        log.listeners.append(self._on_events)

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def agent(self) -> Agent:
        return self.services.registry.get_agent(self.preset, self.log)

    @property
    def tools(self) -> Mapping[str, Tool[Any]]:
        """The tools that a user can call. The model gets only the enabled ones."""
        return self.services.registry.get_tools(self.preset)

    @property
    def is_busy(self) -> bool:
        return self.scheduler.is_busy or self.compactor.is_running or bool(self._post_turn_tasks)

    async def load_and_resume(self) -> None:
        """Load the data stored outside the log, and resume pending turns."""
        self._service_id = await self.log.database.run_read(service_tokens.get_owner_service, self.id)
        self._resolve_preset()
        await self.table.load_from_database()
        await self.scheduler.resume_turns()

    async def assign_service_owner(self, service_id: str) -> None:
        """Link the session to `service_id`. Call before the first turn."""
        await self.log.database.run_write(service_tokens.assign_session, self.id, service_id)
        self._service_id = service_id
        self._resolve_preset()

    async def submit_message(
        self,
        viewer: Viewer,
        text: str,
        *,
        client_id: str | None = None,
        asset_ids: Sequence[str] = (),
        whisper: bool = False,
        speaker: str = "",
        actions: Sequence[Mapping[str, Any]] = (),
    ) -> TurnHandle:
        """Return once the message is persisted. A repeated `client_id` identifies the same message.

        `speaker` is ignored if `viewer` has a seat. With `actions`, `text` may be empty.
        """
        message = MessageEvent("user", text, speaker, client_id=client_id or "")
        if actions:
            message = await attach_actions(self, viewer, message, actions)
        validate_message_text(message.text)
        if asset_ids:
            if not viewer.is_host:
                raise Forbidden("host_only", "Only the host can attach pictures.")
            message = await attach_images(self, message, asset_ids)
        return await self.scheduler.send_message(attribute_message(self, viewer, message, whisper=whisper))

    async def wait_for_result(self, viewer: Viewer, turn_handle: TurnHandle) -> TurnResult:
        result = await turn_handle.wait_for_result()
        visibility = self.table.get_visibility_filter(viewer)
        if not visibility.is_in_audience(result.audience):
            result = replace(result, text="", choices=())
        if not visibility.sees_all and result.addressee not in ("", visibility.seat):
            result = replace(result, choices=())
        return replace(result, error=visibility.redact_error(result.error))

    async def call_tool(
        self, viewer: Viewer, tool: str, arguments: Mapping[str, Any], expected_head: int | None = None
    ) -> tuple[ToolValue, int]:
        """Return the value and the head. With that head as `expected_head`, a concurrent change raises `Conflict`."""
        return await call_tool_as_viewer(self, viewer, tool, arguments, expected_head)

    def get_resume_id(self, viewer: Viewer, after: int | None) -> int:
        """Return the id after which `subscribe_updates` starts: by default, the head."""
        state = self.log.state
        after = state.head if after is None else after
        # Do not replay an abandoned branch: the host may have left it because it revealed a secret.
        return after if self.table.get_visibility_filter(viewer).sees_all else max(after, state.line - 1)

    async def subscribe_updates(self, viewer: Viewer, after: int) -> AsyncGenerator[list[Update]]:
        """Yield batches of the items logged after the id `after`, then the transient state, then live updates."""
        after = self.get_resume_id(viewer, after)
        async with aclosing(self.broadcaster.stream_batches(after, is_host=viewer.is_host)) as batches:
            async for batch in batches:
                yield list(filter(None, map(self.table.get_visibility_filter(viewer).filter_update, batch)))

    async def list_messages(self, viewer: Viewer, before: int | None, limit: int) -> list[Message]:
        """Return the last `limit` messages before the id `before`, oldest first."""
        return await read_messages(self.log, before, limit, self.table.get_visibility_filter(viewer).filter_item)

    async def list_story(self, viewer: Viewer, before: int | None, limit: int) -> list[StoryItem]:
        """Like `list_messages`, but include tool results, turn ends and warnings."""
        return await read_story(self.log, before, limit, self.table.get_visibility_filter(viewer).filter_item)

    def list_visible_items(self, viewer: Viewer, events: Iterable[Event], state: SessionState) -> list[StoryItem]:
        """Convert `events`, which were read at `state`, to the story items that `viewer` may see."""
        items = (to_story_item(event, state.corrections) for event in events)
        return list(filter(None, map(self.table.get_visibility_filter(viewer).filter_item, items)))

    async def run_tool(self, tool: str, /, **arguments: Any) -> ToolValue:
        """Run a tool for the daemon's own use: with no seat, no permission check and an unfiltered value."""
        definition = get_tool(self.tools, tool)
        value, _ = await execute_user_tool_call(
            definition,
            definition.parse_arguments(arguments),
            ToolContext(self.log, "person"),
            None,
            self.ingest_file_edits,
        )
        await self.update_caption()
        return value

    async def set_preset(self, preset_id: str) -> None:
        preset = await self.services.load_preset(preset_id)
        async with self.log.write_lock:
            if self.log.state.turn or self.log.state.history.entries or self.scheduler.is_busy:
                message = f"Play has started with the preset {self.preset.id}. Start a new session for another."
                raise Conflict("preset_locked", message)
            await self.ingest_file_edits()
            await self.working_copy.wait_for_sync()
            await self.update_row(preset=preset.model_dump_json())
            self._apply_preset()

    async def update_row(self, **columns: Any) -> None:
        await self.log.database.run_write(sessions.update_session, self.id, **columns)
        self.row = replace(self.row, **columns)
        self.log.peers.publish_to_peers(CHANGED_TOPIC)

    async def reload_from_database(self) -> None:
        """Load what other nodes have stored. Raises `NotFound` if one of them deleted the session."""
        self.row = await self.log.database.run_read(sessions.get_session_row, self.id)
        await self.log.sync_from_database()
        if self.row.preset != self._preset_json:
            await self.working_copy.wait_for_sync()
            self._apply_preset()
        await self.table.load_from_database()
        await self.scheduler.sync_inbox()

    async def ingest_file_edits(self) -> None:
        await self.working_copy.ingest_edits()

    async def start_post_turn_tasks(self) -> None:
        """Update the caption, and start each `PostTurnTask`, embedding and compaction in the background."""
        for extension in self.services.registry.list_extensions(PostTurnTask):
            if coroutine := extension.create_coroutine(self):
                self._post_turn_tasks.add(task := asyncio.create_task(coroutine))
                task.add_done_callback(self._post_turn_tasks.discard)
        await self.update_caption()
        self.services.recall.start_embedding(self.log)
        try:
            self.compactor.start_if_due(await self.services.models.get_current_model())
        except RpdError:
            return  # The turn has already reported that there is no usable model.

    async def wait_until_idle(self) -> None:
        """Wait for turns, post-turn tasks, compaction and the working copy's sync."""
        await self.scheduler.wait_until_idle()
        if self._post_turn_tasks:
            await asyncio.wait(self._post_turn_tasks)
        await self.compactor.wait_until_idle()
        await self.working_copy.wait_for_sync()

    async def close(self) -> None:
        self.closed = True
        self.table.close()
        await self.scheduler.close()
        for task in self._post_turn_tasks:
            task.cancel()
        await asyncio.gather(*self._post_turn_tasks, return_exceptions=True)
        await self.compactor.cancel_compaction()
        await self.working_copy.wait_for_sync()
        self.broadcaster.close()

    def _resolve_preset(self) -> None:
        preset = Preset.model_validate_json(self.row.preset)
        restrictions = self.services.registry.list_extensions(OwnerOnlyNames)
        self.preset = restrict_preset(preset, restrictions) if self._service_id else preset

    def _apply_preset(self) -> None:
        self._preset_json: str = self.row.preset
        self._resolve_preset()
        documents = self.services.registry.get_documents(self.preset)
        self.working_copy = WorkingCopy(self.services.workspace, self.log, documents)
        self.working_copy.schedule_refresh()

    def _create_turn(self) -> TurnRunner:
        model, now = self.services.models.get_current_model, self.services.now
        return TurnRunner(
            self.log,
            self.agent,
            model,
            self.compactor,
            self.broadcaster.publish_delta,
            self.approvals.request_approval,
            now,
        )

    def _on_events(self, _events: Sequence[Event]) -> None:
        self.working_copy.schedule_refresh()

    async def update_caption(self) -> None:
        state = self.log.state
        fallback_caption = self.row.caption or truncate_text(
            " ".join((await self._read_public_input()).split()), MAX_CAPTION_TOKENS
        )
        caption = state.records[SETTING].get("campaign_name") or fallback_caption
        if caption != self.row.caption:
            await self.update_row(caption=caption)

    async def _read_public_input(self) -> str:
        """The latest turn's input, or "" if it was whispered: captions appear in lists and file names."""
        state = self.log.state
        if not state.input:
            return ""
        events = await self.log.read_branch_events(state.head, turn=state.turn, kinds=(MessageEvent.kind,))
        return (
            "" if any(isinstance(event.body, MessageEvent) and event.body.audience for event in events) else state.input
        )
