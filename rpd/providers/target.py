"""Validates an endpoint, and resolves its provider, base URL and API key."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from rpd.errors import Invalid
from rpd.providers.endpoint import HOSTED_PROVIDERS, ModelEndpoint

COMPATIBLE = "compatible"
# These hosts have API dialects that affect caching and reasoning, even when configured through `base_url`.
PROVIDERS_BY_HOST = {
    "openrouter.ai": "openrouter",
    "api.deepseek.com": "deepseek",
    "generativelanguage.googleapis.com": "google",
}


@dataclass(frozen=True)
class ResolvedEndpoint:
    provider: str
    model: str
    base_url: str | None
    key: str | None = field(repr=False)


def resolve_endpoint(endpoint: ModelEndpoint) -> ResolvedEndpoint:
    name, key = endpoint.model.strip(), _normalize_api_key(endpoint.api_key)
    if endpoint.base_url:
        if not name:
            raise Invalid(
                "invalid_model", f"Invalid model {name!r}: expected the model name that the server at base_url serves."
            )
        url = endpoint.base_url.strip().rstrip("/").removesuffix("/chat/completions")
        provider = PROVIDERS_BY_HOST.get(_parse_hostname(url), COMPATIBLE)
        if provider == "google" and key is None:  # Its SDK would read a key from the environment.
            raise Invalid("missing_key", f"{HOSTED_PROVIDERS[provider].label} needs an API key. Enter one.")
        return ResolvedEndpoint(provider, name, url if urlsplit(url).path else f"{url}/v1", key)
    prefix, _, model = name.partition(":")
    hosted = HOSTED_PROVIDERS.get(prefix.lower())
    if hosted is None or not model:
        raise Invalid(
            "invalid_model",
            f"Write the model as provider:name, with one of {', '.join(HOSTED_PROVIDERS)} as the provider, "
            "or give the address of an OpenAI-compatible server.",
        )
    key = key or _normalize_api_key(os.environ.get(hosted.key_variable or ""))
    if key is None:
        raise Invalid("missing_key", f"{hosted.label} needs an API key. Enter one, or set {hosted.key_variable}.")
    return ResolvedEndpoint(hosted.id, model.strip(), None, key)


def _normalize_api_key(key: str | None) -> str | None:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise Invalid("invalid_key", "The API key contains a non-ASCII or non-printable character. Copy it again.")
    return key or None


def _parse_hostname(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return parts.hostname
    except ValueError:
        pass
    raise Invalid("invalid_base_url", "Write the server's address like http://localhost:11434/v1.")
