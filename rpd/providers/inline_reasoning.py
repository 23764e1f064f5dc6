"""Detects how a model delimits inline reasoning, and filters its replies accordingly."""

from dataclasses import dataclass, replace

from rpd.loop.model import (
    AssistantMessage,
    AssistantPart,
    AssistantReasoning,
    AssistantText,
    Delta,
    LlmRequest,
    OnDelta,
    ProviderMetadata,
)
from rpd.loop.reasoning import ReasoningParser


@dataclass
class ReasoningFormat:
    """What the replies of the model `model_name` have shown so far."""

    model_name: str
    needs_buffering: bool | None = None
    """None until a reply is conclusive. True is permanent."""
    expected_end: str | None = None
    """The end marker of the reasoning block that the chat template opens."""

    def restore_from_history(self, request: LlmRequest) -> None:
        """Recovers `expected_end` after a restart, from the latest reply in `request`."""
        if self.needs_buffering is not None:
            return
        replies = (message for message in reversed(request.messages) if isinstance(message, AssistantMessage))
        for part in next(replies, AssistantMessage(())).parts:
            details = (part.origin and part.origin.details) or {}
            if details.get("model_name") == self.model_name and details.get("implicit_end"):
                self.needs_buffering, self.expected_end = True, str(details["implicit_end"])


class ReplyFilter:
    """Filters one attempt at a reply. `may_open_block` is whether the chat template could open a block."""

    def __init__(self, reasoning_format: ReasoningFormat, on_delta: OnDelta, *, may_open_block: bool) -> None:
        self._format = reasoning_format
        self._on_delta = on_delta
        self._expected_end = reasoning_format.expected_end
        needs_buffering = reasoning_format.needs_buffering
        self._stream_parser = ReasoningParser(
            on_delta,
            is_buffering=may_open_block if needs_buffering is None else needs_buffering,
            expected_end=self._expected_end,
        )

    def add_delta(self, delta: Delta) -> None:
        if delta.kind == "text":
            self._stream_parser.feed_chunk(delta.text)
            # Recorded immediately, because the reply may be cancelled or fail before it is complete.
            if end_marker := self._stream_parser.implicit_end:
                self._format.needs_buffering, self._format.expected_end = True, end_marker
            return
        self._on_delta(delta)
        if delta.text.strip():  # The server separates reasoning itself.
            self._expected_end = None
            self._stream_parser.stop_buffering()

    def finish_message(self, message: AssistantMessage, *, is_truncated: bool) -> AssistantMessage:
        """Flushes the stream, and returns `message` with its inline reasoning in a `Reasoning` part."""
        # Some models start a tool call without closing their reasoning block.
        is_interrupted = is_truncated or bool(message.calls)
        self._stream_parser.finish_reply(is_interrupted=is_interrupted)
        # Parsed again, because only the complete text has the surrogate pairs that chunks may split.
        parser = ReasoningParser(expected_end=self._expected_end)
        parser.finish_reply(message.text, is_interrupted=is_interrupted)
        if parser.implicit_end:
            self._format.needs_buffering, self._format.expected_end = True, parser.implicit_end
        elif parser.text.strip() and not (parser.has_reasoning_marker or is_truncated):
            self._format.needs_buffering, self._format.expected_end = bool(self._format.needs_buffering), None
        return message if parser.text == message.text else self._replace_text(message, parser)

    def _replace_text(self, message: AssistantMessage, parser: ReasoningParser) -> AssistantMessage:
        # An origin without a provider keeps the part out of later requests.
        details = {"model_name": self._format.model_name, "implicit_end": self._format.expected_end}
        reasoning = AssistantReasoning(parser.reasoning.strip(), ProviderMetadata(details=details))
        first_text = next(part for part in message.parts if isinstance(part, AssistantText))
        parts: list[AssistantPart] = []
        for part in message.parts:
            if part is first_text:
                parts += [reasoning, replace(first_text, text=parser.text)] if parser.text else [reasoning]
            elif not isinstance(part, AssistantText):
                parts.append(part)
        return AssistantMessage(tuple(parts))
