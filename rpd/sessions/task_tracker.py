"""Tracks this node's running turns for metrics, and the tasks that a graceful shutdown waits for."""

import asyncio
import time
from collections.abc import Collection, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import structlog

from rpd.loop.events import Event, ModelResponseEvent, ToolAnswered, TurnEndedEvent, TurnStatus
from rpd.loop.log import SessionLog
from rpd.sessions.metrics import Metrics
from rpd.sessions.services import Services


class TaskTracker:
    """Obtain the instance with `services.get_singleton(TaskTracker)`."""

    def __init__(self, _services: Services) -> None:
        self.metrics = Metrics()
        self.active_logs: set[SessionLog] = set()
        self.loaded_logs: WeakSet[SessionLog] = WeakSet()
        self.is_stopping = False
        self._tasks: set[asyncio.Task[Any]] = set()
        self.metrics.turns_running.set_function(lambda: len(self.active_logs))
        self.metrics.sessions.set_function(lambda: self.sessions_in_memory)

    @property
    def sessions_in_memory(self) -> int:
        return len(self.loaded_logs)

    def start_task[T](self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `coroutine` as a task that a graceful shutdown waits for."""
        self._tasks.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(self._tasks.discard)
        return task

    async def wait_until_idle(self) -> None:
        """Wait for all tasks, including those that start during the wait."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    @contextmanager
    def track_turn(self, log: SessionLog, tool_names: Collection[str]) -> Iterator[None]:
        """Record one turn's metrics. A turn with no end event counts as `interrupted`, as the log later records it."""
        started_at = time.monotonic()
        status: TurnStatus = "interrupted"

        def on_events(events: Sequence[Event]) -> None:
            nonlocal status
            for event in events:
                if isinstance(event.body, TurnEndedEvent):
                    status = event.body.status
                self._record_usage(event, tool_names)

        self.active_logs.add(log)
        log.listeners.append(on_events)
        try:
            with structlog.contextvars.bound_contextvars(turn=log.state.turn):
                yield
        finally:
            log.listeners.remove(on_events)
            self.active_logs.remove(log)
            self.metrics.turns.labels(status).inc()
            self.metrics.turn_seconds.observe(time.monotonic() - started_at)

    def _record_usage(self, event: Event, tool_names: Collection[str]) -> None:
        metrics = self.metrics
        match event.body:
            case ModelResponseEvent(usage=usage):
                metrics.tokens.labels("input").inc(max(usage.input_tokens, 0))
                metrics.tokens.labels("cached").inc(max(usage.cached_tokens, 0))
                metrics.tokens.labels("output").inc(max(usage.output_tokens, 0))
            case ToolAnswered(tool=tool, fault=error):
                # The model can call an arbitrary name, including story text, which must not become a label.
                name = tool if tool in tool_names else "unknown"
                metrics.tool_calls.labels(name, "error" if error else "ok").inc()
