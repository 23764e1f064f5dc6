"""Extend `rp_state` outcomes while private turns have unrevealed changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rpd.errors import NotFound
from rpd.game.characters import CHARACTERS, Roster
from rpd.game.results import StateChange
from rpd.game.state.facts import STATE, GameState
from rpd.game.state.views import diff_states
from rpd.loop.private_records import PUBLIC, build_reveal
from rpd.loop.records import Records
from rpd.loop.tools import Outcome, ToolContext
from rpd.text import truncate_text

VISIBLE_CHANGES = "changed_by_audience"
"""The key in an `rp_state` value that holds each audience's version of its `changed` list."""


def apply_privacy(outcome: Outcome, context: ToolContext, reveal_ids: Sequence[str]) -> Outcome:
    """Add the reveals of `reveal_ids`, and each audience's changes."""
    before = context.log.state
    if unknown_ids := [record_id for record_id in reveal_ids if record_id not in before.private.by_id]:
        raise NotFound(
            "private_fact_not_found",
            f'reveal: no private fact has the id "{truncate_text(unknown_ids[0], 50)}", so nothing was changed. '
            "Use an id from [Private facts].",
        )
    if not before.private.by_id:
        return outcome
    audience = get_audience(context)
    changes = [*outcome.changes, *(build_reveal(record_id, before.head) for record_id in reveal_ids)]
    after = before.apply_changes(changes, audience)
    audiences = {audience, *(seat for record in before.private.by_id.values() for seat in record.versions)}
    visible_changes = {
        seat: diff_states(*(_load_state(state.project_records(seat)) for state in (before, after)))
        for seat in sorted(audiences)
    }
    value = outcome.value | {VISIBLE_CHANGES: visible_changes}
    if reveal_ids:
        value |= {
            "revealed": list(reveal_ids),
            "notes": [*value["notes"], f"Revealed: {', '.join(reveal_ids)}."],
        }
    return replace(outcome, value=value, changes=changes)


def get_visible_changes(result: Mapping[str, Any], seat: str) -> list[StateChange]:
    """Return the `changed` list of an `rp_state` result for `seat`. Hidden entries are still included."""
    by_audience: dict[str, list[StateChange]] = result.get(VISIBLE_CHANGES) or {PUBLIC: result.get("changed", [])}
    return by_audience.get(seat, by_audience[PUBLIC])


def get_audience(context: ToolContext) -> str:
    """Return the audience of the call's changes. A user's changes are public even during a private turn."""
    return context.log.state.audience if context.actor == "model" else PUBLIC


def _load_state(records: Records) -> GameState:
    return GameState.from_records(records[STATE], Roster.from_records(records[CHARACTERS]))
