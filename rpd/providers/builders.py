"""Backend builders, one for each provider. SDK imports are lazy, so that only the SDK in use is loaded."""

import re
from collections.abc import Callable
from typing import Final

import httpx2
from pydantic_ai.exceptions import UserError
from pydantic_ai.profiles.openai import OpenAIModelProfile
lazy from anthropic import AsyncAnthropic
lazy from google.genai.types import HttpRetryOptions
lazy from openai import AsyncOpenAI
lazy from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
lazy from pydantic_ai.models.google import GoogleModel
lazy from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
lazy from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
lazy from pydantic_ai.providers.anthropic import AnthropicProvider
lazy from pydantic_ai.providers.deepseek import DeepSeekProvider
lazy from pydantic_ai.providers.google import GoogleProvider
lazy from pydantic_ai.providers.openai import OpenAIProvider
lazy from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
lazy from pydantic_ai.providers.openrouter import OpenRouterModelProfile, OpenRouterProvider

from rpd.errors import Invalid
from rpd.providers.backend import ChatCompletionsBackend, ProviderBackend
from rpd.providers.http import open_client
from rpd.providers.target import COMPATIBLE, ResolvedEndpoint

DEEPSEEK_URL = "https://api.deepseek.com"
OPENROUTER_URL = "https://openrouter.ai/api/v1"
# Players often idle past the default TTL of five minutes, and a cache miss bills the whole history again.
CACHE_TTL: Final = "1h"
CACHE_CONTROL = {"type": "ephemeral", "ttl": CACHE_TTL}
# On OpenRouter, a preset or an `openrouter/` router may resolve to Claude.
POSSIBLE_CLAUDE_PATTERN = re.compile(r"claude|@preset/|^openrouter/", re.IGNORECASE)
# The Qwen models that only Alibaba serves, excluding dated snapshots, which accept no cache marker.
BLOCK_CACHING_MODEL_PATTERN = re.compile(r"qwen/[\w.-]+-(max|plus|flash)(:|$)", re.IGNORECASE)
# LiteLLM inserts the markers where Anthropic, Bedrock or Vertex expects them, so the messages stay unchanged.
LITELLM_CACHING = {
    "cache_control_injection_points": [
        {"location": "message", "role": "system", "control": CACHE_CONTROL},
        {"location": "message", "index": -1, "control": CACHE_CONTROL},
    ]
}
ALLOWED_HEADERS = {
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}
REQUIRE_FINISH_REASON_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def build_backend(target: ResolvedEndpoint) -> ProviderBackend:
    # No read timeout: keep-alive bytes would reset it, so stalls are detected between response chunks.
    http = open_client(target.base_url)
    try:
        backend = BUILDERS[target.provider](target, http)
        _ = backend.model.profile  # Loads the price table here, off the event loop.
    except UserError as error:
        raise Invalid("invalid_model", error.message) from None
    return backend


def _build_compatible_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    provider = OpenAICompatibleProvider(COMPATIBLE, openai_client=_create_third_party_client(target, http))
    profile = REQUIRE_FINISH_REASON_PROFILE | OpenAIModelProfile(
        # Azure's reasoning models reject `max_tokens`, and Ollama ignores `max_completion_tokens`.
        openai_chat_supports_max_completion_tokens=provider.client.base_url.host.endswith(
            (".azure.com", ".openai.com")
        ),
        # Some servers repeat their running totals in every chunk.
        openai_chat_streaming_repeats_usage_totals=True,
        # Disables the library's `<think>` parser: `ReplyFilter` needs the unmodified content.
        thinking_tags=None,  # type: ignore[typeddict-item]
    )
    return ChatCompletionsBackend(OpenAIChatModel(target.model, provider=provider, profile=profile), http)


def _build_openai_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    provider = OpenAIProvider(openai_client=AsyncOpenAI(api_key=target.key, http_client=http, max_retries=0))
    # Only the Responses API lets a reasoning model keep its reasoning across a tool call.
    if (provider.model_profile(target.model) or {}).get("openai_supports_encrypted_reasoning_content"):
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return ProviderBackend(OpenAIResponsesModel(target.model, provider=provider, settings=settings), http)
    return ChatCompletionsBackend(
        OpenAIChatModel(target.model, provider=provider, profile=REQUIRE_FINISH_REASON_PROFILE), http
    )


def _build_deepseek_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    provider = DeepSeekProvider(openai_client=_create_third_party_client(target, http, DEEPSEEK_URL))
    model = OpenAIChatModel(target.model, provider=provider, profile=REQUIRE_FINISH_REASON_PROFILE)
    return ChatCompletionsBackend(model, http, required_reasoning_field="reasoning_content")


def _build_openrouter_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    provider = OpenRouterProvider(openai_client=_create_third_party_client(target, http, OPENROUTER_URL))
    settings = OpenRouterModelSettings()
    # Claude caching is opt-in. The request-level marker is specific to Claude, and can restrict routing.
    if POSSIBLE_CLAUDE_PATTERN.search(target.model):
        settings["extra_body"] = {"cache_control": CACHE_CONTROL}
    profile = REQUIRE_FINISH_REASON_PROFILE
    if BLOCK_CACHING_MODEL_PATTERN.match(target.model):
        profile = profile | OpenRouterModelProfile(openrouter_supports_cache_control=True)
        settings["openrouter_cache_instructions"] = settings["openrouter_cache_messages"] = True
    return ProviderBackend(OpenRouterModel(target.model, provider=provider, profile=profile, settings=settings), http)


def _build_anthropic_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    provider = AnthropicProvider(anthropic_client=AsyncAnthropic(api_key=target.key, http_client=http, max_retries=0))
    # The marker on the system text keeps it and the tools cached when a compaction rewrites the history.
    settings = AnthropicModelSettings(anthropic_cache=CACHE_TTL, anthropic_cache_instructions=CACHE_TTL)
    if (provider.model_profile(target.model) or {}).get("anthropic_binds_thinking_blocks"):
        # These models reject earlier reasoning after a compaction or an edit, unless configured to drop it.
        settings["anthropic_thinking"] = {
            "type": "adaptive",
            "block_binding": {"prefix_mismatch_behavior": "drop_block"},
        }
    return ProviderBackend(AnthropicModel(target.model, provider=provider, settings=settings), http)


def _build_google_backend(target: ResolvedEndpoint, http: httpx2.AsyncClient) -> ProviderBackend:

    # Use the native API on the same host: Google's compatible API reports no context window and rejects other models'
    # tool calls.
    host = target.base_url and str(httpx2.URL(target.base_url).join("/"))
    provider = GoogleProvider(
        api_key=target.key, base_url=host, http_client=http, retry_options=HttpRetryOptions(attempts=1)
    )
    return ProviderBackend(GoogleModel(target.model.removeprefix("models/"), provider=provider), http)


def _create_third_party_client(
    target: ResolvedEndpoint, http: httpx2.AsyncClient, default_url: str | None = None
) -> AsyncOpenAI:
    """Create an OpenAI SDK client for a third-party server, which must not receive headers derived from OPENAI_*."""

    async def sanitize_headers(request: httpx2.Request) -> None:
        for name in set(request.headers) - ALLOWED_HEADERS:
            del request.headers[name]
        if target.key:
            request.headers["authorization"] = f"Bearer {target.key}"

    http.event_hooks["request"].insert(0, sanitize_headers)  # Must run before the client's own request hook.
    return AsyncOpenAI(base_url=target.base_url or default_url, api_key="unused", http_client=http, max_retries=0)


BUILDERS: dict[str, Callable[[ResolvedEndpoint, httpx2.AsyncClient], ProviderBackend]] = {
    COMPATIBLE: _build_compatible_backend,
    "openai": _build_openai_backend,
    "anthropic": _build_anthropic_backend,
    "google": _build_google_backend,
    "deepseek": _build_deepseek_backend,
    "openrouter": _build_openrouter_backend,
}
