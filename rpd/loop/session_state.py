"""The immutable session state that results from replaying the log up to one event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from pydantic_core import from_json

from rpd.loop.events import (
    CompactionEvent,
    CorrectionEvent,
    Event,
    InputProvidedEvent,
    InputRequestedEvent,
    MessageEvent,
    ModelResponseEvent,
    RequestPrefix,
    StepStartedEvent,
    ToolAnswered,
    TurnEndedEvent,
    TurnStartedEvent,
    UserOperationEvent,
    get_message_text,
)
from rpd.loop.history import (
    History,
    HistoryEntry,
    build_attached_result_message,
    build_blocks_message,
    build_input_message,
    escape_context_tags,
    format_speaker_prefix,
)
from rpd.loop.model import AssistantMessage, AssistantText, LlmMessage, LlmRequest, ToolCall, ToolMessage
from rpd.loop.private_records import PUBLIC, PrivateRecord, PrivateRecords
from rpd.loop.records import Change, Records
from rpd.loop.token_budget import compute_token_scale, estimate_prefix_tokens

MAX_NOTICES = 20


@dataclass(frozen=True)
class SessionState:
    head: int = 0
    line: int = 0
    turn: int = 0
    turn_start: int = 0
    playing: bool = False
    audience: str = ""
    """The id of the only seat that may read the open turn, or empty if it is public."""
    since_checkpoint: int = 0
    records: Records = field(default_factory=Records)
    private: PrivateRecords = field(default_factory=PrivateRecords)
    """The records that some audience sees differently, because a private turn changed them."""
    history: History = field(default_factory=History)
    frame: RequestPrefix | None = None
    corrections: Mapping[int, str] = field(default_factory=dict)
    """The current text of every message that a user has corrected, by event seq."""
    changed_in_turn: Mapping[str, int] = field(default_factory=dict)
    """The turn in which each collection last changed."""

    messages_with_calls: tuple[MessageEvent, ...] = ()
    """The open turn's messages whose attached call has no result yet."""
    asked: InputRequestedEvent | None = None
    """The input request for which the open turn is waiting."""
    asked_at: int = 0
    answers: Mapping[str, dict[str, Any] | None] = field(default_factory=dict)

    # Changes since the last request, which the next request must reflect.
    edited: frozenset[str] = frozenset()
    notices: tuple[str, ...] = ()
    compacted: bool = False

    model: str = ""
    last_estimate: int = 0
    token_scale: float = 1.0
    """The provider's token count for the last request, divided by `last_estimate`."""

    @property
    def input(self) -> str:
        """The concatenated user messages that started the latest turn."""
        turn_entries = takewhile(lambda entry: entry.turn == self.turn, reversed(self.history.entries))
        return "\n".join(reversed([entry.spoken for entry in turn_entries if entry.is_input]))

    def get_token_scale(self, model: str) -> float:
        return self.token_scale if model == self.model else 1.0

    def build_request(self) -> LlmRequest:
        prefix = self.frame or RequestPrefix((), (), 0)
        return LlmRequest(prefix.system_prompt, prefix.tools, self.history.messages)

    def project_records(self, audience: str) -> Records:
        """Returns the records without the unrevealed changes of other audiences' private turns."""
        return self.private.project_records(self.records, audience)

    def apply_event(self, event: Event) -> SessionState:
        state, event_count = self._apply_payload(event), self.since_checkpoint + 1
        return replace(state, head=event.seq, line=event.line, turn=event.turn, since_checkpoint=event_count)

    def _apply_payload(self, event: Event) -> SessionState:
        match payload := event.body:
            case TurnStartedEvent():
                return replace(self, playing=True, turn_start=event.seq)
            case MessageEvent(role="user"):
                state = self._append_message(event, build_input_message(payload), format_speaker_prefix(payload))
                pending = (*self.messages_with_calls, payload) if payload.call else self.messages_with_calls
                return replace(state, audience=payload.audience, messages_with_calls=pending)
            case MessageEvent(is_in_history=False):
                return self
            case MessageEvent():
                return self._append_message(
                    event,
                    AssistantMessage((AssistantText(format_speaker_prefix(payload) + payload.text),)),
                    format_speaker_prefix(payload),
                )
            case StepStartedEvent():
                return self._start_step(event, payload)
            case ModelResponseEvent():
                scale = compute_token_scale(payload.usage.input_tokens, self.last_estimate) or self.token_scale
                return replace(self._append_message(event, sanitize_tool_calls(payload.message)), token_scale=scale)
            case ToolAnswered(sender=str()):
                state = self._append_message(event, build_attached_result_message(payload, self.notices))
                state = replace(state, messages_with_calls=self.messages_with_calls[1:], notices=())
                return state.apply_changes(payload.changes, payload.audience)
            case ToolAnswered():
                tool_message = ToolMessage(
                    payload.call_id, payload.tool, escape_context_tags(payload.text), payload.pictures
                )
                return self._append_message(event, tool_message).apply_changes(payload.changes, payload.audience)
            case TurnEndedEvent():
                history = self.history.close_exchange(event.seq, event.turn)
                return replace(self, playing=False, history=history, asked=None, audience="", messages_with_calls=())
            case InputRequestedEvent():
                return replace(self, asked=payload, asked_at=event.seq)
            case InputProvidedEvent():
                return replace(self, asked=None, answers={**self.answers, payload.key: payload.answer})
            case UserOperationEvent():
                notices = (*self.notices, payload.notice)[-MAX_NOTICES:] if payload.notice else self.notices
                edited = self.edited | {change.collection for change in payload.changes if not payload.is_by_model}
                state = self.apply_changes(payload.changes, PUBLIC, payload.restored_versions or ())
                return replace(state, edited=edited, notices=notices)
            case CorrectionEvent():
                history = self.history.apply_correction(payload.target, payload.text)
                return replace(self, history=history, corrections={**self.corrections, payload.target: payload.text})
            case CompactionEvent():
                return replace(self, history=self.history.apply_compaction(event.seq, payload), compacted=True)
            case _:
                return self

    def _append_message(self, event: Event, message: LlmMessage, speaker_prefix: str = "") -> SessionState:
        entry = HistoryEntry(event.seq, event.turn, message, get_message_text(event.body), voice=speaker_prefix)
        return replace(self, history=self.history.add_entry(entry))

    def apply_changes(
        self, changes: Sequence[Change], audience: str, restored: Sequence[PrivateRecord] = ()
    ) -> SessionState:
        turns = {**self.changed_in_turn, **{change.collection: self.turn for change in changes}}
        records = self.records.apply_changes(changes)
        private = self.private.track_changes(changes, audience, self.records, records, restored)
        return replace(self, records=records, private=private, changed_in_turn=turns)

    def _start_step(self, event: Event, step: StepStartedEvent) -> SessionState:
        prefix, history = step.frame or self.frame, self.history
        if step.blocks:
            history = history.add_entry(
                HistoryEntry(event.seq, event.turn, build_blocks_message(step.blocks), blocks=step.blocks)
            )
        estimate, scale = estimate_prefix_tokens(prefix) + history.tokens, self.get_token_scale(step.model)
        state = replace(self, edited=frozenset(), notices=(), compacted=False, answers={})
        return replace(
            state,
            frame=prefix,
            history=history,
            model=step.model,
            last_estimate=estimate,
            token_scale=scale,
        )


def parse_call_arguments(call: ToolCall) -> dict[str, object] | None:
    """Return None if `call.arguments` is not a JSON object."""
    try:
        arguments = from_json(call.arguments.strip() or "{}", allow_inf_nan=False)
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def sanitize_tool_calls(message: AssistantMessage) -> AssistantMessage:
    """Replace invalid call arguments with `{}`. Providers reject every request whose history contains them."""
    return AssistantMessage(
        tuple(
            replace(part, arguments="{}") if isinstance(part, ToolCall) and not parse_call_arguments(part) else part
            for part in message.parts
        )
    )
