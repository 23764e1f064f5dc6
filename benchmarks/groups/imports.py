"""Importing lore and playing with it, by the number of entries. Each import is timed once."""

from benchmarks.interfaces import list_interfaces
from tests.support.cards import build_book_entry, build_card, build_card_png, build_world_entry, build_world_info

BASE_SIZE = 1_000


def shuffle_lore(bench, lore):
    """Return (keys, text) pairs, shuffled on each call so that no import benefits from a cache."""
    return zip(([title] for title in lore), bench.random.sample(list(lore.values()), len(lore)), strict=True)


def write_lorebook(bench, lore):
    path = bench.directory / "lore.json"
    path.write_bytes(build_world_info(*(build_world_entry(*pair) for pair in shuffle_lore(bench, lore))))
    return path


def build_card_with_lore(bench, lore):
    return build_card_png(build_card(entries=[build_book_entry(*pair) for pair in shuffle_lore(bench, lore)]))


async def run_benchmark(bench):
    workload = bench.create_workload(entries=bench.size)
    game = await bench.create_game()
    data = build_card_with_lore(bench, workload.lore)
    async with bench.measure_max_stall("Longest stall while a card with this lore is imported"):
        await game.post("/import", data, name="card.png")
    for interface in list_interfaces(bench, "import_file"):
        async with interface(bench, await bench.create_game()) as client:
            await client.measure_feature(
                "Import a lorebook", client.import_file, [write_lorebook(bench, workload.lore)], at_most=1500
            )
            if client.has_targets:
                await client.measure_turns(workload.generate_turns(bench.repeats * 3))
                bench.record_memory()
