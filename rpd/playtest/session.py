"""A playtest driven from Python, one step at a time."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Any

from rpd.playtest.actions import iter_setup_actions
from rpd.playtest.environment import create_environment
from rpd.playtest.playtest_model import PlaytestModel
from rpd.playtest.results import PlaytestFailure
from rpd.playtest.script import ScriptSetup, ScriptStep
from rpd.playtest.step_executor import StepExecutor
from rpd.playtest.step_result import StepResult


class PlaytestSession:
    def __init__(self, loop: asyncio.Runner, executor: StepExecutor) -> None:
        self._loop, self._executor = loop, executor

    def say(self, text: str, **fields: Any) -> StepResult:
        __tracebackhide__ = True
        return self.step({"say": text, **fields})

    def step(self, step: dict[str, Any]) -> StepResult:
        """Run `step`, given in script form, and raise AssertionError if a script would fail on it."""
        __tracebackhide__ = True
        result, mismatches = self._loop.run(self._executor.run_step(ScriptStep.model_validate(step)))
        failures = [
            PlaytestFailure(
                "", ".".join(map(str, mismatch.key_path)), mismatch.message, mismatch.expected, mismatch.actual
            )
            for mismatch in mismatches
        ]
        if failures:
            raise AssertionError("\n\n".join(map(str, failures)))
        return result


@contextmanager
def open_playtest_session(
    setup: dict[str, Any], script_directory: Path, model: PlaytestModel
) -> Iterator[PlaytestSession]:
    stack = AsyncExitStack()

    async def create_executor() -> StepExecutor:
        environment = await stack.enter_async_context(
            create_environment(ScriptSetup.model_validate(setup), script_directory, model)
        )
        for _, prepare in iter_setup_actions(environment):
            await prepare()
        return StepExecutor(environment)

    with asyncio.Runner() as loop:
        try:
            yield PlaytestSession(loop, loop.run(create_executor()))
        finally:
            loop.run(stack.aclose())
