"""The benchmark subprocess of the daemon.

It reads a `BenchmarkPlan` as one JSON line, and writes a `BenchmarkReport` line after each scene and at the end. EOF
on stdin cancels the run, so that it also stops when the daemon is killed.
"""

import asyncio
import os
import sys
from threading import Thread

from pydantic import TypeAdapter
from pydantic_core import to_json

from rpd.daemon.logs import configure_logs
from rpd.features.model_benchmark.plan import BenchmarkPlan
from rpd.features.model_benchmark.report import BenchmarkReport
from rpd.playtest.benchmark.runner import run_benchmark


def _write_report(report: BenchmarkReport) -> None:
    sys.stdout.buffer.write(to_json(report) + b"\n")
    sys.stdout.buffer.flush()


def _cancel_on_eof(task: asyncio.Task[BenchmarkReport]) -> None:
    os.read(sys.stdin.fileno(), 1)
    task.get_loop().call_soon_threadsafe(task.cancel)


async def _run_until_eof(plan: BenchmarkPlan) -> None:
    task = asyncio.create_task(run_benchmark(plan, _write_report))
    Thread(target=_cancel_on_eof, args=[task], daemon=True).start()
    _write_report(await task)


if __name__ == "__main__":
    configure_logs("text", "error")
    asyncio.run(_run_until_eof(TypeAdapter(BenchmarkPlan).validate_json(sys.stdin.buffer.readline())))
