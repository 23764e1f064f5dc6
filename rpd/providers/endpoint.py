"""Model endpoints, and the providers that the settings page lists. Cheap to import."""

from dataclasses import dataclass, field
from typing import Literal

ToolMode = Literal["native", "two_phase"]


@dataclass(frozen=True)
class ModelEndpoint:
    model: str
    """`provider:name`, or, with `base_url`, the model's name on that server."""
    base_url: str | None = None
    """An OpenAI-compatible server. It is sent `api_key`, and never a key from the environment."""
    api_key: str | None = field(default=None, repr=False)
    context_tokens: int | None = None
    tool_mode: ToolMode | None = None
    """None uses native tool calls until the server rejects them."""


@dataclass(frozen=True)
class ProviderInfo:
    id: str
    label: str
    example_model: str
    """A complete value for `ModelEndpoint.model`."""
    key_variable: str | None = None
    """The environment variable that holds a hosted provider's key when the endpoint has none."""
    base_url: str | None = None
    """The default URL of a local server."""


HOSTED_PROVIDERS = {
    provider.id: provider
    for provider in (
        ProviderInfo("openai", "OpenAI", "openai:gpt-6-luna", "OPENAI_API_KEY"),
        ProviderInfo("anthropic", "Anthropic", "anthropic:claude-sonnet-5-5", "ANTHROPIC_API_KEY"),
        ProviderInfo("google", "Google Gemini", "google:gemini-3.8-flash", "GOOGLE_API_KEY"),
        ProviderInfo("deepseek", "DeepSeek", "deepseek:deepseek-flash", "DEEPSEEK_API_KEY"),
        ProviderInfo("openrouter", "OpenRouter", "openrouter:anthropic/claude-sonnet-4.6", "OPENROUTER_API_KEY"),
    )
}
LOCAL_PROVIDERS = (
    ProviderInfo("ollama", "Ollama", "qwen3:8b", base_url="http://localhost:11434/v1"),
    ProviderInfo("lmstudio", "LM Studio", "qwen/qwen3-8b", base_url="http://localhost:1234/v1"),
    ProviderInfo("llamacpp", "llama.cpp", "local", base_url="http://localhost:8080/v1"),
    ProviderInfo("vllm", "vLLM", "Qwen/Qwen3-8B", base_url="http://localhost:8000/v1"),
)
IMAGE_PROVIDERS = (
    ProviderInfo("openai", "OpenAI", "openai/gpt-image-2.6-flare"),
    ProviderInfo("gemini", "Google Gemini", "gemini/gemini-3.1-flash-image"),
)
"""Image providers, as litellm names them."""
