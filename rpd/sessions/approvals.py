"""Asks the owner to approve a tool call for a guard. Any result other than explicit approval is a denial."""

from collections.abc import Sequence
from dataclasses import replace

from rpd.loop.events import Event, InputRequestedEvent
from rpd.loop.hooks import ToolUse
from rpd.loop.input_requests import submit_input, wait_for_input, was_input_requested
from rpd.loop.log import SessionLog
from rpd.sessions.broadcaster import PendingApproval, UpdateBroadcaster

APPROVAL_TOPIC = "approval"
APPROVAL_TIMEOUT_SECONDS = 300.0


class ApprovalService:
    def __init__(self, log: SessionLog, feed: UpdateBroadcaster) -> None:
        self._log = log
        self._feed = feed
        self._publish_pending_approvals()
        log.listeners.append(self._publish_pending_approvals)

    async def request_approval(self, tool_use: ToolUse, reason: str) -> bool:
        details = {"tool": tool_use.tool, "arguments": dict(tool_use.arguments), "reason": reason}
        request = InputRequestedEvent(tool_use.call_id, APPROVAL_TOPIC, details)
        if not (
            self._feed.host_subscriber_count
            or was_input_requested(self._log, request)
            or await self._log.peers.has_remote_subscribers()
        ):
            return False
        return await wait_for_input(self._log, request, APPROVAL_TIMEOUT_SECONDS) == {"allow": True}

    async def resolve_approval(self, approval_id: int, allow: bool) -> None:
        await submit_input(self._log, APPROVAL_TOPIC, approval_id, {"allow": allow})

    def _publish_pending_approvals(self, _events: Sequence[Event] = ()) -> None:
        state = self._log.state
        pending_request = state.asked
        approvals = (
            (PendingApproval(state.asked_at, **pending_request.details),)
            if pending_request and pending_request.topic == APPROVAL_TOPIC
            else ()
        )
        if approvals != self._feed.waiting.approvals:
            self._feed.set_waiting(replace(self._feed.waiting, approvals=approvals))
