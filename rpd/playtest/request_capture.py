"""Requests as text, for checks, reports and snapshots."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from rpd.loop.disclosure import list_callable_names
from rpd.loop.history import estimate_message_tokens
from rpd.loop.model import AssistantMessage, LlmMessage, LlmRequest, ToolMessage
from rpd.loop.token_budget import estimate_tool_tokens
from rpd.text import estimate_tokens


@dataclass(frozen=True)
class CapturedRequest:
    system: str
    tools: str
    tool_names: tuple[str, ...]
    messages: tuple[str, ...]
    kept: int
    """The number of leading messages shared with the previous request."""
    tokens: int
    reused: float
    """The fraction of the tokens that a prompt cache would reuse from the previous request."""

    @property
    def parts(self) -> tuple[str, ...]:
        return (self.system, self.tools, *self.messages)


class RequestCapturer:
    """Converts requests to text incrementally, so that the cost of a turn does not grow with the history."""

    def __init__(self) -> None:
        self._previous_request = LlmRequest("", (), ())
        self._tools, self._tool_tokens = "", 0
        self._messages: list[str] = []
        self._message_tokens: list[int] = []

    def capture_request(self, request: LlmRequest) -> CapturedRequest:
        previous, self._previous_request = self._previous_request, request
        if request.tools != previous.tools:
            self._tools = "\n".join(json.dumps(asdict(tool), ensure_ascii=False) for tool in request.tools)
            self._tool_tokens = estimate_tool_tokens(request.tools)
        shared_count = _get_common_prefix_length(previous.messages, request.messages)
        self._messages[shared_count:] = map(_format_message, request.messages[shared_count:])
        self._message_tokens[shared_count:] = map(estimate_message_tokens, request.messages[shared_count:])
        prefix_tokens = self._tool_tokens + estimate_tokens(request.system)
        if request.tools != previous.tools:
            cached_tokens = 0
        elif request.system != previous.system:
            shared_prefix = request.system[: _get_common_prefix_length(previous.system, request.system)]
            cached_tokens = self._tool_tokens + estimate_tokens(shared_prefix)
        else:
            cached_tokens = prefix_tokens + sum(self._message_tokens[:shared_count])
        tokens, names = prefix_tokens + sum(self._message_tokens), tuple(list_callable_names(request.tools))
        return CapturedRequest(
            request.system, self._tools, names, tuple(self._messages), shared_count, tokens, cached_tokens / tokens
        )


def _get_common_prefix_length(before: Sequence[object], after: Sequence[object]) -> int:
    if after[: len(before)] == before:
        return len(before)
    return next((index for index, (old, new) in enumerate(zip(before, after, strict=False)) if old != new), len(after))


def _format_message(message: LlmMessage) -> str:
    if isinstance(message, ToolMessage):
        return f"[result of {message.tool}]\n{message.text}"
    lines = [f"[{message.role}]", message.text]
    if isinstance(message, AssistantMessage):
        lines.insert(1, message.reasoning and f"(reasoning) {message.reasoning}")
        lines += [f"(call {call.id}) {call.name} {call.arguments}" for call in message.calls]
    return "\n".join(filter(None, lines))
