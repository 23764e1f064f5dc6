"""Load and run one script, and report its result."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rpd.errors import RpdError
from rpd.game.lore.book import LORE, WorldBook
from rpd.playtest import snapshot
from rpd.playtest.actions import iter_setup_actions
from rpd.playtest.environment import PlaytestEnvironment, create_environment
from rpd.playtest.live import LiveModels
from rpd.playtest.loading import LoadedScript, load_script
from rpd.playtest.matching import Mismatch
from rpd.playtest.playtest_model import PlaytestModel
from rpd.playtest.results import PlaytestFailure, RunReport, StepReport
from rpd.playtest.snapshot import RequestSnapshot
from rpd.playtest.step_executor import StepExecutor

REQUESTS_KEY_PATH = ("setup", "requests")


@dataclass(frozen=True)
class RunOptions:
    live: LiveModels | None = None
    update: bool = False
    """Write the requests snapshot instead of comparing against it."""
    on_progress: Callable[[int, int], None] = lambda _done, _total: None


async def run_script(path: Path, options: RunOptions | None = None) -> RunReport:
    """Run the script at `path`. Errors in the script are returned as failures, not raised."""
    run, options, start_time = RunReport(path), options or RunOptions(), time.monotonic()
    try:
        loaded = await asyncio.to_thread(load_script, path)
    except RpdError as error:
        run.other_failures.append(PlaytestFailure("", "", error.message))
        return run
    model = PlaytestModel(options.live.dm if options.live else None)
    run.name, run.usage = loaded.script.name, model.usage
    async with create_environment(loaded.script.setup, path.parent, model) as environment:
        await _ScriptRun(loaded, environment, options, run).run_steps()
    run.seconds = time.monotonic() - start_time
    return run


class _ScriptRun:
    def __init__(
        self, loaded: LoadedScript, environment: PlaytestEnvironment, options: RunOptions, run: RunReport
    ) -> None:
        self._loaded, self._environment, self._options, self._report = loaded, environment, options, run
        self._executor = StepExecutor(environment, options.live)
        self._snapshot: RequestSnapshot | None = None
        name = None if options.live else environment.setup.requests
        self._snapshot_path = environment.script_directory / name if name else None

    async def run_steps(self) -> None:
        if await self._run_setup():
            turns = self._loaded.script.turns
            for index in range(len(turns)):
                await self._run_step(index)
                self._options.on_progress(index + 1, len(turns))
            await self._finish_run()

    async def _run_setup(self) -> bool:
        setup_actions = list(iter_setup_actions(self._environment))
        if self._snapshot_path and not self._options.update:
            setup_actions.append((REQUESTS_KEY_PATH[1:], self._read_snapshot))
        for key_path, action in setup_actions:
            try:
                await action()
            except RpdError as error:
                self._report.other_failures.append(self._to_failure(Mismatch(("setup", *key_path), error.message)))
                return False
        return True

    async def _read_snapshot(self) -> None:
        assert self._snapshot_path
        self._snapshot = await asyncio.to_thread(RequestSnapshot, self._snapshot_path)

    async def _run_step(self, index: int) -> None:
        step, key_path, requests = (
            self._loaded.script.turns[index],
            ("turns", index),
            self._environment.model.requests,
        )
        request_offset, reported_count = (
            len(requests),
            len(self._environment.events) if self._environment.is_waiting else 0,
        )
        result, mismatches = await self._executor.run_step(step, key_path)
        for mismatch in self._snapshot.compare_requests(requests) if self._snapshot else ():
            mismatches.append(Mismatch(key_path, mismatch.message, mismatch.expected, mismatch.actual))
        last_reported_seq = result.events[reported_count - 1].seq if reported_count else 0
        items = [item for item in result.items if item.id > last_reported_seq]
        catches = [] if self._environment.is_waiting else result.catches
        line, failures = self._loaded.document.get_line_number(key_path), list(map(self._to_failure, mismatches))
        self._report.steps.append(
            StepReport(step.title, line, items, requests[request_offset:], result.lore_fired, failures, catches)
        )

    async def _finish_run(self) -> None:
        requests, mismatches = self._environment.model.requests, self._executor.drain_unused_replies()
        last_step = self._loaded.script.turns[-1]
        if self._environment.is_waiting and last_step.expect.status != "waiting":
            key_path = ("turns", len(self._report.steps) - 1)
            mismatches.append(Mismatch(key_path, "A call still waits. Add a step with `approve` or `roll`."))
        if self._snapshot:
            mismatches += [
                Mismatch(REQUESTS_KEY_PATH, mismatch.message, mismatch.expected, mismatch.actual)
                for mismatch in self._snapshot.finish_comparison(requests)
            ]
        elif self._snapshot_path:
            try:
                await asyncio.to_thread(self._snapshot_path.write_bytes, snapshot.dump_snapshot(requests))
            except OSError as error:
                mismatches.append(
                    Mismatch(REQUESTS_KEY_PATH, f"{self._snapshot_path} cannot be written: {error.strerror}.")
                )
        self._report.other_failures += map(self._to_failure, mismatches)
        book = await asyncio.to_thread(WorldBook.from_records, self._environment.session.log.state.records[LORE])
        entries = (section.entry for section in book.index.sections.values())
        self._report.lore_titles = list(dict.fromkeys(entry.title for entry in entries if entry.text))

    def _to_failure(self, mismatch: Mismatch) -> PlaytestFailure:
        location = f"{self._loaded.path}:{self._loaded.document.get_line_number(mismatch.key_path)}"
        names = [part for part in mismatch.key_path if isinstance(part, str) and part not in ("turns", "expect")]
        return PlaytestFailure(location, ".".join(names), mismatch.message, mismatch.expected, mismatch.actual)
