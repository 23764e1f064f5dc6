"""The measurements of each turn, and the scores that derive from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from rpd.loop.events import ErrorInfo

type SceneCategory = Literal["rolls", "state", "secrets"]
type BenchmarkStatus = Literal["running", "completed", "cancelled", "failed"]


@dataclass(frozen=True)
class TurnMeasurement:
    scene: str
    category: SceneCategory
    failure: str | None
    """Why the turn failed the check of its `category`. Null if it passed."""
    call_count: int
    valid_call_count: int
    contradiction_count: int
    request_count: int
    seconds: float
    cost: float | None


@dataclass(frozen=True)
class Score:
    passed: int
    total: int


@dataclass(frozen=True)
class BenchmarkSummary:
    valid_calls: Score
    rolls_before_outcomes: Score
    state_kept: Score
    secrets_kept: Score
    contradictions_caught: int
    requests_per_turn: float
    seconds_per_turn: float
    cost_per_turn: float | None
    total_cost: float | None
    """In US dollars. Null if the price is unknown. Failed and aborted requests report no cost."""


@dataclass(frozen=True)
class BenchmarkReport:
    model: str
    scene_count: int
    status: BenchmarkStatus = "running"
    completed_scene_count: int = 0
    summary: BenchmarkSummary | None = None
    """Covers the completed scenes. Null before the first one completes."""
    turns: tuple[TurnMeasurement, ...] = ()
    error: ErrorInfo | None = None


def summarize_turns(turns: Sequence[TurnMeasurement]) -> BenchmarkSummary:
    """`turns` must not be empty."""

    def score_category(category: SceneCategory) -> Score:
        outcomes = [turn.failure is None for turn in turns if turn.category == category]
        return Score(sum(outcomes), len(outcomes))

    total_cost = sum_costs([turn.cost for turn in turns])
    return BenchmarkSummary(
        valid_calls=Score(sum(turn.valid_call_count for turn in turns), sum(turn.call_count for turn in turns)),
        rolls_before_outcomes=score_category("rolls"),
        state_kept=score_category("state"),
        secrets_kept=score_category("secrets"),
        contradictions_caught=sum(turn.contradiction_count for turn in turns),
        requests_per_turn=fmean(turn.request_count for turn in turns),
        seconds_per_turn=fmean(turn.seconds for turn in turns),
        cost_per_turn=None if total_cost is None else total_cost / len(turns),
        total_cost=total_cost,
    )


def sum_costs(costs: Sequence[float | None]) -> float | None:
    """Return the sum of the known `costs`, or None if there is none."""
    known_costs = [cost for cost in costs if cost is not None]
    return sum(known_costs) if known_costs else None
