"""Runs the system hooks and step hooks, and determines what the next request adds."""

from collections.abc import Sequence
from dataclasses import replace

import structlog

from rpd.loop.agent import Agent
from rpd.loop.events import Block, ErrorInfo, InjectionTrace, RequestPrefix, Section, StepStartedEvent
from rpd.loop.history import NOTICES_TITLE
from rpd.loop.hooks import Offer, Step, StepHook, StepRejected, SystemHook

logger = structlog.get_logger()


async def prepare_step(
    agent: Agent, step: Step, model: str, context_window: int, *, is_first_step: bool, reminders: Sequence[Block] = ()
) -> StepStartedEvent:
    state = step.thread
    step = replace(step, available_tokens=agent.get_available_tokens(context_window, state.get_token_scale(model)))
    errors: list[ErrorInfo] = []
    prefix = await _build_request_prefix(agent, step, context_window, errors)
    offers = [
        await _run_step_hook(hook, replace(step, request_prefix=prefix), errors)
        for hook in agent.list_hooks(StepHook)
        if is_first_step or state.compacted or hook.every_step
    ]
    blocks, already_sent = [], []
    for block in (block for offer in offers for block in offer.blocks):
        previous_block = state.history.blocks_by_name.get(block.name)
        if previous_block and (previous_block.title, previous_block.text) == (block.title, block.text):
            already_sent.append(InjectionTrace(block.title, block.reason, block.coded_reason))
        else:
            blocks.append(block)
    if state.notices:
        blocks.append(build_note_block(NOTICES_TITLE, "\n".join(state.notices), "a person used a tool"))
    return StepStartedEvent(
        model=model,
        frame=None if prefix == state.frame else prefix,
        blocks=(*blocks, *reminders),
        in_view=tuple(already_sent),
        cut=tuple(trace for offer in offers for trace in offer.omitted),
        faults=tuple(errors),
    )


def build_note_block(title: str, text: str, reason: str) -> Block:
    """Build a block that the loop itself injects, without a hook."""
    return Block("note", f"note:{title}", title, text, reason)


async def _build_request_prefix(
    agent: Agent, step: Step, context_window: int, errors: list[ErrorInfo]
) -> RequestPrefix:
    state = step.thread
    previous_sections = {section.name: section for section in state.frame.sections} if state.frame else {}
    all_stale = state.compacted or state.frame is None or state.frame.window != context_window
    profile = agent.select_profile(context_window)
    sections = [Section("persona", profile.persona)]
    for hook in agent.list_hooks(SystemHook):
        section = previous_sections.get(hook.name)
        if section is None or section.failed or all_stale or state.edited & hook.watches:
            try:
                section = await hook.build(step)
            except Exception as error:
                errors.append(report_hook_error(hook.name, error))
                section = replace(section or Section(hook.name, ""), failed=True)
        sections.append(section)
    return RequestPrefix(tuple(sections), profile.tool_specs, context_window)


async def _run_step_hook(hook: StepHook, step: Step, errors: list[ErrorInfo]) -> Offer:
    try:
        return await hook.offer(step)
    except StepRejected:
        raise
    except Exception as error:
        errors.append(report_hook_error(hook.name, error))
        return Offer()


def report_hook_error(name: str, error: Exception) -> ErrorInfo:
    logger.error("hook_failed", hook=name, exc_info=error)
    return ErrorInfo("hook_failed", f"{name} failed: {type(error).__name__}: {error}")
