"""Owner-only routes that estimate, start, read and cancel a benchmark run."""

import asyncio
from dataclasses import dataclass

from pydantic import PositiveInt

from rpd.errors import Conflict
from rpd.features.model_benchmark.plan import BenchmarkEstimate, build_plan, estimate_cost
from rpd.features.model_benchmark.report import BenchmarkReport
from rpd.features.model_benchmark.service import BenchmarkService
from rpd.sessions.manager import Daemon
from rpd.web.routing import RequestModel, RouteTable

route = RouteTable("settings")
BENCHMARK_PATH = "/api/model-benchmark"


class BenchmarkSelection(RequestModel):
    scene_count: PositiveInt | None = None
    """Selects the first scenes. All scenes by default."""


class BenchmarkConfirmation(BenchmarkSelection):
    model: str
    """The `model` of the estimate that the owner accepted."""


@dataclass(frozen=True)
class LatestBenchmark:
    report: BenchmarkReport | None
    """Null if no run has started since the daemon did."""


@route("GET", f"{BENCHMARK_PATH}/estimate")
async def estimate_benchmark(daemon: Daemon, query: BenchmarkSelection) -> BenchmarkEstimate:
    """Sends no model request."""
    return await estimate_cost(await asyncio.to_thread(build_plan, daemon.config, query.scene_count))


@route("GET", BENCHMARK_PATH)
async def get_benchmark(daemon: Daemon) -> LatestBenchmark:
    return LatestBenchmark(daemon.services.get_singleton(BenchmarkService).report)


@route("POST", BENCHMARK_PATH)
async def start_benchmark(daemon: Daemon, body: BenchmarkConfirmation) -> LatestBenchmark:
    """Makes real model requests, in the background."""
    plan = await asyncio.to_thread(build_plan, daemon.config, body.scene_count)
    if plan.endpoint.model != body.model:
        raise Conflict("benchmark_model_changed", f"The model is now {plan.endpoint.model}. Request a new estimate.")
    daemon.services.get_singleton(BenchmarkService).start_run(plan)
    return await get_benchmark(daemon)


@route("DELETE", BENCHMARK_PATH)
async def cancel_benchmark(daemon: Daemon) -> LatestBenchmark:
    """The report retains the completed scenes."""
    await daemon.services.get_singleton(BenchmarkService).cancel_run()
    return await get_benchmark(daemon)
