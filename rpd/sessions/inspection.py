"""Reconstructs the model request of any step from the log."""

from dataclasses import dataclass

from rpd.errors import NotFound
from rpd.loop.events import CatchEvent, ErrorInfo, InjectionTrace, ModelResponseEvent, StepStartedEvent
from rpd.loop.log import SessionLog
from rpd.loop.model import LlmRequest, Usage
from rpd.loop.reasons import CodedReason
from rpd.loop.token_budget import estimate_tool_tokens
from rpd.text import estimate_tokens


@dataclass(frozen=True)
class InspectedPart:
    channel: str
    title: str
    text: str
    tokens: int
    reason: str = ""
    coded_reason: CodedReason | None = None
    holds: tuple[InjectionTrace, ...] = ()


@dataclass(frozen=True)
class StepInspection:
    turn: int
    step: int
    steps: int
    model: str
    window: int
    request: LlmRequest
    sections: list[InspectedPart]
    blocks: list[InspectedPart]
    """Injected at this step."""
    in_view: tuple[InjectionTrace, ...]
    """Active at this step, and not resent because they are already in the context."""
    cut: tuple[InjectionTrace, ...]
    faults: tuple[ErrorInfo, ...]
    tool_tokens: int
    history_tokens: int
    usage: Usage | None
    catches: list[CatchEvent]
    """What checks rejected in any step of the turn."""


async def inspect_step(log: SessionLog, turn: int | None = None, step: int = 1) -> StepInspection:
    turn = log.state.turn if turn is None else turn
    events = await log.read_branch_events(turn=turn, kinds=(StepStartedEvent.kind, ModelResponseEvent.kind))
    step_starts = [
        (index, event.body) for index, event in enumerate(events) if isinstance(event.body, StepStartedEvent)
    ]
    if not 1 <= step <= len(step_starts):
        raise NotFound("step_not_found", f"Turn {turn} made {len(step_starts)} requests, so it has no step {step}.")
    index, step_event = step_starts[step - 1]
    state = await log.load_state_at(events[index].seq)
    assert state.frame is not None
    next_payload = events[index + 1].body if index + 1 < len(events) else None
    sections = state.frame.sections
    catch_events = await log.read_branch_events(turn=turn, kinds=(CatchEvent.kind,))
    return StepInspection(
        turn=turn,
        step=step,
        steps=len(step_starts),
        model=step_event.model,
        window=state.frame.window,
        request=state.build_request(),
        sections=[
            InspectedPart("system", section.name, section.text, estimate_tokens(section.text), holds=section.holds)
            for section in sections
        ],
        blocks=[
            InspectedPart(
                block.channel, block.title, block.text, estimate_tokens(block.text), block.reason, block.coded_reason
            )
            for block in step_event.blocks
        ],
        in_view=step_event.in_view,
        cut=(*(trace for section in sections for trace in section.cut), *step_event.cut),
        faults=step_event.faults,
        tool_tokens=estimate_tool_tokens(state.frame.tools),
        history_tokens=state.history.tokens,
        usage=next_payload.usage if isinstance(next_payload, ModelResponseEvent) else None,
        catches=[event.body for event in catch_events if isinstance(event.body, CatchEvent)],
    )
