"""The card library, by the number of cards. Each is a small PNG with up to 20 lore entries."""

from PIL import Image

from benchmarks.interfaces import Http, list_interfaces
from tests.support.cards import build_book_entry, build_card, build_card_png
from tests.support.images import encode_image

BASE_SIZE = 300
DIRECTORY_COUNT, MAX_ENTRIES, PORTRAIT_SIZE = 20, 20, (100, 150)


def fill_library(bench):
    lore = list(bench.create_workload(entries=bench.size + MAX_ENTRIES).lore.items())
    noise = encode_image(
        Image.frombytes("RGB", PORTRAIT_SIZE, bench.random.randbytes(PORTRAIT_SIZE[0] * PORTRAIT_SIZE[1] * 3))
    )
    for index, (name, text) in enumerate(lore[: bench.size]):
        sampled_lore = bench.random.sample(lore, bench.random.randint(0, MAX_ENTRIES))
        entries = [build_book_entry([key], content) for key, content in sampled_lore]
        path = bench.rpd.home / f"workspace/rp-cards/shelf {index % DIRECTORY_COUNT}/{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            build_card_png(build_card(name, entries=entries, description=text * 5, first_mes=text), image=noise)
        )


async def run_benchmark(bench):
    fill_library(bench)
    async with Http(bench, None) as client:
        await client.measure_feature("List, with no index", client.list_cards, once=True, at_most=1200)
    for interface in list_interfaces(bench, "list_cards"):
        async with interface(bench, None) as client:
            await client.measure_feature("List again", client.list_cards, at_most=20)
    bench.record_memory()
    await bench.stop_daemon()
    async with Http(bench, None) as client:
        await client.measure_feature("List after a restart", client.list_cards, once=True)
