"""Token latency from the model to each of 6 players, by the number of tables that stream concurrently."""

import asyncio
import re
from statistics import quantiles

from benchmarks.harness import clocks
from benchmarks.harness.model import CHUNKS_PER_SECOND
from tests.support.seats import invite_player

BASE_SIZE = 3
LANGUAGES = ["English"]
PLAYER_COUNT, TOKENS_PER_PARAGRAPH = 6, 40
STREAMS = {"HTTP": "/api/sessions/{}/events", "the page's stream": "/play/{}/events"}
TIMESTAMP_PATTERN = re.compile(rb'"kind":"text","text":"t(\d+\.\d)')


def generate_timestamp_tokens(count):
    """Yield `count` tokens, each containing the time at which it is sent."""
    for number in range(1, count + 1):
        yield f"t{clocks.get_wall_ms():.1f}" + (" " if number % TOKENS_PER_PARAGRAPH else "\n\n")


async def measure_latencies(player, path, barrier, latencies):
    async with player.rpd.request_raw("GET", path.format(player.id)) as response:
        await barrier.wait()
        async for line in response.content:
            if match := TIMESTAMP_PATTERN.search(line):
                latencies.append(clocks.get_wall_ms() - float(match[1]))
            elif line.startswith(b"event: turn_ended"):
                return


async def measure_stream(bench, tables, stream_name, path):
    latencies, barrier = [], asyncio.Barrier(len(tables) * PLAYER_COUNT + 1)
    bench.model.script.extend(generate_timestamp_tokens(CHUNKS_PER_SECOND * (1 if bench.quick else 3)) for _ in tables)
    async with asyncio.TaskGroup() as group:
        for player in (player for table in tables for player in table):
            group.create_task(measure_latencies(player, path, barrier, latencies))
        await barrier.wait()
        cpu = bench.get_daemon_cpu_ms()
        for table, turn in zip(tables, bench.take_turns(len(tables)), strict=True):
            group.create_task(table[0].send_message(turn.player_text))
    percentiles = quantiles(latencies, n=100)
    bench.record_value("Median delay", percentiles[49], "ms by the clock", through=stream_name)
    bench.record_value("95th percentile", percentiles[94], "ms by the clock", through=stream_name)
    bench.record_value("CPU time", bench.get_daemon_cpu_ms() - cpu, "ms", through=stream_name)


async def run_benchmark(bench):
    games = [await bench.create_game() for _ in range(bench.size)]
    tables = [[await invite_player(game, f"Guest {number}") for number in range(PLAYER_COUNT)] for game in games]
    for stream_name, path in STREAMS.items():
        await measure_stream(bench, tables, stream_name, path)
