"""A game's gallery, by the number of pictures. The browser opens the page as well."""

from benchmarks.interfaces import Http, list_interfaces
from tests.support.images import build_image, upload_asset

BASE_SIZE = 100


async def run_benchmark(bench):
    game = await bench.create_game()

    async def upload_image(name):
        await upload_asset(game, build_image(tuple(bench.random.randbytes(3))), kind="scene", label=name)

    async with Http(bench, game) as client:
        await client.measure_feature("Upload a picture", upload_image, bench.create_workload(entries=bench.size).lore)
        await client.measure_turns(bench.take_turns(bench.repeats))
    for interface in list_interfaces(bench, "list_pictures"):
        async with interface(bench, game) as client:
            await client.open()
            await client.measure_feature("List the pictures", client.list_pictures, once=True)
