"""Runs one benchmark at a time in a subprocess, and holds its latest report in memory.

The playtest environment unsets the `RPD_*` variables of its process, so it cannot run inside the daemon.
"""

import asyncio
from asyncio.subprocess import DEVNULL
from contextlib import suppress
from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_core import to_json

from rpd.errors import Conflict
from rpd.features.model_benchmark.plan import BenchmarkPlan
from rpd.features.model_benchmark.report import BenchmarkReport
from rpd.loop.events import ErrorInfo
from rpd.sessions.services import Services
from rpd.workers import kill_worker, start_worker

WORKER_MODULE = "rpd.playtest.benchmark.worker"
WORKER_EXIT_TIMEOUT_SECONDS = 10
MAX_REPORT_BYTES = 1 << 20
WORKER_FAILURE = ErrorInfo("benchmark_failed", "The benchmark process exited early. Run `rpd benchmark-model`.")


class BenchmarkService:
    def __init__(self, services: Services) -> None:
        self.report: BenchmarkReport | None = None
        self._task: asyncio.Task[BenchmarkReport] | None = None
        services.closing.push_async_callback(self.cancel_run)

    def start_run(self, plan: BenchmarkPlan) -> None:
        if self.report and self.report.status == "running":
            raise Conflict("benchmark_running", "A benchmark is already running.")
        self.report = BenchmarkReport(plan.endpoint.model, len(plan.scene_paths))
        self._task = asyncio.create_task(self._run_worker(plan))
        self._task.add_done_callback(self._finalize_report)

    async def cancel_run(self) -> None:
        if self._task:
            if not self._task.cancelling():
                self._task.cancel()
            await asyncio.wait([self._task])

    async def _run_worker(self, plan: BenchmarkPlan) -> BenchmarkReport:
        """Return the final report after the worker has exited. Raise `ValidationError` if it exits without one."""
        # The worker's stderr is discarded, because a traceback may contain the API key.
        worker = await start_worker(WORKER_MODULE, stderr=DEVNULL, limit=MAX_REPORT_BYTES)
        assert worker.stdin and worker.stdout
        try:
            worker.stdin.write(to_json(plan) + b"\n")
            adapter = TypeAdapter(BenchmarkReport)
            while (report := adapter.validate_json(await worker.stdout.readline())).status == "running":
                self.report = report
            return report
        finally:
            worker.stdin.close()  # On EOF, the worker aborts its request and deletes its temporary home.
            with suppress(TimeoutError):
                await asyncio.wait_for(worker.wait(), WORKER_EXIT_TIMEOUT_SECONDS)
            await kill_worker(worker)

    def _finalize_report(self, task: asyncio.Task[BenchmarkReport]) -> None:
        assert self.report
        if task.cancelled():
            self.report = replace(self.report, status="cancelled")
        elif task.exception():
            self.report = replace(self.report, status="failed", error=WORKER_FAILURE)
        else:
            self.report = task.result()
