"""Executes a user's tool call: the same operation that the model calls, without guards."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from rpd.errors import Conflict
from rpd.game.deterministic_random import ROLL_COUNTERS
from rpd.loop.events import UserOperationEvent
from rpd.loop.log import SessionLog
from rpd.loop.model import ToolMessage
from rpd.loop.records import Change, Records
from rpd.loop.tools import Arguments, Tool, ToolContext, ToolValue
from rpd.text import truncate_text

MAX_NOTICE_TOKENS = 80


async def execute_user_tool_call(
    tool: Tool[Any],
    arguments: Arguments,
    context: ToolContext,
    expected_head: int | None,
    ingest_file_edits: Callable[[], Awaitable[None]],
) -> tuple[ToolValue, int]:
    """Return the tool's value and the new head. `expected_head` is the head at which the user read the records."""
    log = context.log
    outcome = await tool.run(arguments, context) if tool.overlaps else None
    async with log.write_lock:
        await ingest_file_edits()
        outcome = outcome or await tool.run(arguments, context)
        changes = log.state.records.minimize_changes(outcome.changes)
        if changes and expected_head is not None and expected_head != log.state.head:
            await _reject_stale_changes(log, changes, expected_head)
        if changes or outcome.notice:
            notice = outcome.notice or _build_edit_notice(log, tool, outcome.value)
            await log.append_events(
                UserOperationEvent(tool.name, outcome.value, tuple(changes), notice), blobs=outcome.blobs
            )
        return outcome.value, log.state.head


def _build_edit_notice(log: SessionLog, tool: Tool[Any], value: ToolValue) -> str:
    """Notify the model only if its history contains a call of `tool`, whose effect the user may have reverted."""
    messages = (entry.message for entry in log.state.history.entries)
    was_called = any(isinstance(message, ToolMessage) and message.tool == tool.name for message in messages)
    return f"{tool.name}: {truncate_text(tool.render(value), MAX_NOTICE_TOKENS)}" if was_called else ""


async def _reject_stale_changes(log: SessionLog, changes: Iterable[Change], expected_head: int) -> None:
    expected_records = (await log.load_state_or_empty(expected_head)).records
    if any(
        _get_affected_value(expected_records, change) != _get_affected_value(log.state.records, change)
        for change in changes
        if change.collection != ROLL_COUNTERS  # A roll overwrites nothing that the user read.
    ):
        raise Conflict(
            "stale",
            f"The record changed after event {expected_head}; the current head is {log.state.head}. "
            "Reload it and retry.",
        )


def _get_affected_value(records: Records, change: Change) -> Any:
    record = records[change.collection].get(change.key)
    if change.fields is None or not isinstance(record, dict):
        return record
    return [record.get(field) for field in change.fields]
