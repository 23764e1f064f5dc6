"""A model whose replies come from a function, for the demo and for tests of a game."""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rpd.loop.history import estimate_message_tokens
from rpd.loop.model import (
    AssistantMessage,
    AssistantPart,
    AssistantReasoning,
    AssistantText,
    Delta,
    LlmRequest,
    LlmResponse,
    ModelError,
    OnDelta,
    ToolCall,
    ToolMessage,
    Usage,
)
from rpd.loop.token_budget import estimate_tool_tokens
from rpd.text import estimate_tokens

CHUNK_CHARS = 12


@dataclass(frozen=True)
class ScriptedCall:
    tool: str
    arguments: Mapping[str, Any] | str = field(default_factory=dict)
    """A string is sent verbatim, so it may be invalid JSON."""
    label: str = "call"
    """The prefix of the call's id, by which a script identifies its own calls in a later request."""
    id: str | None = None
    """An explicit id, which overrides the one derived from `label`."""

    @property
    def arguments_json(self) -> str:
        arguments = self.arguments
        return arguments if isinstance(arguments, str) else json.dumps(dict(arguments), ensure_ascii=False)


@dataclass(frozen=True)
class ScriptedReply:
    text: str = ""
    calls: Sequence[ScriptedCall] = ()
    reasoning: str = ""
    truncated: bool = False
    """Stops as if at the output limit."""
    error: ModelError | None = None
    """Raised after the reasoning and text have streamed. After text, it simulates an interrupted stream."""


type ReplyFunction = Callable[[LlmRequest], ScriptedReply]


@dataclass(frozen=True)
class ScriptedModel:
    script: ReplyFunction
    name: str = "scripted"
    window: int = 128_000
    chunk_delay_seconds: float = 0.0

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        reply = self.script(request)
        message = await stream_reply(reply, request, on_delta, self.chunk_delay_seconds)
        prompt_tokens = estimate_tokens(request.system) + estimate_tool_tokens(request.tools)
        prompt_tokens += sum(map(estimate_message_tokens, request.messages))
        usage = Usage(input_tokens=prompt_tokens, output_tokens=estimate_message_tokens(message), cost=0.0)
        return LlmResponse(message, self.name, usage, reply.truncated)


async def stream_reply(
    reply: ScriptedReply, request: LlmRequest, on_delta: OnDelta, chunk_delay_seconds: float = 0.0
) -> AssistantMessage:
    """Stream `reply` to `on_delta`, and return its message or raise `reply.error`."""
    for delta in _iter_deltas(reply):
        on_delta(delta)
        await asyncio.sleep(chunk_delay_seconds)
    if reply.error:
        raise reply.error
    if not (reply.text or reply.calls):
        raise ModelError("empty_reply", "The script gave a reply with no text and no call.")
    return AssistantMessage(tuple(_iter_parts(reply, request)))


def parse_call_label(call_id: str) -> str:
    return call_id.rpartition("_")[0]


def _iter_deltas(reply: ScriptedReply) -> Iterator[Delta]:
    for delta in (Delta("reasoning", reply.reasoning), Delta("text", reply.text)):
        for start in range(0, len(delta.text), CHUNK_CHARS):
            yield Delta(delta.kind, delta.text[start : start + CHUNK_CHARS])


def _iter_parts(reply: ScriptedReply, request: LlmRequest) -> Iterator[AssistantPart]:
    if reply.reasoning:
        yield AssistantReasoning(reply.reasoning)
    if reply.text:
        yield AssistantText(reply.text)
    for number, call in enumerate(reply.calls, _get_max_call_number(request) + 1 if reply.calls else 0):
        yield ToolCall(call.id or f"{call.label}_{number}", call.tool, call.arguments_json)


def _get_max_call_number(request: LlmRequest) -> int:
    """Return the highest call number. A count would repeat ids, because compaction removes the earliest calls."""
    suffixes = (message.call_id.rpartition("_")[2] for message in request.messages if isinstance(message, ToolMessage))
    return max((int(suffix) for suffix in suffixes if suffix.isdecimal()), default=0)
