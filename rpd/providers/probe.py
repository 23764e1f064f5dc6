"""A connection and tool-call test of a model, for the settings page."""

import asyncio
from dataclasses import dataclass
from typing import get_args

from rpd.loop.model import Delta, LlmRequest, Model, ModelError, ToolSpec, UserMessage
from rpd.providers.endpoint import ToolMode
from rpd.providers.retry import RetryingModel
from rpd.providers.two_phase import TwoPhaseModel

PROBE_TIMEOUT_SECONDS = 90.0
PROBE_TOOL = ToolSpec(
    "roll_die",
    "Rolls one die.",
    {"type": "object", "properties": {"sides": {"type": "integer"}}, "required": ["sides"]},
)
PROBE_REQUEST = LlmRequest(
    "You test a connection. Use the tool, and write nothing else.",
    (PROBE_TOOL,),
    (UserMessage("Call roll_die with 20 sides."),),
    max_output_tokens=2048,
)


@dataclass(frozen=True)
class ProbeResult:
    answers: bool
    calls_tools: bool
    message: str
    code: str | None = None
    tool_mode: ToolMode | None = None
    """The mode in which the model called the test tool."""


async def probe_model(model: Model) -> ProbeResult:
    """Test native tool calls, then the two-phase mode, without retry or fallback, either of which would mask an error.

    If `model` has a configured mode, only that mode is tested.
    """
    primary_model = model.primary if isinstance(model, RetryingModel) else model
    assert isinstance(primary_model, TwoPhaseModel)
    for tool_mode in [primary_model.tool_mode] if primary_model.tool_mode else get_args(ToolMode):
        result = await _probe_tool_mode(primary_model, tool_mode)
        if result.code != "no_tool_calls":
            break
    return result


async def _probe_tool_mode(model: TwoPhaseModel, tool_mode: ToolMode) -> ProbeResult:
    is_native = tool_mode == "native"
    deltas: list[Delta] = []
    try:
        async with asyncio.timeout(PROBE_TIMEOUT_SECONDS):
            if is_native:
                calls = (await model.inner_model.complete(PROBE_REQUEST, deltas.append)).message.calls
            else:
                calls = (await model.request_decision(PROBE_REQUEST, min_call_count=1)).message.calls
    except ModelError as error:
        if error.code not in ("no_tool_calls", "bad_decision"):
            return ProbeResult(False, False, error.message, error.code)
        calls = []
    except TimeoutError:
        # A model that is still writing text has answered, with no call.
        if not any(delta.kind == "text" for delta in deltas):
            message = f"{model.name} did not answer in {PROBE_TIMEOUT_SECONDS:.0f} seconds."
            return ProbeResult(False, False, f"{message} If it was loading, try again.", "stalled")
        calls = []
    if not any(call.name == PROBE_TOOL.name for call in calls):
        message = f"{model.name} answers, but did not call the test tool. Dice and game state need tool calls."
        return ProbeResult(True, False, message, "no_tool_calls")
    ability = "calls tools" if is_native else "plays in the two-phase mode"
    return ProbeResult(True, is_native, f"{model.name} answers and {ability}.", tool_mode=tool_mode)
