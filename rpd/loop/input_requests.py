"""Suspends a tool call until a user provides input.

Request and input are both logged, so the wait survives a restart.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rpd.errors import NotFound
from rpd.loop.events import Event, InputProvidedEvent, InputRequestedEvent
from rpd.loop.log import SessionLog


def was_input_requested(log: SessionLog, request: InputRequestedEvent) -> bool:
    state = log.state
    return request.key in state.answers or (state.asked is not None and state.asked.key == request.key)


async def wait_for_input(
    log: SessionLog, request: InputRequestedEvent, timeout_seconds: float | None
) -> dict[str, Any] | None:
    """Append `request` unless it was logged before a restart. Return the input, or None after `timeout_seconds`."""
    input_received = asyncio.Event()

    def check_for_input(_events: Sequence[Event] = ()) -> None:
        if request.key in log.state.answers:
            input_received.set()

    if not was_input_requested(log, request):
        await log.append_events(request)
    log.listeners.append(check_for_input)
    try:
        check_for_input()
        await asyncio.wait_for(input_received.wait(), timeout_seconds)
    except TimeoutError:
        with suppress(NotFound):  # The input arrived concurrently with the timeout.
            await submit_input(log, request.topic, log.state.asked_at, None)
    finally:
        log.listeners.remove(check_for_input)
    return log.state.answers[request.key]


async def submit_input(log: SessionLog, topic: str, request_id: int, answer: dict[str, Any] | None) -> None:
    async with log.write_lock:
        pending_request = log.state.asked
        if pending_request is None or (pending_request.topic, log.state.asked_at) != (topic, request_id):
            raise NotFound("question_not_found", "That question has been answered or has lapsed.")
        await log.append_events(InputProvidedEvent(pending_request.key, answer))
