"""A 5e fight of four fighters, by the number of foes. In a turn a player attacks, and foes act up to the next one."""

import json
from statistics import median

from benchmarks.interfaces import Browser, Http
from tests.support.rules import END_TURN, FIGHTER, create_campaign, resolve_actions

BASE_SIZE = 12
LANGUAGES = ("English",)
MAX_FOES = 90
PARTY = ("Ada", "Brann", "Cora", "Dov")


async def run_benchmark(bench):
    await bench.ensure_daemon()
    game = await create_campaign(bench.rpd)
    for name in PARTY:
        await game.call_tool("create_sheet", character=name, **FIGHTER | {"level": 20})
    monsters = [{"name": "Zombie", "count": min(bench.size, MAX_FOES)}]

    async def restart_fight():
        """Restore everyone, so that each measured round has every creature in it."""
        if (await game.call_tool("update_encounter", action="get"))["current"]:
            await game.call_tool("update_encounter", action="end")
        await resolve_actions(game, {"type": "heal", "targets": PARTY, "amount": 1000})
        await game.call_tool("update_encounter", action="start", monsters=monsters)

    def build_turn(number):
        return [{"type": "attack", "weapon": "Longsword", "target": f"Zombie {number % 2 + 1}"}, END_TURN]

    async def play_tapped_turn(number):
        assert (await game.say("", actions=build_turn(number)))["status"] == "completed"

    async def play_typed_turn(number):
        bench.model.script.append(("resolve_actions", {"actions": build_turn(number)}))
        assert (await game.say("I attack."))["status"] == "completed"
        assert (await game.get_tool_results("resolve_actions"))[-1]["error"] is None

    async with Http(bench, game) as client:
        for name, play_turn, max_requests in (("tapped", play_tapped_turn, 1), ("typed", play_typed_turn, 2)):
            await restart_fight()
            bench.model.arrivals.clear()
            await play_turn(0)
            bench.record_value(f"Model requests in a {name} turn", len(bench.model.arrivals), "", at_most=max_requests)
        await restart_fight()
        await client.measure_feature("A tapped turn", play_tapped_turn, range(3))
        await restart_fight()
        round_actions = [action for number in range(len(PARTY)) for action in build_turn(number)]
        await client.measure_feature("A round in one call", lambda: resolve_actions(game, *round_actions), once=True)
    if bench.browser:
        await restart_fight()
        async with Browser(bench, game) as client:
            await client.open()
            times = [await client.measure_tapped_turn() for _ in range(bench.repeats)]
        bench.record_value("Tap to result, wall time", median(times), "ms", through=client.name, at_most=150)
    request = json.loads(bench.model.last_body)
    tools = json.dumps(request["tools"], separators=(",", ":"), ensure_ascii=False)
    byte_count = len((tools + request["messages"][0]["content"]).encode())
    bench.record_value("Tool definitions and system text", byte_count, "bytes", at_most=14_000)
