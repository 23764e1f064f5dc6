"""Emulates tool calls for a model or server that has none: a decision as JSON, then narration of the results."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from itertools import filterfalse, takewhile

import structlog

from rpd.loop.disclosure import USE_TOOL_NAME
from rpd.loop.history import append_message
from rpd.loop.model import (
    AssistantMessage,
    LlmMessage,
    LlmRequest,
    LlmResponse,
    OnDelta,
    ToolCall,
    Usage,
    UserMessage,
)
from rpd.loop.token_budget import get_prompt_limit
from rpd.providers.decisions import build_decision_request, build_narration_request, parse_decision
from rpd.providers.endpoint import ToolMode
from rpd.providers.errors import ProviderError
from rpd.providers.retry import ConnectedModel

# The second decision records the consequences of the first, or corrects it. Requesting definitions is not counted.
MAX_ACTING_DECISIONS = 2
MAX_DECISIONS = 4
MAX_DECISION_TOKENS = 4096
PROSE_PROMPT = "Answer now, in plain prose."

logger = structlog.get_logger()


class TwoPhaseModel:
    """Passes requests through while the mode is not `two_phase`. An unset mode switches when tools are rejected."""

    def __init__(self, model: ConnectedModel, tool_mode: ToolMode | None) -> None:
        self.inner_model = model
        self.tool_mode = tool_mode
        self._accepts_schema = True

    @property
    def name(self) -> str:
        return self.inner_model.name

    @property
    def window(self) -> int:
        return self.inner_model.window

    @property
    def supports_images(self) -> bool:
        return self.inner_model.supports_images

    async def aclose(self) -> None:
        await self.inner_model.aclose()

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        if self.tool_mode != "two_phase":
            try:
                return await self.inner_model.complete(request, on_delta)
            except ProviderError as error:
                if error.code != "no_tool_calls" or self.tool_mode == "native":
                    raise
            logger.info("two_phase_mode_selected", model=self.name)
            self.tool_mode = "two_phase"
        if not request.tools or request.is_text_only or _is_decision_limit_reached(request.messages):
            return await self._request_narration(request, on_delta)
        decision = await self.request_decision(request)
        if decision.message.calls or request.is_calls_only:
            return decision
        narration = await self._request_narration(request, on_delta)
        return replace(narration, usage=_merge_usage(decision.usage, narration.usage))

    async def request_decision(self, request: LlmRequest, min_call_count: int = 0) -> LlmResponse:
        """Return a response with only the decided calls, without those that this turn has already made."""
        max_tokens = min(self.window - get_prompt_limit(self.window), MAX_DECISION_TOKENS)
        response = await self._complete_with_schema_fallback(
            build_decision_request(request, min_call_count, max_tokens)
        )
        calls = parse_decision(response.message.text)
        if calls is None:
            raise ProviderError("bad_decision", self.name)
        decided_calls = (ToolCall(f"call_{secrets.token_hex(4)}", *call) for call in calls)
        parts = filterfalse(request.is_repeated_call, decided_calls) if request.is_repeated_call else decided_calls
        return replace(response, message=AssistantMessage(tuple(parts)), truncated=False)

    async def _request_narration(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        """A small model may only echo a context block, which leaves an empty reply. It then gets an explicit prompt."""
        narration_request = build_narration_request(request)
        try:
            return await self.inner_model.complete(narration_request, on_delta)
        except ProviderError as error:
            if error.code != "empty_reply":
                raise
        messages = list(narration_request.messages)
        append_message(messages, UserMessage(PROSE_PROMPT))
        return await self.inner_model.complete(replace(narration_request, messages=tuple(messages)), on_delta)

    async def _complete_with_schema_fallback(self, request: LlmRequest) -> LlmResponse:
        if self._accepts_schema:
            try:
                return await self.inner_model.complete(request, lambda _delta: None)
            except ProviderError as error:
                if error.code != "request_rejected":
                    raise
        response = await self.inner_model.complete(replace(request, response_schema=None), lambda _delta: None)
        self._accepts_schema = False
        return response


def _list_decisions(messages: Sequence[LlmMessage]) -> list[AssistantMessage]:
    """Return the messages with calls since the last user message."""
    exchange = takewhile(lambda message: message.role != "user", reversed(messages))
    return [message for message in exchange if isinstance(message, AssistantMessage)]


def _is_decision_limit_reached(messages: Sequence[LlmMessage]) -> bool:
    decisions = _list_decisions(messages)
    acting_count = sum(any(call.name != USE_TOOL_NAME for call in message.calls) for message in decisions)
    return acting_count >= MAX_ACTING_DECISIONS or len(decisions) >= MAX_DECISIONS


def _merge_usage(decision: Usage, narration: Usage) -> Usage:
    """Count the shared prompt once, because the loop calibrates its token estimates with `input_tokens`."""
    uncached_tokens = sum(usage.input_tokens - usage.cached_tokens for usage in (decision, narration))
    return Usage(
        narration.input_tokens,
        max(narration.input_tokens - uncached_tokens, 0),
        decision.output_tokens + narration.output_tokens,
        None if narration.cost is None else narration.cost + (decision.cost or 0),
    )
