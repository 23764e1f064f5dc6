import traceback

import pytest

from rpd.loop.model import ModelError
from rpd.providers import scripted_wire
from tests.support.model_server import FinishReason, HttpError, ModelServer, ReasoningPart
from tests.support.providers import API_KEY


async def expect_model_error(harness, *script):
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step(*script)
    assert API_KEY not in "".join(traceback.format_exception(exc_info.value))
    return exc_info.value


async def test_permanent_errors_have_specific_codes_and_are_not_retried(harness, backoff_delays):
    assert (await expect_model_error(harness, HttpError(404, "No such model."))).code == "unknown_model"
    assert (await expect_model_error(harness, ["I", FinishReason(harness.filtered_reason)])).code == "refused"
    assert (
        await expect_model_error(harness, [ReasoningPart("Hmm."), FinishReason(harness.length_reason)])
    ).code == "output_limit"
    harness.server.context_limit = 5
    assert (await expect_model_error(harness)).code == "context_too_long"
    harness.server.key = "another"
    assert (await expect_model_error(harness)).code == "bad_key"
    assert (len(harness.server.requests), backoff_delays) == (5, [])


async def test_the_server_message_is_included_with_the_key_redacted(harness):
    error = await expect_model_error(harness, HttpError(400, f"Unknown field.\nSent by {API_KEY}"))
    assert error.code == "request_rejected"
    assert error.message.endswith("(Unknown field. Sent by [key])")


async def test_no_part_of_a_rejected_key_appears_in_the_error(open_harness):
    error = await expect_model_error(await open_harness(), HttpError(401, "Incorrect API key: sk-test-****cdef"))
    assert "cdef" not in error.message


@pytest.mark.parametrize(
    ("provider_id", "error", "code"),
    [
        ("openai", HttpError(429, "You exceeded your current quota.", "insufficient_quota"), "no_credit"),
        (
            "openai",
            HttpError(400, "Your input exceeds the window.", "context_length_exceeded"),
            "context_too_long",
        ),
        ("anthropic", HttpError(400, "Your credit balance is too low to access the API."), "no_credit"),
        ("deepseek", HttpError(402, "Insufficient Balance"), "no_credit"),
        ("deepseek", HttpError(400, "Model Not Exist"), "unknown_model"),
        ("deepseek", HttpError(400, "Content Exists Risk"), "refused"),
        ("openrouter", HttpError(402, "Insufficient credits."), "no_credit"),
        ("openrouter", HttpError(403, "Key limit exceeded. Manage it in your settings."), "no_credit"),
        ("openrouter", HttpError(403, "Request blocked: prompt injection patterns detected"), "refused"),
        ("openrouter", HttpError(404, "No endpoints found matching your data policy"), "request_rejected"),
        ("compatible", HttpError(400, "Input text data may contain inappropriate content."), "refused"),
        ("openrouter", HttpError(400, "a/b is not a valid model ID"), "unknown_model"),
        ("openrouter", HttpError(403, "Your input was flagged for violence."), "refused"),
        ("openrouter", HttpError(404, "No endpoints found that support tool use."), "no_tool_calls"),
        ("compatible", HttpError(400, "library/gemma:2b does not support tools"), "no_tool_calls"),
        ("compatible", HttpError(500, "tools param requires --jinja flag"), "no_tool_calls"),
        ("compatible", HttpError(400, "request exceeds the available context size"), "context_too_long"),
        ("compatible", HttpError(405, "Method Not Allowed"), "request_rejected"),
        ("compatible", HttpError(308, headers={"Location": "/elsewhere"}), "request_rejected"),
    ],
)
async def test_provider_specific_errors_map_to_error_codes(open_harness, provider_id, error, code):
    harness = await open_harness(provider_id, tool_mode="native")
    assert (await expect_model_error(harness, error)).code == code
    assert len(harness.server.requests) == 1


@pytest.mark.parametrize(
    ("provider_id", "message"),
    [
        ("anthropic", "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000"),
        # Ollama
        ("compatible", "the prompt is longer than the context length currently available to the model"),
        # LM Studio
        ("compatible", "Trying to keep the first 10381 tokens when context overflows."),
        ("compatible", "Trying to keep the first 10381 tokens when context the overflows."),
        ("compatible", "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)"),
        # vLLM
        ("compatible", "However, the model's context length is only 32768 tokens"),
        ("compatible", "The decoder prompt (length 5951) is longer than the maximum model length of 4096."),
    ],
)
async def test_context_overflow_is_detected_from_the_message_text(open_harness, provider_id, message):
    assert (
        await expect_model_error(await open_harness(provider_id), HttpError(400, message))
    ).code == "context_too_long"


async def expect_openrouter_error(open_table, in_stream, status, message="Provider returned error", **metadata):
    """OpenRouter sends an error as an HTTP status or, if `in_stream`, as an event after the reply has started."""
    harness = await open_table("openrouter")
    body = {"error": {"code": status, "message": message, "metadata": metadata}}
    if in_stream:
        harness.server.iter_events = lambda *_: [scripted_wire.build_chunk("a/b", {"content": "The"}), body]
        return await expect_model_error(harness)
    harness.server.build_error_body = lambda _: body
    return await expect_model_error(harness, *[HttpError(status)] * 5)


@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize(
    ("status", "metadata", "code"),
    [
        (400, {"error_type": "context_length_exceeded"}, "context_too_long"),
        (400, {"raw": '{"error": {"message": "prompt is too long: 9 tokens > 8"}}'}, "context_too_long"),
        (400, {"raw": "The input token count (9) exceeds the maximum (8)."}, "context_too_long"),
        (400, {"raw": "Input is too long for requested model."}, "context_too_long"),
        (400, {"raw": "Range of input length should be [1, 8]"}, "context_too_long"),
        (400, {"error_type": "content_policy_violation"}, "refused"),
        (400, {"error_type": "refusal"}, "refused"),
        (403, {"reasons": ["violence"], "flagged_input": "My prompt is too long."}, "refused"),
        (402, {"error_type": "payment_required"}, "no_credit"),
        (402, {"reason": "in_flight_budget_exhausted"}, "rate_limited"),
        (429, {"error_type": "rate_limit_exceeded"}, "rate_limited"),
        (502, {"error_type": "provider_unavailable"}, "provider_error"),
    ],
)
async def test_openrouter_names_the_cause_in_its_metadata(open_harness, in_stream, status, metadata, code):
    assert (await expect_openrouter_error(open_harness, in_stream, status, **metadata)).code == code


@pytest.mark.parametrize("in_stream", [False, True])
async def test_the_upstream_message_from_openrouter_is_included(open_harness, in_stream):
    error = await expect_openrouter_error(open_harness, in_stream, 400, raw=f"Bad schema from {API_KEY}")
    assert error.message.endswith("(Provider returned error: Bad schema from [key])")


async def test_a_server_that_has_stopped_is_unreachable(open_harness):
    async with ModelServer() as server:
        harness = await open_harness(base_url=server.url)
    assert (await expect_model_error(harness)).code == "unreachable"


async def test_a_response_that_is_not_an_event_stream_is_a_model_error(harness):
    error = await expect_model_error(harness, *[HttpError(200, "<html>A login page</html>")] * 5)
    assert error.code in ("empty_reply", "bad_reply", "provider_error")
