"""A playtest with a mocked model, by the number of turns. Each has its lore and its narration checked."""

import yaml

from benchmarks.interfaces import list_interfaces

BASE_SIZE = 20


def build_script_step(turn):
    calls = [{"call": tool, "with": arguments} for tool, arguments in turn.calls]
    expected = {"players_read": turn.narration[:10]} | ({"lore": turn.place} if turn.place else {})
    return {"say": turn.player_text, "model": [*calls, turn.narration], "expect": expected}


async def run_benchmark(bench):
    """Time the script without connecting an interface, because a playtest starts its own daemon."""
    workload, path = bench.create_workload(), bench.directory / "long.playtest.yaml"
    setup = {"summary": workload.world, "lore": workload.world_book}
    script = {"setup": setup, "turns": [build_script_step(turn) for turn in workload.generate_turns(bench.size)]}
    path.write_text(yaml.safe_dump(script, allow_unicode=True), "utf-8")
    for interface in list_interfaces(bench, "playtest"):
        client = interface(bench, None)
        await client.measure_feature("Run the script", client.playtest, [path])
