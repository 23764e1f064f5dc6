"""The endpoint and scenes of a benchmark run, and its estimated cost."""

import asyncio
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from rpd.config.config import DaemonConfig
from rpd.errors import Invalid
from rpd.providers.endpoint import ModelEndpoint
from rpd.sessions.models import DEMO_MODEL_NAME
lazy from rpd.providers.prices import estimate_request_cost

SCENES_DIRECTORY = Path(__file__).parent / "scenes"
ASSUMED_REQUESTS_PER_SCENE = 3
ASSUMED_INPUT_TOKENS_PER_REQUEST = 4000
ASSUMED_OUTPUT_TOKENS_PER_REQUEST = 300


@dataclass(frozen=True)
class BenchmarkPlan:
    endpoint: ModelEndpoint
    scene_paths: list[Path]


@dataclass(frozen=True)
class BenchmarkEstimate:
    model: str
    scene_count: int
    request_count: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    """In US dollars at the list price, with no cache discount. Null if the price is unknown."""


def build_plan(config: DaemonConfig, scene_count: int | None) -> BenchmarkPlan:
    """Select the configured chat model and the first `scene_count` scenes, or all scenes for None. This blocks."""
    endpoint = config.get_endpoint()
    if endpoint is None or endpoint.model == DEMO_MODEL_NAME:
        raise Invalid("benchmark_needs_model", "The benchmark needs a real model. Choose one in Settings.")
    return BenchmarkPlan(endpoint, sorted(SCENES_DIRECTORY.glob("*.playtest.yaml"))[:scene_count])


async def estimate_cost(plan: BenchmarkPlan) -> BenchmarkEstimate:
    await asyncio.to_thread(import_module, "rpd.providers.prices")  # Importing pydantic-ai would block the event loop.
    request_count = len(plan.scene_paths) * ASSUMED_REQUESTS_PER_SCENE
    request_cost = await estimate_request_cost(
        plan.endpoint, ASSUMED_INPUT_TOKENS_PER_REQUEST, ASSUMED_OUTPUT_TOKENS_PER_REQUEST
    )
    return BenchmarkEstimate(
        plan.endpoint.model,
        len(plan.scene_paths),
        request_count,
        request_count * ASSUMED_INPUT_TOKENS_PER_REQUEST,
        request_count * ASSUMED_OUTPUT_TOKENS_PER_REQUEST,
        None if request_cost is None else request_count * request_cost,
    )
