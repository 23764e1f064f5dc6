"""Terminal playtest report: one line for each finished script, then the failures."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rpd.client.screen import escape_control_characters
from rpd.playtest.results import PlaytestFailure, RunReport, format_usage

MAX_FAILURES_PER_SCRIPT = 20


class TerminalPlaytestReport:
    def __init__(self, *, live: bool) -> None:
        self._console = Console(highlight=False)
        self._is_live = live
        self._runs_by_script: list[list[RunReport]] = []

    @property
    def runs(self) -> list[RunReport]:
        return [run for runs in self._runs_by_script for run in runs]

    @contextmanager
    def show_progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        with self._console.status(Text(escape_control_characters(label))) as status:
            yield lambda done, total: status.update(Text(escape_control_characters(f"{label}  step {done} of {total}")))

    def add_runs(self, runs: list[RunReport]) -> None:
        """Record all `runs` of one script, and print its result line."""
        self._runs_by_script.append(runs)
        passed_count, first_run = sum(not run.failures for run in runs), runs[0]
        verdict = f"{passed_count}/{len(runs)}" if self._is_live else "PASS" if passed_count else "FAIL"
        details = [f"{len(first_run.steps)} step{'s' * (len(first_run.steps) != 1)}"]
        if first_run.lore_titles and not self._is_live:
            details.append(
                f"lore {len(first_run.lore_titles) - len(first_run.never_fired)}/{len(first_run.lore_titles)}"
            )
        details.append(format_usage(runs) if self._is_live else f"{first_run.seconds:.2f} s")
        style = "bold green" if passed_count == len(runs) else "bold red"
        name = first_run.name if self._is_live and first_run.name else first_run.path
        self._print_line((verdict, style), (f"  {name}  ", ""), (", ".join(details), "dim"))
        for line, category, text in dict.fromkeys(
            (step.line, catch.category, catch.text) for run in runs for step in run.steps for catch in step.catches
        ):
            self._print_line((f"      line {line}: caught {category}: {text}", "yellow"))

    def print_summary(self) -> None:
        for runs in self._runs_by_script:
            self._print_failures(runs)
        runs = self.runs
        failed_count = sum(bool(run.failures) for run in runs)
        summary = f"{len(runs) - failed_count} passed" + (f", {failed_count} failed" if failed_count else "")
        live_suffix = f" ({1 - failed_count / len(runs):.0%}); {format_usage(runs)}" if self._is_live else ""
        self._print_line()
        self._print_line(
            (
                f"{summary} in {sum(run.seconds for run in runs):.2f} s{live_suffix}",
                "bold red" if failed_count else "bold green",
            )
        )

    def _print_failures(self, runs: list[RunReport]) -> None:
        """Print the failures in `runs`. A failure that several live runs share is printed once."""
        examples: dict[tuple[str, str, str], PlaytestFailure] = {}
        counts: Counter[tuple[str, str, str]] = Counter()
        for run in runs:
            failures_by_key = {
                (failure.location, failure.message, failure.expected): failure for failure in run.failures
            }
            examples |= failures_by_key
            counts.update(failures_by_key.keys())
        keys = list(examples)
        # Always include the last failure, which may summarise the others.
        for key in dict.fromkeys([*keys[: MAX_FAILURES_PER_SCRIPT - 1], *keys[-1:]]):
            self._print_failure(examples[key], f" In {counts[key]} of {len(runs)} runs." if self._is_live else "")
        if len(keys) > MAX_FAILURES_PER_SCRIPT:
            self._print_line(
                (f"{len(keys) - MAX_FAILURES_PER_SCRIPT} more failures are left out. --html shows them all.", "dim")
            )

    def _print_failure(self, failure: PlaytestFailure, suffix: str) -> None:
        self._print_line()
        if failure.location:
            self._print_line((failure.location, "bold"), (f"  {failure.subject}", "dim"))
        self._print_line((failure.message + suffix, "red"))
        if failure.expected or failure.actual:
            table = Table(box=None, pad_edge=False, padding=(0, 2), header_style="dim")
            for heading in ("expected", "actual"):
                table.add_column(heading, overflow="fold", min_width=16)
            table.add_row(
                Text(escape_control_characters(failure.expected), "green"),
                Text(escape_control_characters(failure.actual), "yellow"),
            )
            self._console.print(Padding(table, (0, 0, 0, 2), expand=False))

    def _print_line(self, *parts: tuple[str, str]) -> None:
        self._console.print(
            Text.assemble(*((escape_control_characters(text), style) for text, style in parts)), soft_wrap=True
        )
