"""Games that are each played for one turn, by the number of games. Memory should stay constant."""

import asyncio

BASE_SIZE = 200
LANGUAGES = ["English"]
CONCURRENCY = 5


async def play_single_turn(bench, turn):
    await (await bench.create_game()).say(turn.player_text)


async def run_benchmark(bench):
    await bench.ensure_daemon()
    for quarter in range(1, 5):
        for _ in range(1 if bench.quick else bench.size // 4 // CONCURRENCY):
            await asyncio.gather(*(play_single_turn(bench, turn) for turn in bench.take_turns(CONCURRENCY)))
        bench.record_memory(f"Resident memory after {quarter * 25}% of them")
