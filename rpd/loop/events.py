"""The event types of a session's log. This is a stored format: add fields only with defaults."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from rpd.errors import RpdError
from rpd.loop.model import AssistantMessage, ImageReference, ToolSpec, Usage
from rpd.loop.patches import Patch
from rpd.loop.private_records import PrivateRecord
from rpd.loop.reasons import CodedReason, Reason, split_reason
from rpd.loop.records import Change
from rpd.store.events import EventRow

TurnStatus = Literal["completed", "cancelled", "failed", "interrupted"]


@dataclass(frozen=True)
class ErrorInfo:
    code: str
    message: str

    @classmethod
    def from_error(cls, error: RpdError) -> ErrorInfo:
        return cls(error.code, error.message)


@dataclass(frozen=True)
class InjectionTrace:
    """The title of an item that a hook included or omitted, and the reason."""

    title: str
    reason: str
    coded_reason: CodedReason | None = None


@dataclass(frozen=True)
class Section:
    """One section of the system prompt."""

    name: str
    text: str
    holds: tuple[InjectionTrace, ...] = ()
    cut: tuple[InjectionTrace, ...] = ()
    failed: bool = False


@dataclass(frozen=True)
class RequestPrefix:
    """The system sections, tool definitions and context window of a request."""

    sections: tuple[Section, ...]
    tools: tuple[ToolSpec, ...]
    window: int

    @property
    def system_prompt(self) -> str:
        return "\n\n".join(section.text for section in self.sections if section.text)


@dataclass(frozen=True)
class Block:
    """Text appended to the input. It is resent only if it differs from the copy that is still in the history."""

    channel: str
    name: str
    title: str
    text: str
    reason: str
    revision: str = ""
    """Lets a hook detect that the source of a block in the history was edited after the block was sent."""
    coded_reason: CodedReason | None = None

    def with_reason(self, reason: Reason) -> Block:
        text, coded_reason = split_reason(reason)
        is_unchanged = (text, coded_reason) == (self.reason, self.coded_reason)
        return self if is_unchanged else replace(self, reason=text, coded_reason=coded_reason)


@dataclass(frozen=True)
class BranchedEvent:
    """Starts a new segment. The event's parent is the event from which the session continues."""

    reason: Literal["open", "regenerate", "edit", "rewind", "fork", "switch"]
    left: int = 0
    """The session's head before this event."""
    kind: Literal["branched"] = "branched"


@dataclass(frozen=True)
class TurnStartedEvent:
    kind: Literal["turn_started"] = "turn_started"


@dataclass(frozen=True)
class AttachedCall:
    """A tool call that a user sent with a message. It runs before the turn's first model request."""

    tool: str
    arguments: dict[str, Any]
    is_immediate: bool = False
    """Whether its message starts a turn without waiting for the rest of a multiplayer round."""


@dataclass(frozen=True)
class MessageEvent:
    """A message that no model request produced: input, a greeting, an imported message or a tool's question."""

    role: Literal["user", "assistant"]
    text: str
    speaker: str = ""
    choices: tuple[str, ...] = ()
    client_id: str = ""
    pictures: tuple[ImageReference, ...] = ()
    pictures_seen: bool = False
    """Whether the model accepted images when this was stored. If not, it receives only their ids and labels."""
    named: bool = False
    """Whether the prompt includes `speaker`. True if there are several speakers."""
    seat: str = ""
    sent_at: float = 0.0
    audience: str = ""
    """The id of the only seat that may read this message, or empty if it is public."""
    call: AttachedCall | None = None
    addressee: str | None = None
    """The id of the only seat that is offered `choices`."""
    is_in_history: bool | None = None
    """False for text that the history already contains, as the part of a response that was shown after its calls."""
    kind: Literal["said"] = "said"


@dataclass(frozen=True)
class StepStartedEvent:
    """The events from the root to this one determine exactly one model request."""

    model: str
    frame: RequestPrefix | None = None
    """None if it equals the prefix of the previous request."""
    blocks: tuple[Block, ...] = ()
    in_view: tuple[InjectionTrace, ...] = ()
    """Blocks that apply and were not resent, because they are still in the history."""
    cut: tuple[InjectionTrace, ...] = ()
    faults: tuple[ErrorInfo, ...] = ()
    kind: Literal["step_started"] = "step_started"


@dataclass(frozen=True)
class ModelResponseEvent:
    message: AssistantMessage
    model: str
    usage: Usage = field(default_factory=Usage)
    truncated: bool = False
    withheld: bool = False
    """True if the text contained a tool call, in which case players do not see it."""
    audience: str = ""
    visible_text: str | None = None
    """The text that users read, if a `ResponseHook` did not release all of `message`."""
    kind: Literal["replied"] = "replied"


@dataclass(frozen=True)
class Catch:
    """A sentence or a tool call that a check rejected."""

    category: str
    text: str
    explanation: str
    """Tells the model what is wrong. It may contain secrets."""
    fallback_text: str = ""
    """The message that users read if the turn stops at this catch."""


@dataclass(frozen=True)
class CatchEvent:
    hook: str
    catch: Catch
    action: Literal["reported", "retried", "refused", "stopped"]
    """`reported` had no effect, `refused` denied a call, and `stopped` ended the turn."""
    audience: str = ""
    kind: Literal["caught"] = "caught"


@dataclass(frozen=True)
class ToolAnswered:
    call_id: str
    tool: str
    text: str
    value: dict[str, Any] | None = None
    changes: tuple[Change, ...] = ()
    fault: ErrorInfo | None = None
    faults: tuple[ErrorInfo, ...] = ()
    """The errors that guards and result hooks raised for this call."""
    pictures: tuple[ImageReference, ...] = ()
    """The images that are sent to the model with `text`."""
    audience: str = ""
    sender: str | None = None
    """For an `AttachedCall`, the `seat` of its message. None for a call by the model."""
    kind: Literal["tool_answered"] = "tool_answered"


@dataclass(frozen=True)
class InputRequestedEvent:
    """The turn is suspended until a user provides input for the call `call_id`."""

    call_id: str
    topic: str
    details: dict[str, Any]
    kind: Literal["asked"] = "asked"

    @property
    def key(self) -> str:
        return f"{self.topic}:{self.call_id}"


@dataclass(frozen=True)
class InputProvidedEvent:
    key: str
    answer: dict[str, Any] | None = None
    """None if the request timed out."""
    kind: Literal["answered"] = "answered"


@dataclass(frozen=True)
class TurnEndedEvent:
    status: TurnStatus
    fault: ErrorInfo | None = None
    kind: Literal["turn_ended"] = "turn_ended"


@dataclass(frozen=True)
class UserOperationEvent:
    """A user called a tool, saved a file or imported a file."""

    tool: str
    value: dict[str, Any]
    changes: tuple[Change, ...] = ()
    notice: str = ""
    origin: int = 0
    """The seq of the original event, if this is a copy from another branch."""
    patches: tuple[Patch, ...] | None = None
    """The original patches. Set on a copy whose `changes` have a different effect."""
    undoes: int = 0
    """The origin of the event that this one reverts."""
    restored_versions: tuple[PrivateRecord, ...] | None = None
    """The records in `changes` that were private before the reverted event, with their versions at that time."""
    is_by_model: bool | None = None
    """True if a side request made the changes. They then stay on their branch, as a turn's changes do."""
    kind: Literal["acted"] = "acted"


@dataclass(frozen=True)
class CorrectionEvent:
    """A user replaced the text of the message or summary whose seq is `target`."""

    target: int
    text: str
    origin: int = 0
    kind: Literal["corrected"] = "corrected"


@dataclass(frozen=True)
class CompactionEvent:
    """Removes from the history the turns before `from_turn`, and that turn's steps before `from_seq`."""

    from_turn: int
    from_seq: int = 0
    summary: str | None = None
    """None if the messages were removed without a summary."""
    kind: Literal["compacted"] = "compacted"

    def is_within_turn(self, turn: int) -> bool:
        return self.from_turn == turn and self.from_seq > 0


@dataclass(frozen=True)
class WarningEvent:
    """A non-fatal error outside a step."""

    fault: ErrorInfo
    kind: Literal["warned"] = "warned"


EventPayload = (
    BranchedEvent
    | TurnStartedEvent
    | MessageEvent
    | StepStartedEvent
    | ModelResponseEvent
    | CatchEvent
    | InputRequestedEvent
    | InputProvidedEvent
    | ToolAnswered
    | TurnEndedEvent
    | UserOperationEvent
    | CorrectionEvent
    | CompactionEvent
    | WarningEvent
)


@dataclass(frozen=True)
class Event:
    seq: int
    parent: int
    line: int
    session: str
    turn: int
    at: float
    body: EventPayload

    def to_row(self) -> EventRow:
        data = serialize_payload(self.body)
        return EventRow(self.seq, self.parent, self.line, self.session, self.turn, self.body.kind, self.at, data)

    @classmethod
    def from_row(cls, row: EventRow) -> Event:
        try:
            payload = parse_payload(row.data)
        except ValidationError as error:
            message = f"Event {row.seq} of this session cannot be read: its payload is invalid. Restore a backup."
            raise RpdError("damaged_log", message) from error
        return cls(row.seq, row.parent, row.line, row.session, row.turn, row.at, payload)


def get_message_text(payload: EventPayload) -> str:
    """Return the text that `payload` adds to the visible transcript, or an empty string."""
    if isinstance(payload, MessageEvent):
        return payload.text
    if isinstance(payload, ModelResponseEvent) and not payload.withheld:
        return (payload.message.text if payload.visible_text is None else payload.visible_text).strip()
    return ""


def serialize_payload(payload: EventPayload) -> bytes:
    return _get_payload_adapter().dump_json(payload, exclude_none=True)


def parse_payload(data: bytes | str) -> EventPayload:
    return _get_payload_adapter().validate_json(data)


@cache
def _get_payload_adapter() -> TypeAdapter[EventPayload]:
    return TypeAdapter(Annotated[EventPayload, Field(discriminator="kind")])
