"""Renders the strip above the composer: the turn order, a card for each creature, and the action picker."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from aiohttp import web
from pydantic import Field

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.storage import ENCOUNTER_KEY, ENCOUNTERS
from rpd.features.rules.engine import RulesEngine
from rpd.features.rules.permissions import restrict_actions
from rpd.features.rules.values import describe_public_status
from rpd.features.rules.web.labels import format_parameter_value
from rpd.game.names import normalize_name
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.web.rendering import render_page
from rpd.web.routing import PLAYERS, RequestModel, RouteTable
lazy from rpd.features.rules.core.records import PARTY, Creature
lazy from rpd.features.rules.core.resolver import validate_batch_size
lazy from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.web.combat_actions import build_picker

route = RouteTable()


class CombatRequest(RequestModel):
    plan: list[Action] = Field([])
    """The actions that the viewer has picked but not sent."""


@route("POST", "/play/{session}/combat", roles=PLAYERS)
async def render_combat(request: web.Request, session: Session, viewer: Viewer, body: CombatRequest) -> web.Response:
    """Changes nothing. The response is empty outside an encounter."""
    records = session.table.get_visibility_filter(viewer).project_records(session.log.state)
    if not (encounter := records[ENCOUNTERS].get(ENCOUNTER_KEY)):
        return web.Response(content_type="text/html")
    validate_batch_size(body.plan)
    current = encounter["order"][encounter["turn_index"]]
    is_resolving = bool(session.log.state.messages_with_calls) or any(
        message.call and (viewer.is_host or message.seat == viewer.seat) for message in session.table.pending_messages
    )
    plan = None
    if _is_controlled_by(session, viewer, current) and not is_resolving:
        own_actions = [action for action in body.plan if action.actor == current and action.type != "end_turn"]
        plan = restrict_actions(own_actions, current)
    engine = session.services.get_singleton(RulesEngine)
    values = await engine.read_state(records, partial(_describe_combat, current=current, plan=plan))
    return render_page(request, "rules/combat.html", session=session, format_value=format_parameter_value, **values)


def _is_controlled_by(session: Session, viewer: Viewer, name: str) -> bool:
    """The host controls each character that has no player, or whose player is away."""
    seats = [
        seat for seat in session.table.seats.values() if normalize_name(seat.character_name) == normalize_name(name)
    ]
    return any(seat.id == viewer.seat for seat in seats) or (viewer.is_host and all(seat.away for seat in seats))


def _describe_combat(state: GameState, current: str, plan: Sequence[Action] | None) -> dict[str, Any]:
    """`plan` is None if the viewer cannot act."""
    order = state.encounter.order if state.encounter else ()
    return {
        "encounter": state.encounter,
        "translations": state.ruleset.translations,
        "cards": {name: _describe_card(state, state.creatures[name]) for name in order},
        "picker": build_picker(state, current, plan)
        if plan is not None and state.creatures[current].is_player
        else None,
    }


def _describe_card(state: GameState, creature: Creature) -> dict[str, Any]:
    """Only the party's cards have a `sheet`."""
    sheet = state.ruleset.describe_sheet(state, creature) if creature.side == PARTY else None
    return describe_public_status(state, creature) | {"sheet": sheet, "is_active": creature.is_active}
