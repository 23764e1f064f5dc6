"""Converts log events to the items that clients receive. Items are public API; events are not."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import InstanceOf
from pydantic.json_schema import SkipJsonSchema

from rpd.loop import events
from rpd.loop.events import ErrorInfo, Event, TurnStatus, get_message_text
from rpd.loop.log import SessionLog
from rpd.loop.model import ImageReference
from rpd.loop.records import Change
from rpd.sessions.display_blocks import DisplayBlock

Role = Literal["player", "dm"]
ROLES: Mapping[str, Role] = {"user": "player", "assistant": "dm"}
MESSAGE_KINDS = (events.MessageEvent.kind, events.ModelResponseEvent.kind)
STORY_KINDS = (
    *MESSAGE_KINDS,
    events.ToolAnswered.kind,
    events.UserOperationEvent.kind,
    events.TurnEndedEvent.kind,
    events.WarningEvent.kind,
    events.CatchEvent.kind,
)


@dataclass(frozen=True)
class LoggedItem:
    id: int
    turn: int


@dataclass(frozen=True)
class Message(LoggedItem):
    role: Role
    text: str
    speaker: str = ""
    choices: tuple[str, ...] = ()
    client_id: str = ""
    reasoning: str = ""
    truncated: bool = False
    pictures: tuple[ImageReference, ...] = ()
    calls: tuple[str, ...] = ()
    """The names of the tools that it calls. One result follows for each, in this order."""
    seat: str = ""
    audience: str = ""
    """The only seat that may see it. Empty if it is public."""
    addressee: str = ""
    """The only seat that is offered `choices`. Empty if every seat is."""
    type: Literal["message"] = "message"


@dataclass(frozen=True)
class ToolResult(LoggedItem):
    tool: str
    by: Role
    value: dict[str, Any] | None
    changed: tuple[str, ...]
    """The collections that it changed."""
    error: ErrorInfo | None = None
    audience: str = ""
    removed: int = 0
    """The number of records that it removed."""
    blocks: SkipJsonSchema[tuple[InstanceOf[DisplayBlock], ...]] = ()
    """The display form of the viewer's projection of `value`. `VisibilityFilter` sets it. JSON omits it."""
    secret_blocks: SkipJsonSchema[tuple[InstanceOf[DisplayBlock], ...]] = ()
    """The blocks that the projection omits. Only a viewer who sees everything receives them."""
    sender: str | None = None
    """For actions that were sent with a message, the seat of that message ("" without seats)."""
    type: Literal["tool"] = "tool"


@dataclass(frozen=True)
class TurnStart(LoggedItem):
    type: Literal["turn_started"] = "turn_started"


@dataclass(frozen=True)
class TurnEnd(LoggedItem):
    status: TurnStatus
    error: ErrorInfo | None = None
    type: Literal["turn_ended"] = "turn_ended"


@dataclass(frozen=True)
class BranchChanged(LoggedItem):
    """The current branch changed. Clients must reload the story."""

    reason: str
    type: Literal["branched"] = "branched"


@dataclass(frozen=True)
class CorrectionUpdate(LoggedItem):
    target: int
    text: str
    type: Literal["corrected"] = "corrected"


@dataclass(frozen=True)
class CompactionUpdate(LoggedItem):
    type: Literal["compacted"] = "compacted"


@dataclass(frozen=True)
class WarningUpdate(LoggedItem):
    error: ErrorInfo
    type: Literal["warning"] = "warning"


StoryItem = (
    Message | ToolResult | TurnStart | TurnEnd | BranchChanged | CorrectionUpdate | CompactionUpdate | WarningUpdate
)
type ItemFilter = Callable[[StoryItem], StoryItem | None]
"""Returns the item redacted for one viewer, or None if it is hidden from that viewer."""


def _allow_item(item: StoryItem) -> StoryItem:
    return item


def to_story_item(event: Event, corrections: Mapping[int, str]) -> StoryItem | None:
    position = event.seq, event.turn
    text = corrections.get(event.seq) or get_message_text(event.body)
    match body := event.body:
        case events.MessageEvent():
            role = ROLES[body.role]
            return Message(
                *position,
                role,
                text,
                body.speaker,
                body.choices,
                body.client_id,
                pictures=body.pictures,
                seat=body.seat,
                audience=body.audience,
                addressee=body.addressee or "",
            )
        case events.ModelResponseEvent():
            reasoning, calls = body.message.reasoning, tuple(call.name for call in body.message.calls)
            return Message(
                *position,
                "dm",
                text,
                reasoning=reasoning,
                truncated=body.truncated,
                calls=calls,
                audience=body.audience,
            )
        case events.ToolAnswered():
            changed, removed = _list_changed_collections(body), count_removals(body.changes)
            by: Role = "dm" if body.sender is None else "player"
            return ToolResult(
                *position, body.tool, by, body.value, changed, body.fault, body.audience, removed, sender=body.sender
            )
        case events.UserOperationEvent(patches=tuple(), changes=()):
            return None  # A rebased edit that has no effect on this branch.
        case events.UserOperationEvent():
            changed, removed = _list_changed_collections(body), count_removals(body.changes)
            by = "dm" if body.is_by_model else "player"
            return ToolResult(*position, body.tool, by, body.value, changed, removed=removed)
        case events.CatchEvent(action="stopped"):
            return ToolResult(*position, body.hook, "dm", {"stopped": body.catch.category}, (), audience=body.audience)
        case events.TurnStartedEvent():
            return TurnStart(*position)
        case events.TurnEndedEvent():
            return TurnEnd(*position, body.status, body.fault)
        case events.BranchedEvent():
            return BranchChanged(*position, body.reason)
        case events.CorrectionEvent():
            return CorrectionUpdate(*position, body.target, body.text)
        case events.CompactionEvent():
            return CompactionUpdate(*position)
        case events.WarningEvent():
            return WarningUpdate(*position, body.fault)
        case (
            events.StepStartedEvent() | events.InputRequestedEvent() | events.InputProvidedEvent() | events.CatchEvent()
        ):
            return None


async def read_story(
    log: SessionLog, before: int | None, limit: int, item_filter: ItemFilter = _allow_item
) -> list[StoryItem]:
    """Return the last `limit` messages, tool results, turn ends and warnings before the id `before`, oldest first."""
    return await _read_items(log, STORY_KINDS, before, limit, item_filter)


async def read_messages(
    log: SessionLog, before: int | None, limit: int, item_filter: ItemFilter = _allow_item
) -> list[Message]:
    """Like `read_story`, but return only messages with text. Steps that only called tools are skipped."""

    def select_message(item: StoryItem) -> Message | None:
        return visible_item if isinstance(visible_item := item_filter(item), Message) and visible_item.text else None

    return await _read_items(log, MESSAGE_KINDS, before, limit, select_message)


async def _read_items[T](
    log: SessionLog, kinds: Sequence[str], before: int | None, limit: int, select_item: Callable[[StoryItem], T | None]
) -> list[T]:
    state = log.state
    selected: list[T] = []
    before = before or state.head + 1
    while len(selected) < limit:
        log_events = await log.read_branch_events(state.head, before=before, kinds=kinds, last=limit)
        items = filter(None, (to_story_item(event, state.corrections) for event in log_events))
        selected[:0] = filter(None, map(select_item, items))
        if len(log_events) < limit:
            break
        before = log_events[0].seq
    return selected[-limit:]


def extract_messages(log_events: Sequence[Event], corrections: Mapping[int, str]) -> list[Message]:
    items = (to_story_item(event, corrections) for event in log_events)
    return [item for item in items if isinstance(item, Message) and item.text]


def count_removals(changes: Sequence[Change]) -> int:
    return sum(change.value is None and change.key != "" for change in changes)


def _list_changed_collections(body: events.ToolAnswered | events.UserOperationEvent) -> tuple[str, ...]:
    return tuple(dict.fromkeys(change.collection for change in body.changes))
