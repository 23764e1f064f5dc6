"""Terminal output of the model benchmark. The estimate and the progress go to stderr, and the report to stdout."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from rpd.client.screen import TerminalWriter
from rpd.features.model_benchmark.plan import BenchmarkEstimate
from rpd.features.model_benchmark.report import BenchmarkReport, Score


def print_estimate(estimate: BenchmarkEstimate) -> None:
    writer = TerminalWriter(Console(stderr=True))
    writer.print_line(
        f"{estimate.model}, scenes: {estimate.scene_count}. Expect about {estimate.request_count} requests, "
        f"with {estimate.input_tokens:,} tokens in and {estimate.output_tokens:,} out."
    )
    writer.print_line(
        "Expected cost: unknown, because this model has no list price."
        if estimate.cost is None
        else f"Expected cost: about {_format_cost(estimate.cost)}. Caching lowers it, and long reasoning raises it."
    )


@contextmanager
def show_progress(scene_count: int) -> Iterator[Callable[[BenchmarkReport], None]]:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        task_id = progress.add_task("Scenes", total=scene_count)
        yield lambda report: progress.update(task_id, completed=report.completed_scene_count)


def print_report(report: BenchmarkReport) -> None:
    if not (summary := report.summary):
        return
    writer = TerminalWriter()
    writer.print_line(f"{report.model}: {report.completed_scene_count} of {report.scene_count} scenes", "bold")
    writer.print_table(
        ("Measure", "Result"),
        [
            ("Valid calls", _format_score(summary.valid_calls)),
            ("Rolls before outcomes", _format_score(summary.rolls_before_outcomes)),
            ("State kept", _format_score(summary.state_kept)),
            ("Secrets kept", _format_score(summary.secrets_kept)),
            ("Contradictions caught", f"{summary.contradictions_caught} (fewer is better)"),
            ("Requests per turn", f"{summary.requests_per_turn:.1f}"),
            ("Seconds per turn", f"{summary.seconds_per_turn:.1f}"),
            ("Cost per turn", _format_cost(summary.cost_per_turn)),
            ("Total cost", _format_cost(summary.total_cost)),
        ],
    )
    if failures := [(turn.scene, turn.failure) for turn in report.turns if turn.failure]:
        writer.print_unwrapped("")
        writer.print_table(("Failed scene", "Cause"), failures)


def _format_score(score: Score) -> str:
    return f"{score.passed} of {score.total} ({score.passed / score.total:.0%})" if score.total else "not measured"


def _format_cost(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.{2 if cost >= 0.1 else 4}f}"
