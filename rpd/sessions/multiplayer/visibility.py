"""Per-viewer visibility. `VisibilityFilter.filter_update` is an allowlist.

Updates for a player are rebuilt from named fields, so a new field stays hidden until it is listed here.
A tool's `ToolView` selects the visible part of its results.
"""

from dataclasses import dataclass, replace

from rpd.loop.events import ErrorInfo
from rpd.loop.records import Records
from rpd.loop.session_state import SessionState
from rpd.sessions.broadcaster import PendingPrompt, Piece, QueuedMessage, Update, Waiting
from rpd.sessions.display_blocks import NoteBlock, TextBlock
from rpd.sessions.multiplayer.updates import TableChatUpdate, TableStatus
from rpd.sessions.tool_views import ToolViewIndex
from rpd.sessions.updates import (
    BranchChanged,
    CorrectionUpdate,
    LoggedItem,
    Message,
    StoryItem,
    ToolResult,
    TurnEnd,
    TurnStart,
    WarningUpdate,
)

REDACTED_ERROR = ErrorInfo("turn_failed", "The DM could not answer. The host can see why, and try again.")


@dataclass(frozen=True)
class VisibilityFilter:
    seat: str
    is_host: bool
    """The host also receives errors and approval requests."""
    sees_all: bool
    tool_views: ToolViewIndex

    def is_in_audience(self, audience: str) -> bool:
        return self.sees_all or audience in ("", self.seat)

    def project_records(self, state: SessionState) -> Records:
        """Returns the records without other seats' private changes. Hidden facts are still included."""
        return state.records if self.sees_all else state.project_records(self.seat)

    def filter_update(self, update: Update | None) -> Update | None:
        """Return `update` redacted for this viewer, or None if it is hidden."""
        if isinstance(update, ToolResult):
            return self.filter_tool_result(update)
        if self.sees_all:
            return update
        match update:
            case Piece(kind="text" | "restart") if self.is_in_audience(update.audience):
                return update
            case Message() if self.is_in_audience(update.audience) and (update.text or update.pictures):
                return self._redact_message(update)
            case TurnEnd():
                return TurnEnd(update.id, update.turn, update.status, self.redact_error(update.error))
            case CorrectionUpdate():
                # The target may be a whisper or the summary, so the text is omitted and the client refetches it.
                return CorrectionUpdate(update.id, update.turn, update.target, "")
            case Waiting():
                queued = (
                    self._redact_queued_message(queued_message)
                    for queued_message in update.queued
                    if self.is_in_audience(queued_message.audience)
                )
                prompts = (prompt for prompt in update.prompts if self.can_answer_prompt(prompt))
                return Waiting(tuple(queued), update.approvals if self.is_host else (), tuple(prompts))
            case TableStatus():
                return self.filter_table_status(update)
            case TurnStart() | BranchChanged() | TableChatUpdate():
                return update
            case WarningUpdate() if self.is_host:
                return update
            case _:
                return None

    def can_answer_prompt(self, prompt: PendingPrompt) -> bool:
        return self.is_in_audience(prompt.audience) and (self.is_host or prompt.seat == self.seat)

    def filter_item(self, item: StoryItem | None) -> StoryItem | None:
        return visible_item if isinstance(visible_item := self.filter_update(item), LoggedItem) else None

    def filter_tool_result(self, result: ToolResult) -> ToolResult | None:
        """Return `result` with its display blocks. The projection alone determines which blocks are secret."""
        if not self.is_in_audience(result.audience):
            return None
        if result.error and result.sender is not None and (self.is_host or result.sender == self.seat):
            return self._describe_refusal(result, result.error)
        view = self.tool_views.get_view(result.tool)
        value = view.project_value(result.value, result.audience or self.seat)
        blocks = view.build_blocks(value)
        if self.sees_all:
            secret_blocks = tuple(block for block in view.build_blocks(result.value) if block not in blocks)
            return replace(result, blocks=blocks, secret_blocks=secret_blocks)
        if not value:
            return None
        changed = result.changed if view.discloses_collections else ()
        return ToolResult(
            result.id, result.turn, result.tool, result.by, value, changed, audience=result.audience, blocks=blocks
        )

    def filter_table_status(self, status: TableStatus) -> TableStatus:
        return (
            status
            if status.check is None or self.is_in_audience(status.check.audience)
            else replace(status, check=None)
        )

    def redact_error(self, error: ErrorInfo | None) -> ErrorInfo | None:
        """Replace `error` for players, because a provider's error can quote the prompt."""
        return error if self.is_host or error is None else REDACTED_ERROR

    def _describe_refusal(self, result: ToolResult, error: ErrorInfo) -> ToolResult:
        """Tell the sender of a message why its actions were not applied."""
        note = NoteBlock("play.actions_refused", {"message": error.message})
        return replace(result, blocks=(TextBlock(f"Not applied: {error.message}", (note,)),))

    def _redact_message(self, message: Message) -> Message:
        choices = message.choices if message.addressee in ("", self.seat) else ()
        return Message(
            *(message.id, message.turn, message.role, message.text, message.speaker, choices),
            client_id=self._redact_client_id(message.seat, message.client_id),
            truncated=message.truncated,
            pictures=message.pictures,
            seat=message.seat,
            audience=message.audience,
            addressee=message.addressee,
        )

    def _redact_queued_message(self, queued_message: QueuedMessage) -> QueuedMessage:
        return QueuedMessage(
            self._redact_client_id(queued_message.seat, queued_message.client_id),
            queued_message.text,
            queued_message.speaker,
            queued_message.seat,
            queued_message.audience,
        )

    def _redact_client_id(self, seat_id: str, stored_id: str) -> str:
        return stored_id.removeprefix(f"{seat_id}:") if seat_id == self.seat or (self.is_host and not seat_id) else ""


def prefix_client_id(seat_id: str, client_id: str) -> str:
    """Namespace `client_id` by seat, so that one seat cannot query another's message."""
    return f"{seat_id}:{client_id}"
