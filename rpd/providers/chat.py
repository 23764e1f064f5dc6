"""Streams a request to one model through pydantic-ai's model layer."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.messages import ModelResponse

from rpd.loop.model import AssistantMessage, ContextTooLong, LlmRequest, LlmResponse, OnDelta, Usage
from rpd.providers import history, parts, vision
from rpd.providers.builders import LITELLM_CACHING, build_backend
from rpd.providers.capabilities import ModelCapabilities, discover_capabilities
from rpd.providers.endpoint import ModelEndpoint
from rpd.providers.error_translation import translate_provider_error
from rpd.providers.errors import ProviderError
from rpd.providers.inline_reasoning import ReasoningFormat, ReplyFilter
from rpd.providers.prices import calculate_cost
from rpd.providers.target import COMPATIBLE, resolve_endpoint
from rpd.providers.time_slicing import TimeSlicer

# Local servers may truncate a long prompt silently, while hosted ones reject it and the loop compacts.
DEFAULT_LOCAL_CONTEXT_WINDOW = 8192
DEFAULT_HOSTED_CONTEXT_WINDOW = 128_000
# Prompt processing on a CPU can take minutes, and some servers buffer a tool call until it is complete.
FIRST_CHUNK_TIMEOUT_SECONDS = 600.0
NEXT_CHUNK_TIMEOUT_SECONDS = 180.0
ERROR_CODES_BY_FINISH_REASON = {
    None: "reply_cut",
    "content_filter": "refused",
    "error": "provider_error",
    "insufficient_system_resource": "provider_error",
}
# pydantic-ai assumes that unknown models accept images, so its profile is trusted only for these families.
VISION_MODEL_PATTERN = re.compile(r"claude-|gemini-|gpt-(4o|4\.1|[5-9])")
IMAGE_ERROR_PATTERN = re.compile(r"image|vision|multimodal", re.IGNORECASE)


class ChatModel:
    def __init__(self, endpoint: ModelEndpoint) -> None:
        """Import the provider's SDK. This blocks, so call it in a thread."""
        self.name = endpoint.model.strip()
        self.on_request: Callable[[], None] = lambda: None
        """Called before each request to the server, including a retry."""
        self._context_tokens = endpoint.context_tokens
        self._target = resolve_endpoint(endpoint)
        self._backend = build_backend(self._target)
        self._capabilities = ModelCapabilities()
        self._time_slicer = TimeSlicer()
        self._has_replied = False
        self._reasoning_format = ReasoningFormat(self.name)
        self._image_attacher = vision.ImageAttacher()
        self._rejects_images = not self._backend.model.profile.get("supports_image_input", True)

    @property
    def window(self) -> int:
        default = DEFAULT_LOCAL_CONTEXT_WINDOW if self._target.provider == COMPATIBLE else DEFAULT_HOSTED_CONTEXT_WINDOW
        return (
            self._context_tokens or self._capabilities.context_window or self._backend.model.context_window or default
        )

    @property
    def supports_images(self) -> bool:
        is_hosted_vision_model = self._target.provider != COMPATIBLE and VISION_MODEL_PATTERN.search(self._target.model)
        return not self._rejects_images and bool(is_hosted_vision_model or self._capabilities.supports_images)

    async def refresh_capabilities(self) -> None:
        model, provider = self._backend.model, self._target.provider
        if provider == COMPATIBLE or (provider == "openrouter" and not model.context_window):
            self._capabilities = await discover_capabilities(self._backend.http, model.base_url or "", model.model_name)

    async def complete(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        # The server may have been started since the last discovery, or restarted with another model.
        lacks_tools = request.tools and self._capabilities.ignores_tools
        if lacks_tools or not (self._capabilities.is_reachable or self._has_replied):
            await self.refresh_capabilities()
        if request.tools and self._capabilities.ignores_tools:
            raise ProviderError("no_tool_calls", self.name)
        self._reasoning_format.restore_from_history(request)
        try:
            reply = await self._request_with_image_fallback(request, on_delta)
        except ContextTooLong:
            await self.refresh_capabilities()
            raise
        # Ollama and LM Studio load a model on its first request, and only then report its context window.
        if not (self._has_replied or self._context_tokens or self._capabilities.context_window):
            await self.refresh_capabilities()
        self._has_replied = True
        return reply

    async def aclose(self) -> None:
        await self._backend.http.aclose()

    async def _request_with_image_fallback(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        """Retry without images if they are rejected: the history may hold images added under another model."""
        if not vision.has_images(request):
            return await self._stream_response(request, on_delta)
        if not self._rejects_images:
            try:
                return await self._stream_response(await self._image_attacher.attach_images(request), on_delta)
            except ProviderError as error:
                if not IMAGE_ERROR_PATTERN.search(error.message.replace(self.name, "")):
                    raise
        reply = await self._stream_response(vision.strip_images(request), on_delta)
        self._rejects_images = True
        return reply

    async def _stream_response(self, request: LlmRequest, on_delta: OnDelta) -> LlmResponse:
        adapted_request = replace(request, messages=tuple(history.adapt_history(request.messages, self.name)))
        messages, settings, parameters = self._backend.prepare_request(adapted_request)
        if request.max_output_tokens:
            settings["max_tokens"] = request.max_output_tokens
        if self._capabilities.is_llama_cpp:
            # llama-server announces keep-alive but closes after a stream, which fails an immediate second request.
            settings["extra_headers"] = {"Connection": "close"}
        if self._capabilities.claude_behind_litellm:
            cast(dict[str, Any], settings.setdefault("extra_body", {})).update(LITELLM_CACHING)
        stream_context = model_request_stream(
            self._backend.model, messages, model_settings=settings, model_request_parameters=parameters
        )
        may_open_block = self._target.provider == COMPATIBLE and self._capabilities.may_open_reasoning_block
        reply_filter = ReplyFilter(self._reasoning_format, on_delta, may_open_block=may_open_block)
        self.on_request()
        clock = asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(FIRST_CHUNK_TIMEOUT_SECONDS) as stall_timeout, stream_context as stream:
                async for event in stream:
                    stall_timeout.reschedule(clock() + NEXT_CHUNK_TIMEOUT_SECONDS)
                    if delta := parts.extract_delta(event):
                        reply_filter.add_delta(delta)
                    await self._time_slicer.yield_if_time_slice_expired()
        except TimeoutError:
            raise ProviderError("stalled", self.name) from None
        except AgentRunError as error:
            # Not chained, because the traceback would include the server's message, which may contain the API key.
            raise translate_provider_error(error, self.name, self._target.key) from None
        return self._build_reply(stream.get(), reply_filter)

    def _build_reply(self, response: ModelResponse, reply_filter: ReplyFilter) -> LlmResponse:
        message = AssistantMessage(tuple(parts.from_pydantic_ai_response(response, self.name)))
        # pydantic-ai omits an unknown finish reason, such as a local server's "eos".
        reason = response.finish_reason or (response.provider_details or {}).get("finish_reason")
        if reason in ERROR_CODES_BY_FINISH_REASON:
            raise ProviderError(ERROR_CODES_BY_FINISH_REASON[reason], self.name)
        message = reply_filter.finish_message(message, is_truncated=reason == "length")
        if not message.calls and not message.text.strip():
            raise ProviderError("output_limit" if reason == "length" else "empty_reply", self.name)
        reported_usage = response.usage
        usage = Usage(
            reported_usage.input_tokens,
            reported_usage.cache_read_tokens,
            reported_usage.output_tokens,
            calculate_cost(response),
        )
        return LlmResponse(message, self.name, usage, truncated=reason == "length")
