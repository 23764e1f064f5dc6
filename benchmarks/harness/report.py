"""Format a group's measurements with one column for each case."""

from dataclasses import dataclass

LEGEND = """\
Times are medians of CPU time, with the time by the clock in brackets. CPU time is the daemon's, plus the
command's for the CLI and the page's for the browser, but the daemon's alone for "Message to request" and
"A tool step". Growth is a figure over the one to its left. A target must hold in every column."""


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float
    unit: str
    wall: float | None = None
    through: str = ""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def missed(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)


def build_rows(measurements_by_case):
    """Return rows that map each case to its measurement, grouped by feature and then by interface."""
    by_name = {}
    for case, measurements in measurements_by_case.items():
        for measurement in measurements:
            by_name.setdefault(measurement.name, {}).setdefault(measurement.through, {})[case] = measurement
    return [row for by_interface in by_name.values() for row in by_interface.values()]


def compute_growth(row, case):
    """Return the ratio of `case` to the smaller size in its language, or None for the smallest size."""
    smaller = [
        candidate
        for other_case, candidate in row.items()
        if other_case.language == case.language and other_case.size < case.size
    ]
    return row[case].value / smaller[0].value if smaller and smaller[0].value else None


def to_json(measurements_by_case):
    return [
        vars(measurement) | {"language": case.language, "size": case.size, "growth": compute_growth(row, case)}
        for row in build_rows(measurements_by_case)
        for case, measurement in row.items()
    ]


def to_markdown(measurements_by_case, judged):
    """Render a table. If `judged` is True, mark each target as met or missed."""
    cases = list(measurements_by_case)
    larger = {case for case in cases if case.size > cases[0].size}
    header = ["Figure", "Through"]
    for case in cases:
        header += [f"{case.language}, {case.size:,}", *["Growth"] * (case in larger)]
    lines = [[*header, "Target"], ["---", "---", *["--:"] * (len(header) - 2), "---"]]
    for row in build_rows(measurements_by_case):
        first = next(iter(row.values()))
        line = [f"{first.name}, {first.unit}" if first.unit else first.name, first.through]
        for case in cases:
            line += [_format_cell(row[case]), *[_format_ratio(compute_growth(row, case))] * (case in larger)]
        lines.append([*line, _format_target(row, judged)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _format_number(value):
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.1f}"


def _format_cell(measurement):
    return _format_number(measurement.value) + (
        "" if measurement.wall is None else f" ({_format_number(measurement.wall)})"
    )


def _format_ratio(ratio):
    return "" if ratio is None else f"×{ratio:.1f}"


def _format_target(row, judged):
    measurement = next(iter(row.values()))
    bounds = {"≤": measurement.at_most, "≥": measurement.at_least}
    target = ", ".join(f"{sign} {bound:,}" for sign, bound in bounds.items() if bound is not None)
    if not (target and judged):
        return target
    return f"{target}: {'**missed**' if any(candidate.missed for candidate in row.values()) else 'met'}"
