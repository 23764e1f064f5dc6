"""`rp:map`: inject the party's position and exits as one line, if there is a map."""

from rpd.features.map.rules.rendering import format_position
from rpd.features.map.rules.travel import apply_location, get_location
from rpd.features.map.rules.world_map import MAP, WorldMap
from rpd.game.state.facts import STATE, StateRecords
from rpd.inject.builder import BlockSource, InjectionBuilder
from rpd.inject.context import SessionMemo
from rpd.loop.hooks import Offer, Step, StepHook

TOKEN_BUDGET = 300

_get_world_map = SessionMemo(WorldMap.from_records)


async def _build_offer(step: Step) -> Offer:
    records = step.thread.records
    sources = _build_sources(step, _get_world_map(step, records[MAP]), records[STATE])
    builder = InjectionBuilder(step, "map", "map", TOKEN_BUDGET)
    builder.add_truncated(sources.values())
    builder.correct_stale_blocks(sources, sources.get)
    return builder.build_offer()


@SessionMemo
def _build_sources(world_map: WorldMap, state: StateRecords) -> dict[str, BlockSource]:
    if not world_map.places:
        return {}
    location = get_location(state)
    line = format_position(apply_location(world_map, location), location.value)
    return {"position": BlockSource("position", "Map", line, "the party's place on the map")}


MAP_HOOK = StepHook("rp:map", _build_offer)
