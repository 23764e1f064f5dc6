"""The discovered part of the map, with a button for each exit."""

from rpd.features.map.rules.figure import BOX_HEIGHT, BOX_WIDTH, build_map_figure
from rpd.features.map.rules.public_map import build_public_map
from rpd.features.map.rules.travel import get_location
from rpd.features.map.rules.world_map import MAP, WorldMap
from rpd.features.map.tools import MAP_TOOL
from rpd.game.state.facts import STATE
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_map(context: SectionContext) -> TemplateValues:
    places = build_public_map(WorldMap.from_records(context.records[MAP]), get_location(context.records[STATE]))
    return {
        "figure": build_map_figure(places) if places else None,
        "here": next((place for place in places if place.here), None),
        "box_size": (BOX_WIDTH, BOX_HEIGHT),
    }


SECTION = PanelSection(
    name="map",
    template="map/section.html",
    group="play",
    sort_order=25,
    owner_only=False,
    load=load_map,
    # Players receive no `map` results, so their section reloads when the turn ends.
    watches=(MAP, STATE, "turn_ended"),
    tool=MAP_TOOL.name,
    script="/static/map/section.js",
)
