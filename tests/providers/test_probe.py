import pytest

from rpd.providers.probe import probe_model
from tests.support.model_server import HttpError, StreamPause, build_tool_call


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (build_tool_call("roll_die", {"sides": 20}), (True, True, None)),
        ("I rolled a 12.", (True, False, "no_tool_calls")),
        (HttpError(401), (False, False, "bad_key")),
        (HttpError(500), (False, False, "provider_error")),
    ],
)
async def test_the_probe_detects_availability_and_tool_support(open_harness, reply, expected):
    harness = await open_harness()
    harness.server.script = [reply]
    result = await probe_model(harness.model)
    assert (result.answers, result.calls_tools, result.code) == expected
    assert "llama3:8b" in result.message
    assert len(harness.server.requests) == (2 if result.code == "no_tool_calls" else 1)


@pytest.mark.parametrize(("text", "expected_code"), [("I roll, and I roll again.", "no_tool_calls"), ("", "stalled")])
async def test_a_timeout_during_text_means_no_tool_calls(open_harness, monkeypatch, text, expected_code):
    harness = await open_harness()
    await probe_model(harness.model)  # Loads the SDK, and learns that replies have no reasoning block.
    monkeypatch.setattr("rpd.providers.probe.PROBE_TIMEOUT_SECONDS", 1.5)
    harness.server.script = [StreamPause(text)]
    assert (await probe_model(harness.model)).code == expected_code
