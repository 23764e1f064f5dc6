"""Starting `rpd serve`, by the number of games in its home."""

from benchmarks.harness import clocks
from tests.support.images import ImageServer

BASE_SIZE = 20
LANGUAGES = ["English"]


async def measure_first_image(bench):
    """Measure the event loop stall while the slow image library is first imported."""
    async with ImageServer() as image_server:
        bench.rpd.environment |= {f"RPD_{name.upper()}": value for name, value in image_server.settings.items()}
        game = await bench.create_game()
        async with bench.measure_max_stall("Longest stall while the first picture is made"):
            await game.call_tool("generate_image", prompt=bench.model.narration[:100])


async def run_benchmark(bench):
    await measure_first_image(bench)
    for turn in bench.take_turns(bench.size):
        await (await bench.create_game()).say(turn.player_text)
    bench.record_memory("Resident memory after a turn in each")
    await bench.stop_daemon()
    started_at = clocks.get_wall_ms()
    await bench.start_daemon()
    await bench.rpd.request_json("GET", "/healthz")
    bench.record_times(
        "Start until the port answers", [(bench.get_daemon_cpu_ms(), clocks.get_wall_ms() - started_at)], at_most=1000
    )
    bench.record_memory("Resident memory before any play")
