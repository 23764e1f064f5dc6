"""Actions of a viewer at the table: messages, whispers, out-of-character chat, rolls and tool calls."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rpd.errors import Conflict, Forbidden, Invalid, NotFound, TooLarge, TooMany
from rpd.loop.events import MessageEvent
from rpd.loop.input_requests import submit_input
from rpd.loop.records import Records
from rpd.loop.tools import Arguments, Tool, ToolContext, ToolValue, get_tool
from rpd.sessions.multiplayer.checks import AMENDMENT, CheckAmendment
from rpd.sessions.multiplayer.service_restrictions import OWNER_ONLY_MESSAGE
from rpd.sessions.multiplayer.table import CHECK_TOPIC
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.multiplayer.visibility import VisibilityFilter, prefix_client_id
from rpd.sessions.operations import execute_user_tool_call
from rpd.store import seats
from rpd.store.seats import Seat
from rpd.tools.state_privacy import VISIBLE_CHANGES, get_visible_changes
lazy from rpd.sessions.session import Session

MAX_MESSAGE_CHARS = 100_000
MAX_PENDING_PER_SEAT = 10
MAX_FREE_ACTIONS_PER_MINUTE = 60
"""The rate limit for actions that make no model request: rolls, searches and table chat."""
HOST_ONLY_MESSAGE = "A player can roll dice in the open, and get the state. The rest is the host's."


def validate_message_text(text: str) -> str:
    if not text.strip():
        raise Invalid("empty_message", "The message is empty.")
    if len(text) > MAX_MESSAGE_CHARS:
        raise TooLarge("message_too_long", f"A message can have up to {MAX_MESSAGE_CHARS:,} characters.")
    return text


def require_seat(session: Session, viewer: Viewer) -> Seat:
    if seat := session.table.find_seat(viewer):
        return seat
    raise Conflict("no_table", "Nobody has been invited to this session yet.")


def attribute_message(session: Session, viewer: Viewer, message: MessageEvent, *, whisper: bool) -> MessageEvent:
    """Enforce the limits of `viewer`, and return `message` with their speaker, seat and audience."""
    table = session.table
    if not (table.seats or whisper):
        return message
    seat = require_seat(session, viewer)
    if not viewer.is_host:
        message = replace(message, client_id=prefix_client_id(seat.id, message.client_id or secrets.token_hex(8)))
        _validate_length(session, viewer, message.text)
        pending_messages = [
            pending
            for pending in table.pending_messages
            if pending.seat == seat.id and pending.client_id != message.client_id
        ]
        if len(pending_messages) >= MAX_PENDING_PER_SEAT:
            raise TooMany("inbox_full", f"{len(pending_messages)} of your messages are waiting. Let the game catch up.")
        table.rate_limiter.acquire(seat.id, "messages", table.rules.messages_per_minute)
    table.end_typing(seat)
    audience = seat.id if whisper else ""
    return replace(message, speaker=seat.speaker, seat=seat.id, named=True, sent_at=time.time(), audience=audience)


def limit_free_action(session: Session, viewer: Viewer) -> None:
    if not viewer.is_host:
        session.table.rate_limiter.acquire(viewer.seat, "rolls, searches and remarks", MAX_FREE_ACTIONS_PER_MINUTE)


async def post_table_chat(session: Session, viewer: Viewer, text: str) -> None:
    """Store table chat outside the log, so that the model never receives it."""
    seat = require_seat(session, viewer)
    _validate_length(session, viewer, validate_message_text(text))
    limit_free_action(session, viewer)
    session.table.end_typing(seat)
    await session.table.apply_write(seats.add_chat_message, seat.name, text, time.time())


async def roll_check(session: Session, viewer: Viewer, check_id: int) -> None:
    """Make the pending roll `check_id`. The host may roll for any seat."""
    check = session.table.find_pending_check()
    if check is None or not (viewer.is_host or check.seat == viewer.seat):
        raise NotFound("question_not_found", "No roll is waiting for you.")
    await submit_input(session.log, CHECK_TOPIC, check_id, {"by": viewer.seat})


async def amend_check(session: Session, viewer: Viewer, check_id: int, amendment: CheckAmendment) -> None:
    """Replace the pending roll `check_id` with an amended one. A player can only give another player advantage."""
    check = session.table.find_pending_check()
    if check is None or not session.table.get_visibility_filter(viewer).is_in_audience(check.audience):
        raise NotFound("question_not_found", "No roll is waiting.")
    if not viewer.is_host and (check.seat == viewer.seat or amendment != CheckAmendment(advantage=True)):
        raise Forbidden("host_only", "A player can only give advantage to another player's roll.")
    limit_free_action(session, viewer)
    await submit_input(session.log, CHECK_TOPIC, check_id, {AMENDMENT: amendment.compute_fields(check.dice)})


async def call_tool_as_viewer(
    session: Session, viewer: Viewer, tool_name: str, raw_arguments: Mapping[str, Any], expected_head: int | None
) -> tuple[ToolValue, int]:
    """Enforce the tool's policies for `viewer`, run it, and return the value that `viewer` may see and the head."""
    log, seat, visibility = session.log, session.table.find_seat(viewer), session.table.get_visibility_filter(viewer)
    tools = session.tools
    if not (viewer.is_host or (tool_name in tools and tools[tool_name].player_policy)):
        raise Forbidden("host_only", HOST_ONLY_MESSAGE)  # Other errors would disclose the names of the tools.
    tool = get_tool(tools, tool_name)
    arguments = tool.parse_arguments(raw_arguments)
    _authorize_call(session, viewer, tool, arguments)
    if tool.is_read_only(arguments) and not visibility.sees_all:
        head, context = (
            log.state.head,
            _ProjectedContext(log, "person", seat, not viewer.is_host, visibility=visibility),
        )
        return (await tool.run(arguments, context)).value, head
    value, head = await execute_user_tool_call(
        tool, arguments, ToolContext(log, "person", seat, not viewer.is_host), expected_head, session.ingest_file_edits
    )
    await session.update_caption()
    if VISIBLE_CHANGES in value and not visibility.sees_all:
        value = {"changed": get_visible_changes(value, visibility.seat), "notes": []}
    return value, head


def _authorize_call(session: Session, viewer: Viewer, tool: Tool[Any], arguments: Arguments) -> None:
    if viewer.role != "owner" and tool.is_owner_only(arguments):
        raise Forbidden("owner_only", OWNER_ONLY_MESSAGE)
    if viewer.is_host:
        return
    permit = tool.player_policy(require_seat(session, viewer), arguments) if tool.player_policy else None
    if permit is None:
        raise Forbidden("host_only", HOST_ONLY_MESSAGE)
    _validate_length(session, viewer, permit.text)
    if not tool.is_read_only(arguments):
        limit_free_action(session, viewer)


@dataclass(frozen=True, kw_only=True)
class _ProjectedContext(ToolContext):
    """For read-only calls: the tool reads the records as projected by `visibility`."""

    visibility: VisibilityFilter

    @property
    def records(self) -> Records:
        return self.visibility.project_records(self.log.state)


def _validate_length(session: Session, viewer: Viewer, text: str) -> None:
    max_chars = session.table.rules.longest_message
    if len(text) > max_chars and not viewer.is_host:
        raise TooLarge("message_too_long", f"At this table a message can have up to {max_chars:,} characters.")
