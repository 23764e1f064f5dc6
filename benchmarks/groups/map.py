"""A fully discovered map, by the number of places. The browser's time includes opening the page."""

from functools import partial

from benchmarks.interfaces import Http, list_interfaces

BASE_SIZE = 100
MAX_LINK_DISTANCE = 10


async def run_benchmark(bench):
    game, lore = await bench.create_game(), bench.create_workload(entries=bench.size).lore
    names = list(lore)
    places = [{"name": name, "note": note, "discovered": True} for name, note in lore.items()]
    links = [
        {"from": bench.random.choice(names[max(index - MAX_LINK_DISTANCE, 0) : index]), "to": names[index]}
        for index in range(1, len(names))
    ]
    async with Http(bench, game) as client:
        draw = partial(client.call_tool, "map", places=places, links=links, move=names[0])
        await client.measure_feature("Draw it in one call", draw, once=True)
        await client.measure_feature(
            "Travel", lambda name: client.call_tool("map", move=name), bench.random.sample(names, bench.repeats)
        )
        await client.measure_turns(bench.take_turns(bench.repeats))
    for interface in list_interfaces(bench, "show_map"):
        async with interface(bench, game) as client:
            await client.open()
            await client.measure_feature("Show the map", client.show_map, once=True)
