"""Translates pydantic-ai exceptions into `ModelError`s that contain no API key."""

import re

from pydantic_ai import exceptions as ai

from rpd.loop.model import ContextTooLong, ModelError
from rpd.providers.errors import ProviderError

MAX_DETAIL_CHARS = 300

# Errors that local servers and routers identify only in the message, often with a misleading HTTP status.
CONTEXT_OVERFLOW_PATTERN = re.compile(
    r"exceed\w* the (available|maximum) context|context (size|length) has been exceeded"
    r"|maximum context length|context length is only|exceed context limit|context (the )?overflows"
    r"|(greater|longer) than the (context|maximum model) length|truncate prompt with n_keep"
    # OpenRouter's error code, then the messages that it forwards from Anthropic, Bedrock, Gemini and Alibaba.
    r"|context_length_exceeded|(prompt|input) is too long|input token count.{0,20} exceeds"
    r"|range of input length should be",
    re.IGNORECASE,
)
TOOLS_UNSUPPORTED_PATTERN = re.compile(
    r"does not support tools|support tool use|requires --jinja|--enable-auto-tool-choice", re.IGNORECASE
)
UNKNOWN_MODEL_PATTERN = re.compile(r"not a valid model|model not exist|invalid model name", re.IGNORECASE)
MODERATION_PATTERN = re.compile(
    r"content_filter|content_policy|flagged|content exists risk|inappropriate content|request blocked: "
    r"|'error_type': 'refusal'",
    re.IGNORECASE,
)

PATTERNS_BY_ERROR_CODE = {
    "no_tool_calls": TOOLS_UNSUPPORTED_PATTERN,
    "unknown_model": UNKNOWN_MODEL_PATTERN,
    "refused": MODERATION_PATTERN,
    # OpenRouter's 402 while in-flight requests reserve the credit, its 403 for a key's spending limit, and its 404 for
    # a model that the account's privacy settings exclude.
    "rate_limited": re.compile(r"in_flight_budget|in-flight requests"),
    "no_credit": re.compile(r"key limit exceeded", re.IGNORECASE),
    "request_rejected": re.compile(r"no endpoints .{0,60}data policy", re.IGNORECASE),
}
ERROR_CODES_BY_TYPE: dict[type[Exception], str] = {
    ai.ModelQuotaExceededError: "no_credit",
    ai.ModelAuthenticationError: "bad_key",
    ai.ModelNotFoundError: "unknown_model",
    ai.ModelRateLimitError: "rate_limited",
    ai.ModelRequestRejectedError: "request_rejected",
    ai.ContentFilterError: "refused",
    ai.ModelEmptyResponseError: "empty_reply",
    ai.UnexpectedModelBehavior: "bad_reply",
}


def translate_provider_error(error: ai.AgentRunError, model: str, key: str | None) -> ModelError:
    # For an error inside an OpenRouter stream, pydantic-ai keeps only the message; the SDK's exception has the
    # metadata.
    body = getattr(error.__cause__, "body", None) or getattr(error, "body", None)
    # A moderation error quotes the player's input, which must not be matched against the error patterns.
    error_text = "flagged" if "flagged_input" in _get_metadata(body) else str(body)
    if isinstance(error, ai.ModelContextWindowExceededError) or CONTEXT_OVERFLOW_PATTERN.search(error_text):
        return ContextTooLong(f"The request is longer than the context window of {model}.")
    code = _classify_error(error, error_text)
    # An authentication error may quote part of the key, which redacting the whole key would miss.
    detail = "" if code == "bad_key" else _format_detail(body or error.message, key)
    return ProviderError(code, model, detail, getattr(error, "retry_after", None))


def _classify_error(error: ai.AgentRunError, error_text: str) -> str:
    if isinstance(error, ai.ModelConnectionError) and not isinstance(error, ai.ModelHTTPError):
        return "reply_cut" if error.phase == "read" else "unreachable"
    codes = [code for code, pattern in PATTERNS_BY_ERROR_CODE.items() if pattern.search(error_text)]
    codes += [code for error_type, code in ERROR_CODES_BY_TYPE.items() if isinstance(error, error_type)]
    if codes:
        return codes[0]
    # The remaining statuses below 500, such as redirects, are not transient, except for 408 and 409.
    status = getattr(error.__cause__, "status_code", None) or getattr(error, "status_code", 500)
    return "request_rejected" if 300 <= status < 500 and status not in (408, 409) else "provider_error"


def _get_metadata(body: object) -> dict[str, object]:
    metadata = body.get("metadata") if isinstance(body, dict) else None
    return metadata if isinstance(metadata, dict) else {}


def _format_detail(body: object, key: str | None) -> str:
    upstream_message = _get_metadata(body).get("raw")
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    text = f"{body}: {upstream_message}" if upstream_message else str(body)
    return " ".join((text.replace(key, "[key]") if key else text).split())[:MAX_DETAIL_CHARS]
