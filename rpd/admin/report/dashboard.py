"""Derives the figures and plots of the report page from `UsageStatistics`."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from rpd.admin.report.plots import (
    Plot,
    ValueFormatter,
    build_stacked_plot,
    format_compact_number,
    format_dollars,
    format_percent,
)
from rpd.admin.report.usage_statistics import (
    BLOCK_CATEGORIES,
    DECISIONS,
    OTHER_CATEGORY,
    TurnStatistics,
    UsageStatistics,
)
from rpd.game.dice.groups import FATE_FACES

MAX_BARS = 48
MAX_DIE_PLOTS, MAX_FACE_BARS = 6, 20
INJECTION_CATEGORIES = (*BLOCK_CATEGORIES.values(), OTHER_CATEGORY)


@dataclass(frozen=True)
class DiePlot:
    name: str
    throws: int
    mean: float
    fair_mean: float
    plot: Plot | None


class Dashboard:
    def __init__(self, statistics: UsageStatistics) -> None:
        self.statistics = statistics
        self.created_at = datetime.now().astimezone()
        self.turns_per_bar = math.ceil(len(statistics.turns) / MAX_BARS) or 1

    def list_figures(self) -> list[tuple[str, str]]:
        statistics, tokens = self.statistics, _sum_tokens(self.statistics.turns)
        cost = sum(sum(turn.costs.values()) for turn in statistics.turns)
        return [
            ("Turns played", f"{statistics.endings.total():,}"),
            ("Requests", f"{statistics.requests:,}"),
            ("Tokens", format_compact_number(tokens["input"] + tokens["output"])),
            ("From the cache", format_percent(_compute_cached_percent(statistics.turns)) if tokens["input"] else "–"),
            ("Cost", format_dollars(cost) if statistics.unpriced < statistics.requests else "–"),
            ("Tool calls", f"{statistics.calls.total():,}"),
        ]

    def build_token_plot(self) -> Plot | None:
        def get_values(turn: TurnStatistics) -> list[float]:
            cached = turn.tokens["cached"]
            return [cached, max(turn.tokens["input"] - cached, 0), turn.tokens["output"]]

        return self._build_mean_plot(get_values, ("Cached input", "New input", "Output"), format_compact_number)

    def build_cost_plot(self) -> Plot | None:
        categories = ("Model", "Pictures")
        return self._build_mean_plot(
            lambda turn: [turn.costs.get(category, 0) for category in categories], categories, format_dollars
        )

    def build_cache_plot(self) -> Plot | None:
        columns = {label: [_compute_cached_percent(turns)] for label, turns in self._group_turns().items()}
        return (
            build_stacked_plot(columns, ("Cached",), format_percent, min_axis_value=100)
            if _sum_tokens(self.statistics.turns)
            else None
        )

    def build_injection_plot(self) -> Plot | None:
        return self._build_mean_plot(
            lambda turn: [turn.injected[kind] for kind in INJECTION_CATEGORIES],
            INJECTION_CATEGORIES,
            format_compact_number,
        )

    def list_decisions(self) -> list[tuple[str, Counter[str]]]:
        return [(name, self.statistics.decisions.get(name, Counter())) for name in DECISIONS]

    def count_catches(self) -> int:
        return sum(actions.total() for actions in self.statistics.catches.values())

    def build_die_plots(self) -> list[DiePlot]:
        """Return plots for the MAX_DIE_PLOTS most frequently rolled dice."""
        by_frequency = sorted(self.statistics.faces.items(), key=lambda die: -die[1].total())
        return [
            _build_die_plot(sides, face_counts) for sides, face_counts in by_frequency[:MAX_DIE_PLOTS] if face_counts
        ]

    def _build_mean_plot(
        self,
        get_values: Callable[[TurnStatistics], Sequence[float]],
        series: Sequence[str],
        format_value: ValueFormatter,
    ) -> Plot | None:
        columns = {
            label: [sum(values) / len(turns) for values in zip(*map(get_values, turns), strict=True)]
            for label, turns in self._group_turns().items()
        }
        return build_stacked_plot(columns, series, format_value)

    def _group_turns(self) -> dict[str, Sequence[TurnStatistics]]:
        turns, size = self.statistics.turns, self.turns_per_bar
        numbers = [turn.number for turn in turns] if self.statistics.sessions == 1 else range(1, len(turns) + 1)
        return {
            _format_range(numbers[index : index + size]): turns[index : index + size]
            for index in range(0, len(turns), size)
        }


def _sum_tokens(turns: Sequence[TurnStatistics]) -> Counter[str]:
    return sum((turn.tokens for turn in turns), Counter())


def _compute_cached_percent(turns: Sequence[TurnStatistics]) -> float:
    tokens = _sum_tokens(turns)
    return min(100 * tokens["cached"] / tokens["input"], 100) if tokens["input"] else 0


def _format_range(numbers: Sequence[int]) -> str:
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else str(numbers[0])


def _build_die_plot(sides: int | str, face_counts: Counter[int]) -> DiePlot:
    faces = range(1, sides + 1) if isinstance(sides, int) else FATE_FACES
    size, roll_count = math.ceil(len(faces) / MAX_FACE_BARS), face_counts.total()
    bar_counts: Counter[int] = Counter()
    for face, count in face_counts.items():
        bar_counts[(face - faces[0]) // size] += count
    columns = {
        _format_range(faces[index : index + size]): [bar_counts[index // size]] for index in range(0, len(faces), size)
    }
    probability = size / len(faces)
    expected, spread = roll_count * probability, 2 * math.sqrt(roll_count * probability * (1 - probability))
    plot = build_stacked_plot(
        columns,
        ("Throws",),
        format_compact_number,
        min_axis_value=4,
        band=(max(expected - spread, 0), expected + spread),
    )
    mean = sum(face * count for face, count in face_counts.items()) / roll_count
    return DiePlot(f"d{sides}", roll_count, mean, (faces[0] + faces[-1]) / 2, plot)
