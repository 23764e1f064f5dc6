"""Concurrent games with 200 lore entries each, by the number of games. The daemon needs a free core."""

import asyncio

from benchmarks.harness import clocks
from benchmarks.interfaces import Http

BASE_SIZE = 2


async def play_turns(client, turns):
    for turn in turns:
        await client.say(turn.player_text)


async def run_benchmark(bench):
    workload, games = bench.create_workload(), [await bench.create_game() for _ in range(bench.size)]
    for game in games:
        await game.post("/import", workload.world_book.encode(), name="world.md")
    turns = list(workload.generate_turns(2 * bench.repeats))
    cpu, started_at = bench.get_daemon_cpu_ms(), clocks.get_wall_ms()
    await asyncio.gather(*(play_turns(Http(bench, game), turns) for game in games))
    turn_count = len(games) * len(turns)
    bench.record_value("Turns", turn_count * 1000 / (clocks.get_wall_ms() - started_at), "a second", at_least=50)
    bench.record_value("A turn", (bench.get_daemon_cpu_ms() - cpu) / turn_count, "ms")
    bench.record_memory()
