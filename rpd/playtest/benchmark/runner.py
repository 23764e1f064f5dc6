"""Plays each scene in its own temporary home. A scene is a playtest script named `NUMBER-CATEGORY-NAME`."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from rpd.errors import RpdError
from rpd.features.model_benchmark.plan import BenchmarkPlan
from rpd.features.model_benchmark.report import (
    BenchmarkReport,
    SceneCategory,
    TurnMeasurement,
    sum_costs,
    summarize_turns,
)
from rpd.loop.events import CatchEvent, ErrorInfo
from rpd.loop.model import Model, ModelError
from rpd.playtest.actions import iter_setup_actions, perform_step
from rpd.playtest.benchmark.scoring import count_text_calls, find_failure
from rpd.playtest.environment import PlaytestEnvironment, create_environment
from rpd.playtest.live import LiveModels
from rpd.playtest.loading import load_script
from rpd.playtest.playtest_model import PlaytestModel
from rpd.playtest.script import ScriptStep
from rpd.playtest.step_executor import StepExecutor, build_default_answer
from rpd.providers.connect import connect_model

# These errors come from the account, the server or the settings, so they abort the run instead of lowering a score.
FATAL_ERROR_CODES = frozenset(
    {"bad_key", "bad_reply", "no_credit", "no_tool_calls", "rate_limited", "stalled", "unknown_model", "unreachable"}
)


@dataclass
class _RequestCounter:
    """Counts HTTP requests. `Usage` records omit aborted requests, and merge those of the two-phase mode."""

    request_count: int = 0

    def count_request(self) -> None:
        self.request_count += 1


async def run_benchmark(plan: BenchmarkPlan, on_progress: Callable[[BenchmarkReport], None]) -> BenchmarkReport:
    """Call `on_progress` after each scene. An error is returned in the report, with the scenes completed before it."""
    report, counter = BenchmarkReport(plan.endpoint.model, len(plan.scene_paths)), _RequestCounter()
    try:
        async with aclosing(await connect_model(plan.endpoint, on_request=counter.count_request)) as model:
            for scene_number, path in enumerate(plan.scene_paths, 1):
                turns = (*report.turns, *await _play_scene(path, model, counter))
                report = replace(
                    report, completed_scene_count=scene_number, turns=turns, summary=summarize_turns(turns)
                )
                on_progress(report)
    except RpdError as error:
        return replace(report, status="failed", error=ErrorInfo.from_error(error))
    return replace(report, status="completed")


async def _play_scene(path: Path, model: Model, counter: _RequestCounter) -> list[TurnMeasurement]:
    script = (await asyncio.to_thread(load_script, path)).script
    category: SceneCategory = TypeAdapter(SceneCategory).validate_python(path.name.split("-")[1])
    setup, turns = script.setup.model_copy(update={"narration_check": "retry"}), []
    async with create_environment(setup, path.parent, PlaytestModel(model)) as environment:
        for _, run_setup_action in iter_setup_actions(environment):
            await run_setup_action()
        for step in script.turns:
            if step.say:
                turns.append(await _measure_turn(environment, counter, step, script.name, category))
            else:
                await perform_step(environment, step)
    return turns


async def _measure_turn(
    environment: PlaytestEnvironment, counter: _RequestCounter, step: ScriptStep, scene: str, category: SceneCategory
) -> TurnMeasurement:
    model = environment.model
    executor = StepExecutor(environment, LiveModels(model, model))
    usage_offset, request_offset, start_time = len(model.usage), counter.request_count, time.monotonic()
    result, mismatches = await executor.run_step(step)
    while environment.is_waiting:
        answer = build_default_answer(environment).model_copy(update={"expect": step.expect})
        result, mismatches = await executor.run_step(answer)
    if result.error and result.error.code in FATAL_ERROR_CODES:
        raise ModelError(result.error.code, result.error.message)
    return TurnMeasurement(
        scene,
        category,
        find_failure(category, result, mismatches),
        call_count=len(result.calls) + count_text_calls(result),
        valid_call_count=sum(call.fault is None for call in result.calls),
        contradiction_count=sum(isinstance(event.body, CatchEvent) for event in result.events),
        request_count=counter.request_count - request_offset,
        seconds=time.monotonic() - start_time,
        cost=sum_costs([usage.cost for usage in model.usage[usage_offset:]]),
    )
