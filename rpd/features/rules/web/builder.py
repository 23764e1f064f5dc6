"""The builder's page and routes. The browser stores the draft, and sends it with every request."""

import asyncio
from dataclasses import replace
from io import BytesIO
from typing import Annotated, Any

from aiohttp import web
from pydantic import Field, StringConstraints

from rpd.features.rules.engine import RulesEngine, require_ruleset_name
from rpd.features.rules.web import builder_operations, seats
from rpd.features.rules.web.builder_files import parse_sheet_file, serialize_sheet
from rpd.sessions.extensions import Extension
from rpd.sessions.multiplayer.player_actions import limit_free_action
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.transfer.exports import ExportFile
from rpd.web.api.exports import create_download_response
from rpd.web.i18n import get_request_translator
from rpd.web.pages.join import create_redirect
from rpd.web.rendering import render_page
from rpd.web.routing import PLAYERS, RequestModel, RouteTable
lazy from rpd.features.rules.core.errors import match_name
lazy from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.web.builder_form import Draft, Form
lazy from rpd.features.rules.web.builder_rulesets import (
    build_form,
    compute_party_level,
    load_ready_made_builds,
    require_leveled_character,
    require_player_character,
)

route = RouteTable()

BUILDER_EXTENSIONS: tuple[Extension, ...] = (
    route,
    builder_operations.ROLLED_SCORES_COLLECTION,
    builder_operations.ROLL_VIEW,
    seats.HOST_CHARACTER_VIEW,
)
BUILDER_PATH = "/play/{session}/builder"
MAX_PREVIEWS_PER_MINUTE = 300

Text = Annotated[str, StringConstraints(max_length=200)]


class BuilderQuery(RequestModel):
    level_up: Text = ""


class CharacterSelection(RequestModel):
    character: Text = ""


class ImportQuery(CharacterSelection):
    is_own: bool = False
    """Whether the host plays the new character."""


class DraftRequest(ImportQuery, BuilderQuery):
    values: dict[Text, Annotated[list[Text], Field(max_length=100)]] = Field({}, max_length=500)
    step: Text = ""
    changed_name: Text = ""
    fills_pending: bool = False
    ready_made: Text = ""
    """The key of a ready-made build, which replaces `values`."""
    current_level: int = 0


@route("GET", BUILDER_PATH, roles=PLAYERS)
async def show_builder(request: web.Request, session: Session, viewer: Viewer, query: BuilderQuery) -> web.Response:
    own_name = seats.get_own_character(session, viewer)
    has_sheet = seats.has_sheet(session, own_name)
    if query.level_up:
        seats.require_own_character(session, viewer, query.level_up)
    elif has_sheet and not viewer.is_host:
        return create_redirect(f"/play/{session.id}")

    def read_values(state: GameState) -> dict[str, Any]:
        creature = require_leveled_character(state, query.level_up) if query.level_up else None
        return {
            "sheet": creature and state.ruleset.describe_sheet(state, creature),
            "ready_made_keys": list(load_ready_made_builds().get(state.ruleset.name, ())),
        }

    return render_page(
        request,
        "rules/builder.html",
        session=session,
        viewer=viewer,
        own_name=own_name,
        has_sheet=has_sheet,
        free_characters=seats.list_free_characters(session, viewer),
        **await session.services.get_singleton(RulesEngine).read_state(session.log.state.records, read_values),
    )


@route("POST", f"{BUILDER_PATH}/preview", roles=PLAYERS)
async def preview_form(request: web.Request, session: Session, viewer: Viewer, body: DraftRequest) -> web.Response:
    if not viewer.is_host:
        session.table.rate_limiter.acquire(viewer.seat, "builder changes", MAX_PREVIEWS_PER_MINUTE)
    if body.level_up:
        seats.require_own_character(session, viewer, body.level_up)
    form = await _build_form(request, session, viewer, body)
    return render_page(request, "rules/builder_form.html", form=form, step=body.step, is_level_up=bool(body.level_up))


@route("POST", BUILDER_PATH, roles=PLAYERS)
async def submit_form(request: web.Request, session: Session, viewer: Viewer, body: DraftRequest) -> None:
    limit_free_action(session, viewer)
    if body.level_up:
        draft = _build_draft(request, session, viewer, body)
        await builder_operations.apply_level_up(session, viewer, body.level_up, body.current_level, draft)
    else:
        fields = (await _build_form(request, session, viewer, body)).arguments | {"character": body.character}
        await builder_operations.create_character(session, viewer, fields, is_own=body.is_own)


@route("POST", f"{BUILDER_PATH}/roll", roles=PLAYERS)
async def roll_scores(session: Session, viewer: Viewer) -> None:
    limit_free_action(session, viewer)
    require_ruleset_name(session.log.state.records)
    await builder_operations.roll_scores(session, viewer)


@route("POST", f"{BUILDER_PATH}/take", roles=PLAYERS)
async def take_character(session: Session, viewer: Viewer, body: CharacterSelection) -> None:
    limit_free_action(session, viewer)
    name = match_name(body.character, seats.list_free_characters(session, viewer), "character")
    await seats.assign_character(session, viewer, name)


@route("POST", f"{BUILDER_PATH}/import", roles=PLAYERS)
async def import_sheet(request: web.Request, session: Session, viewer: Viewer, query: ImportQuery) -> None:
    limit_free_action(session, viewer)
    fields = await asyncio.to_thread(parse_sheet_file, await request.read())
    fields["character"] = query.character or fields.get("character")
    await builder_operations.create_character(session, viewer, fields, is_own=query.is_own)


@route("GET", f"{BUILDER_PATH}/export", roles=PLAYERS)
async def export_sheet(session: Session, viewer: Viewer, query: CharacterSelection) -> web.Response:
    records = session.table.get_visibility_filter(viewer).project_records(session.log.state)
    sheet = await session.services.get_singleton(RulesEngine).read_state(
        records, lambda state: state.ruleset.describe_sheet(state, require_player_character(state, query.character))
    )
    stem = "".join(character if character.isalnum() else "-" for character in sheet["name"])
    return create_download_response(ExportFile(f"{stem}.json", "application/json", BytesIO(serialize_sheet(sheet))))


def _build_draft(request: web.Request, session: Session, viewer: Viewer, body: DraftRequest) -> Draft:
    return Draft(
        body.values,
        get_request_translator(request),
        viewer.is_host,
        rolled_scores=builder_operations.get_rolled_scores(session.log.state.records, viewer),
        changed_name=body.changed_name,
        fills_pending=body.fills_pending,
    )


async def _build_form(request: web.Request, session: Session, viewer: Viewer, body: DraftRequest) -> Form:
    draft = _build_draft(request, session, viewer, body)

    def read_form(state: GameState) -> Form:
        builds = load_ready_made_builds().get(state.ruleset.name, {})
        values = builds[match_name(body.ready_made, builds, "build")] if body.ready_made else draft.values
        return build_form(state, replace(draft, values=values, party_level=compute_party_level(state)), body.level_up)

    return await session.services.get_singleton(RulesEngine).read_state(session.log.state.records, read_form)
