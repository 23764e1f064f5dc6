"""Run one benchmark case: a language and size, with a temporary home and a daemon process."""

import asyncio
import random
import sys
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import aiohttp
from yarl import URL

from benchmarks.harness import clocks, stalls
from benchmarks.harness.model import BenchmarkModelServer
from benchmarks.harness.report import Measurement
from benchmarks.workload import Workload
from tests.support.process import RpdProcess


@dataclass(frozen=True)
class BenchmarkCase:
    language: str
    size: int
    seed: int
    quick: bool


class BenchmarkRun:
    def __init__(self, case, directory, browser):
        self.language, self.size, self.seed, self.quick = case.language, case.size, case.seed, case.quick
        self.repeats = 3 if case.quick else 5
        self.directory, self.browser = directory, browser
        self.random = random.Random(case.seed)
        self.measurements = []
        self._turns = self.create_workload().generate_turns(sys.maxsize)
        self.model = BenchmarkModelServer(self.take_turns(1)[0].narration)
        self._is_daemon_running = False

    @cached_property
    def rpd(self):
        return RpdProcess(self.directory / "home", self.model)

    def create_workload(self, **options):
        return Workload(self.language, self.seed, **options)

    def take_turns(self, count):
        """Return the next `count` turns of an endless campaign."""
        return [next(self._turns) for _ in range(count)]

    def record_value(self, name, value, unit, **details):
        self.measurements.append(Measurement(name, value, unit, **details))

    def record_times(self, name, spans, **details):
        """Record the medians of `spans`, which are (CPU, wall) pairs."""
        cpu, wall = map(median, zip(*spans, strict=True))
        self.record_value(name, cpu, "ms", wall=wall, **details)

    def record_memory(self, name="Resident memory", **details):
        self.record_value(name, clocks.read_resident_megabytes(self.rpd.process.pid), "MB", **details)

    def get_daemon_cpu_ms(self):
        return clocks.get_process_cpu_ms(self.rpd.process.pid) if self._is_daemon_running else 0

    async def start_daemon(self):
        await self.rpd.start()
        self._is_daemon_running = True

    async def ensure_daemon(self):
        """Start the daemon if needed, and play a warm-up turn so that measurements exclude import time."""
        if not self._is_daemon_running:
            await self.start_daemon()
            await (await self.rpd.new_game()).say("We begin.")

    async def stop_daemon(self):
        if self._is_daemon_running:
            self.rpd.process.terminate()
            await self.rpd.process.wait()
            self._is_daemon_running = False

    async def create_game(self):
        await self.ensure_daemon()
        return await self.rpd.new_game()

    @asynccontextmanager
    async def measure_max_stall(self, name, **details):
        command = sys.executable, "-I", stalls.__file__, URL(self.rpd.url).authority
        pinger = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)
        try:
            await pinger.stdout.readline()
            yield
        finally:
            pinger.stdin.close()
            max_latency = await pinger.stdout.read()
            await pinger.wait()
        self.record_value(name, float(max_latency), "ms by the clock", **details)


async def run_case(group, case, browser):
    with TemporaryDirectory() as directory:
        bench = BenchmarkRun(case, Path(directory), browser)
        async with (
            bench.model.run_server(),
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http,
        ):
            bench.rpd.http = http
            try:
                await group.run_benchmark(bench)
            finally:
                await bench.stop_daemon()
    return bench.measurements
