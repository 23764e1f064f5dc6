"""The `map` tool, and a hook that appends the map position when `rp_state` sets the location."""

import asyncio
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AliasChoices, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from rpd.features.map.rules.editing import MapEditor
from rpd.features.map.rules.rendering import format_place, format_position
from rpd.features.map.rules.travel import apply_location, find_open_route, get_location, get_route
from rpd.features.map.rules.world_map import MAP, MAX_PLACES, WorldMap
from rpd.game.state.facts import STATE
from rpd.loop.events import ToolAnswered
from rpd.loop.hooks import ResultHook, ToolUse
from rpd.loop.records import Change, Records, build_changes
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.tools.coercion import Name, coerce_to_list, limit_text_length
from rpd.tools.pagination import add_page_number, render_page_text

PlaceName = Annotated[Name, Field(min_length=1)]


class PlaceEdit(Arguments):
    name: PlaceName
    note: Annotated[str, limit_text_length(2_000)] = ""
    discovered: bool = False
    remove: SkipJsonSchema[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _coerce_name(cls, raw_value: Any) -> Any:
        return {"name": raw_value} if isinstance(raw_value, str) else raw_value


class LinkEdit(Arguments):
    start: PlaceName = Field(validation_alias="from")
    end: PlaceName = Field(validation_alias="to")
    via: Name = ""
    locked: bool = False
    hidden: bool = False
    remove: SkipJsonSchema[bool] = False


class MapArguments(Arguments):
    places: Annotated[list[PlaceEdit], coerce_to_list()] = Field([], max_length=MAX_PLACES)
    links: Annotated[list[LinkEdit], coerce_to_list()] = Field(
        [], max_length=2 * MAX_PLACES, validation_alias=AliasChoices("links", "connections")
    )
    move: Name = ""
    page: SkipJsonSchema[Annotated[int, Field(ge=1)]] = 1


def _build_world_map(records: Records) -> WorldMap:
    return apply_location(WorldMap.from_records(records[MAP]), get_location(records[STATE]))


async def _run_tool(arguments: MapArguments, context: ToolContext) -> Outcome:
    has_changes = arguments.places or arguments.links or arguments.move
    return await asyncio.to_thread(_update_map if has_changes else _read_map, arguments, context.records)


def _read_map(arguments: MapArguments, records: Records) -> Outcome:
    world_map = _build_world_map(records)
    position = format_position(world_map, get_location(records[STATE]).value)
    places = [format_place(world_map, place) for place in world_map.places.values()]
    return Outcome(add_page_number({"position": position, "places": places}, arguments.page))


def _update_map(arguments: MapArguments, records: Records) -> Outcome:
    editor, location = MapEditor(_build_world_map(records)), get_location(records[STATE])
    _apply_edits(editor, arguments)
    world_map, route, location_changes = apply_location(editor.build_map(), location), [], []
    if arguments.move:
        route = [place.name for place in get_route(world_map, arguments.move)]
        location = replace(location, value=route[-1])
        world_map, location_changes = (
            apply_location(world_map, location),
            [Change(STATE, location.key, location.to_record())],
        )
    value = {"added": editor.added_names, "route": route, "position": format_position(world_map, location.value)}
    return Outcome(value, [*build_changes(MAP, world_map.diff_records(records[MAP])), *location_changes])


def _apply_edits(editor: MapEditor, arguments: MapArguments) -> None:
    for place in arguments.places:
        if place.remove:
            editor.remove_place(place.name)
        else:
            editor.put_place(**place.model_dump(exclude_unset=True, exclude={"remove"}))
    for link in arguments.links:
        if link.remove:
            editor.remove_link(link.start, link.end)
        else:
            editor.put_link(**link.model_dump(exclude_unset=True, exclude={"remove"}))


def _render_result(value: ToolValue) -> str:
    if "places" in value:
        lines = [value["position"], *value["places"]] if value["places"] else ["There is no map yet."]
    else:
        lines = [f"New places: {'; '.join(value['added'])}."] if value["added"] else []
        lines += [f"Passed through {'; '.join(value['route'][:-1])}."] if value["route"][1:] else []
        lines += [value["position"]]
    return render_page_text("\n".join(lines), value)


async def _append_map_position(use: ToolUse, result: ToolAnswered) -> ToolAnswered:
    records = use.step.thread.records
    if result.tool == MAP_TOOL.name or not records[MAP]:
        return result
    location = get_location(records.apply_changes(result.changes)[STATE])
    if location == get_location(records[STATE]):
        return result
    before = _build_world_map(records)
    after = apply_location(before, location)
    text = f"{result.text}\nMap: {format_position(after, location.value)}"
    start, destination = before.current_place, after.current_place
    if start and destination and start.id != destination.id and not find_open_route(before, start, destination):
        text += f"\nNo open way leads there from {start.name}. Unless the party jumped, set location back."
    return replace(result, text=text)


MAP_TOOL = Tool(
    "map",
    "Optional map. Entries merge; remove:true deletes one. move also sets location. {} reads.",
    MapArguments,
    _run_tool,
    _render_result,
    is_read_only=lambda arguments: arguments.model_fields_set <= {"page"},
)
MAP_POSITION_HOOK = ResultHook("map-follows-location", _append_map_position)
