"""Store a game's requests in a snapshot file, and diff a later run against it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rpd.errors import Invalid, NotFound
from rpd.playtest.loading import read_bytes
from rpd.playtest.matching import EMPTY_PLACEHOLDER, Mismatch
from rpd.playtest.request_capture import CapturedRequest

MAX_DIFF_LINES = 40


@dataclass(frozen=True)
class RequestDelta:
    """The parts of a request that differ from the previous request."""

    kept: int
    messages: tuple[str, ...]
    system: str | None = None
    tools: str | None = None


SNAPSHOT_ADAPTER = TypeAdapter(list[RequestDelta])


def iter_request_deltas(requests: Iterable[CapturedRequest]) -> Iterator[RequestDelta]:
    system = tools = ""
    for request in requests:
        delta = RequestDelta(request.kept, request.messages[request.kept :])
        delta = delta if request.system == system else replace(delta, system=request.system)
        yield delta if request.tools == tools else replace(delta, tools=request.tools)
        system, tools = request.system, request.tools


def dump_snapshot(requests: Iterable[CapturedRequest]) -> bytes:
    return SNAPSHOT_ADAPTER.dump_json(list(iter_request_deltas(requests)), indent=1, exclude_none=True) + b"\n"


class RequestSnapshot:
    """Compares requests with a snapshot. A change persists in later requests, so it is reported only once."""

    def __init__(self, path: Path) -> None:
        """Load the snapshot at `path`. Blocks."""
        if not path.exists():
            raise NotFound("no_snapshot", f"{path} does not exist yet. Run with --update to write it.")
        try:
            self._deltas = SNAPSHOT_ADAPTER.validate_json(read_bytes(path))
        except ValidationError as error:
            raise Invalid("damaged_snapshot", f"{path} holds no requests. Run with --update.") from error
        self._expected_parts: tuple[str, ...] = ("", "")
        self._reported_parts: set[str] = set()
        self._compared_count = 0
        self.changed_numbers: list[int] = []
        """The 1-based numbers of the requests that differ."""

    def compare_requests(self, requests: Sequence[CapturedRequest]) -> Iterator[Mismatch]:
        """Yield mismatches for the requests not yet compared. `requests` is all requests of the run so far."""
        for request in requests[self._compared_count : len(self._deltas)]:
            old, new = self._apply_next_delta(), request.parts
            if old != new:
                self.changed_numbers.append(self._compared_count)
                yield from self._diff_parts(old, new)

    def finish_comparison(self, requests: Sequence[CapturedRequest]) -> Iterator[Mismatch]:
        if len(requests) != len(self._deltas):
            yield Mismatch((), "The number of requests changed.", str(len(self._deltas)), str(len(requests)))
        if self.changed_numbers:
            message = (
                f"{len(self.changed_numbers)} of {len(requests)} requests changed: "
                f"{_format_ranges(self.changed_numbers)}."
            )
            yield Mismatch((), f"{message} If that is as you meant it, run with --update.")

    def _apply_next_delta(self) -> tuple[str, ...]:
        delta, (system, tools, *messages) = self._deltas[self._compared_count], self._expected_parts
        system = system if delta.system is None else delta.system
        tools = tools if delta.tools is None else delta.tools
        self._expected_parts = (system, tools, *messages[: delta.kept], *delta.messages)
        self._compared_count += 1
        return self._expected_parts

    def _diff_parts(self, old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[Mismatch]:
        skipped_parts = self._reported_parts | (set(old) & set(new))
        before, after = (
            [line for part in side if part not in skipped_parts for line in part.splitlines()] for side in (old, new)
        )
        self._reported_parts |= set(old) ^ set(new)
        if lines := list(unified_diff(before, after, n=1, lineterm=""))[2:]:
            yield Mismatch(
                (),
                f"Request {self._compared_count} changed.",
                _format_diff_side(lines, "-"),
                _format_diff_side(lines, "+"),
            )


def _format_diff_side(diff: list[str], prefix: str) -> str:
    lines = [f"{line[0]} {line[1:]}" for line in diff if line[0] in (" ", prefix)]
    overflow = [f"… and {len(lines) - MAX_DIFF_LINES} more lines"] if len(lines) > MAX_DIFF_LINES else []
    return "\n".join(lines[:MAX_DIFF_LINES] + overflow) or EMPTY_PLACEHOLDER


def _format_ranges(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(first) if first == last else f"{first} to {last}" for first, last in runs)
