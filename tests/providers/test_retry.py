import pytest
from structlog.testing import capture_logs

from rpd.loop.model import ContextTooLong, ModelError
from rpd.providers import chat
from rpd.providers.endpoint import ModelEndpoint
from tests.support.model_server import EmptyReply, HttpError, ModelServer, StreamAbort, StreamPause

STORY = "The door opens."
TRANSIENT_ERRORS = {
    "rate limit": HttpError(429),
    "server error": HttpError(500),
    "dropped connection": StreamAbort("The do"),
    "no finish reason": StreamAbort("The do", cleanly=True),
    "empty reply": EmptyReply(),
}


async def test_transient_errors_are_retried_with_the_same_request_and_no_duplicate_text(harness, subtests):
    for name, error in TRANSIENT_ERRORS.items():
        with subtests.test(name):
            harness.deltas.clear()
            harness.server.requests.clear()
            reply = await harness.play_step(error, STORY)
            assert reply.message.text == harness.get_streamed_text() == STORY
            first, second = harness.server.requests
            assert first == second


async def test_retry_after_is_obeyed(harness, backoff_delays):
    await harness.play_step(HttpError(429, headers={"Retry-After": "17"}))
    assert backoff_delays == [17]


async def test_attempts_are_bounded_and_the_sdk_adds_no_retries(harness, backoff_delays):
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step(*[HttpError(500)] * 20)
    assert (exc_info.value.code, len(harness.server.requests)) == ("provider_error", 4)
    assert [0.75 <= delay / base <= 1.25 for delay, base in zip(backoff_delays, (1, 2, 4), strict=True)] == [True] * 3


async def test_a_long_retry_after_fails_immediately(open_harness, backoff_delays):
    harness = await open_harness()
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step(HttpError(429, headers={"Retry-After": "3600"}))
    assert (exc_info.value.code, backoff_delays) == ("rate_limited", [])


async def test_repeated_empty_replies_raise_empty_reply(open_harness):
    harness = await open_harness()
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step(EmptyReply(choices=False), " \n", EmptyReply(), STORY)
    assert (exc_info.value.code, len(harness.server.requests)) == ("empty_reply", 3)


@pytest.mark.parametrize(
    ("timeout_name", "text"), [("FIRST_CHUNK_TIMEOUT_SECONDS", ""), ("NEXT_CHUNK_TIMEOUT_SECONDS", "The do")]
)
async def test_a_stream_timeout_is_retried_once(open_harness, monkeypatch, timeout_name, text):
    harness = await open_harness()
    monkeypatch.setattr(chat, timeout_name, 0.05)
    with pytest.raises(ModelError) as exc_info:
        await harness.play_step(StreamPause(text), StreamPause(text))
    assert exc_info.value.code == "stalled"
    assert [delta.kind for delta in harness.deltas].count("restart") == 1


@pytest.fixture
async def fallback_server():
    async with ModelServer() as server:
        yield server


async def test_the_fallback_serves_only_the_request_whose_retries_are_exhausted(open_harness, fallback_server):
    harness = await open_harness("anthropic", fallback=ModelEndpoint("spare", fallback_server.url))
    fallback_server.script = [STORY]
    reply = await harness.play_step(*[StreamAbort("The do")] * 4)
    assert (reply.model, harness.get_streamed_text()) == ("spare", STORY)
    assert "authorization" not in fallback_server.headers[0]
    assert (await harness.play_step()).model == harness.model.name


async def test_the_fallback_log_omits_the_server_message_which_may_quote_the_story(open_harness, fallback_server):
    harness = await open_harness(fallback=ModelEndpoint("spare", fallback_server.url))
    with capture_logs() as log_entries:
        await harness.play_step(HttpError(422, "Not valid: I open the door."))
    assert "I open the door." not in str(log_entries)
    assert [(entry["event"], entry["code"]) for entry in log_entries] == [("model_fallback", "request_rejected")]


async def test_when_the_fallback_fails_too_both_causes_are_named(open_harness, fallback_server):
    harness = await open_harness(fallback=ModelEndpoint("spare", fallback_server.url))
    fallback_server.script = [HttpError(404)]
    with pytest.raises(ModelError, match=r"key for llama3:8b.*does not know spare") as exc_info:
        await harness.play_step(HttpError(401))
    assert exc_info.value.code == "bad_key"


async def test_context_too_long_is_raised_without_using_the_fallback(open_harness, fallback_server):
    harness = await open_harness(fallback=ModelEndpoint("spare", fallback_server.url))
    harness.server.context_limit = 5
    with pytest.raises(ContextTooLong):
        await harness.play_step()
    assert fallback_server.requests == []
