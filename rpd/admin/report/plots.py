"""Plot geometry in percent of the plot area, so that the page can scale a plot without scaling its text."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

type ValueFormatter = Callable[[float], str]
BAR_WIDTH_FRACTION, MAX_BAR_WIDTH_PERCENT = 0.78, 7.0
MAX_LABELS = 7


@dataclass(frozen=True)
class Bar:
    x: float
    y: float
    width: float
    height: float
    series: int
    tip: str


@dataclass(frozen=True)
class Plot:
    series: Sequence[str]
    bars: Sequence[Bar]
    levels: Sequence[tuple[float, str]]
    labels: Sequence[tuple[float, str]]
    band: tuple[float, float] | None
    """The top and the height of the highlighted band."""


def build_stacked_plot(
    columns: Mapping[str, Sequence[float]],
    series: Sequence[str],
    format_value: ValueFormatter,
    *,
    min_axis_value: float = 0,
    band: tuple[float, float] | None = None,
) -> Plot | None:
    """Each of `columns` has one value for each of `series`. Return None if there is nothing to draw."""
    max_value = max([min_axis_value, *map(sum, columns.values()), *(band or ())])
    if not (columns and max_value):
        return None
    step = _round_step(max_value / 4)
    step_count = math.ceil(max_value / step)
    scale, slot = 100 / (step_count * step), 100 / len(columns)
    width, bars = min(slot * BAR_WIDTH_FRACTION, MAX_BAR_WIDTH_PERCENT), []
    for column_index, (label, values) in enumerate(columns.items()):
        top = 100.0
        for index, value in enumerate(values):
            top -= value * scale
            if value:
                tooltip = f"{label} · {series[index]}: {format_value(value)}"
                bars.append(Bar((column_index + 0.5) * slot - width / 2, top, width, value * scale, index, tooltip))
    label_interval = math.ceil(len(columns) / MAX_LABELS)
    return Plot(
        series,
        bars,
        [(100 - level * step * scale, format_value(level * step)) for level in range(step_count + 1)],
        [
            ((column_index + 0.5) * slot, label.partition(" to ")[0])
            for column_index, label in enumerate(columns)
            if column_index % label_interval == 0
        ],
        band and (100 - band[1] * scale, (band[1] - band[0]) * scale),
    )


def format_compact_number(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= 0.9995 * size:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def format_dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else "$" + f"{amount:.5f}".rstrip("0").ljust(4, "0")


def format_percent(percentage: float) -> str:
    return f"{percentage:.0f}%"


def _round_step(min_step: float) -> float:
    magnitude = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
