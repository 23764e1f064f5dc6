"""Keeps the map consistent with the state's `location`."""

import asyncio
from collections.abc import Sequence

from rpd.features.map.rules.travel import build_move_changes, get_location
from rpd.features.map.rules.world_map import MAP, MapLink, WorldMap
from rpd.game.names import derive_id
from rpd.game.state.facts import STATE
from rpd.loop.private_records import build_reveal, format_record_id
from rpd.loop.records import Change, build_changes
from rpd.loop.tools import ToolContext
from rpd.sessions.change_listeners import ChangeListener
from rpd.tools.state_privacy import get_audience


async def _move_party(context: ToolContext, changes: Sequence[Change]) -> list[Change]:
    before, after = context.records, context.records.apply_changes(changes)
    return build_changes(MAP, await asyncio.to_thread(build_move_changes, after[MAP], before[STATE], after[STATE]))


async def _reveal_destination(context: ToolContext, changes: Sequence[Change]) -> list[Change]:
    """When the call's audience sees the location change, reveal the new place and the link from the previous one."""
    before, audience = context.log.state, get_audience(context)
    if not before.private.by_id:
        return []
    after = before.apply_changes(changes, audience)
    origin, destination = (get_location(state.project_records(audience)[STATE]) for state in (before, after))
    if (
        origin == destination
        or destination.hidden
        or not WorldMap.from_records(after.records[MAP]).find_place(destination.value)
    ):
        return []
    link = MapLink(derive_id(origin.value), derive_id(destination.value))
    record_ids = (format_record_id(MAP, key) for key in (f"place/{link.end}", f"link/{link.id}"))
    return [build_reveal(record_id, before.head) for record_id in record_ids if record_id in after.private.by_id]


LOCATION_LISTENERS = (ChangeListener(STATE, _move_party), ChangeListener(STATE, _reveal_destination))
