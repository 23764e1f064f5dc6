"""Play with the default preset, by the number of lore entries."""

from benchmarks.interfaces import list_interfaces

BASE_SIZE = 200
TURN_COUNT, STEP_COUNT = 120, 10


async def run_benchmark(bench):
    workload = bench.create_workload(entries=bench.size)
    for interface in list_interfaces(bench, "say"):
        game = await bench.create_game()
        await game.call_tool("rp_session", action="set", world=workload.world)
        await game.post("/import", workload.world_book.encode(), name="world.md")
        async with interface(bench, game) as client:
            await client.open()
            # For the interface with targets, play enough turns to fill the context window.
            count = TURN_COUNT if client.has_targets and not bench.quick else bench.repeats
            *turns, last = workload.generate_turns(count + 1)
            await client.measure_turns(turns, at_most=20)
            calls = [call for turn in workload.generate_turns(5 * STEP_COUNT) for call in turn.calls]
            await client.measure_steps(last, calls[:STEP_COUNT])
            await client.measure_feature("An operation: a roll", client.roll)
            if client.has_targets:
                bench.record_memory(at_most=150)
