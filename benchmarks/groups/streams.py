"""Games that each stream 30 chunks a second to a listener, by the number of games. Starts are staggered."""

import asyncio
import itertools

from benchmarks.harness import clocks
from benchmarks.harness.model import CHUNKS_PER_SECOND

BASE_SIZE = 10
LANGUAGES = ["English"]


async def stream_turn(game, text, delay):
    await asyncio.sleep(delay)
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": text})
        assert (await stream.wait_for_event("turn_ended"))["status"] == "completed"


async def run_benchmark(bench):
    games = [await bench.create_game() for _ in range(bench.size)]
    seconds, text = 1 if bench.quick else 4, bench.take_turns(1)[0].player_text
    bench.model.script.extend(itertools.repeat(text[:4], seconds * CHUNKS_PER_SECOND) for _ in games)
    delays = [index * seconds / 2 / len(games) for index in range(len(games))]
    async with bench.measure_max_stall("Longest stall", at_most=50):
        cpu, started_at = bench.get_daemon_cpu_ms(), clocks.get_wall_ms()
        await asyncio.gather(*(stream_turn(game, text, delay) for game, delay in zip(games, delays, strict=True)))
        cpu, elapsed_ms = bench.get_daemon_cpu_ms() - cpu, clocks.get_wall_ms() - started_at
    bench.record_value("Behind the model at the end", elapsed_ms - (delays[-1] + seconds) * 1000, "ms by the clock")
    bench.record_value("CPU time, with the pings that find stalls", cpu, "ms")
    bench.record_memory()
