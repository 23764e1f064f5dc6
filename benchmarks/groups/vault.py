"""A campaign vault under git, by the number of notes."""

from functools import partial

from benchmarks.interfaces import Http, list_interfaces
from tests.support.vault import commit_all, write_files

BASE_SIZE = 500
AREA_COUNT, LINKS_PER_NOTE = 20, 4


def create_vault(bench):
    lore, notes = bench.create_workload(entries=bench.size).lore, {}
    titles = list(lore)
    for index, (title, text) in enumerate(lore.items()):
        links = " ".join(f"[[{other}]]" for other in bench.random.choices(titles, k=LINKS_PER_NOTE))
        notes[f"{titles[index % AREA_COUNT]}/{title}.md"] = f"# {title}\n\n{text}\n\n{links}\n"
    commit_all(root := write_files(bench.directory / "notes", notes))
    return root


async def run_benchmark(bench):
    root, game = create_vault(bench), await bench.create_game()
    async with Http(bench, game) as client:
        await bench.rpd.request_json("PUT", f"{game.path}/vault", {"path": str(root)})
        await client.measure_feature("Make the index", partial(game.post, "/vault/refresh"))
        await client.measure_turns(bench.take_turns(bench.repeats))
    for interface in list_interfaces(bench, "check_vault"):
        async with interface(bench, game) as client:
            await client.open()
            await client.measure_feature("Check the links", client.check_vault, once=True)
            await client.measure_feature("Search for what is not there", client.search_files, ["nowhere-at-all"])
