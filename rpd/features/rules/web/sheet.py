"""The sheet's page, its text form, and the command `/sheet`."""

from functools import partial

from aiohttp import web
from pydantic import Field

from rpd.features.rules.engine import RulesEngine, has_ruleset
from rpd.game.characters import MAX_NAME_LENGTH
from rpd.sessions.chat_command import ChatCommand
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.web.assets import WebAssets
from rpd.web.i18n import get_request_translator, load_translator
from rpd.web.pages.commands import SlashCommand
from rpd.web.pages.panel.section import TemplateValues
from rpd.web.pages.play_stream import UPDATE_TYPES
from rpd.web.rendering import render_page
from rpd.web.routing import PLAYERS, PLAYERS_AND_SERVICES, SESSION_PATH, RequestModel, RouteTable
lazy from rpd.features.rules.core.state import GameState
lazy from rpd.features.rules.web.sheet_views import build_sheet_view, is_named, iter_text_lines, select_creatures

page_route, api_route = RouteTable(), RouteTable("rules")

_ASSETS = (WebAssets("rpd.features.rules"),)


class SheetQuery(RequestModel):
    character: str = Field("", max_length=MAX_NAME_LENGTH)


@page_route("GET", "/play/{session}/sheet", roles=PLAYERS)
async def show_sheet(request: web.Request, session: Session, viewer: Viewer, query: SheetQuery) -> web.Response:
    visibility, thread, t = (
        session.table.get_visibility_filter(viewer),
        session.log.state,
        get_request_translator(request),
    )
    own_name = _get_own_name(session, viewer)

    def build_values(state: GameState) -> TemplateValues:
        creature, *_ = select_creatures(state, query.character, own_name, sees_foes=visibility.sees_all)
        return {
            "view": build_sheet_view(state, creature, t),
            "party_names": [member.name for member in state.list_party() if member.is_player],
            "can_edit": creature.is_player and (viewer.is_host or is_named(creature, own_name)),
        }

    values = await session.services.get_singleton(RulesEngine).read_state(
        visibility.project_records(thread), build_values
    )
    stream_values = {"head": thread.head, "update_types": UPDATE_TYPES}
    return render_page(request, "rules/sheet.html", session=session, is_host=viewer.is_host, **values, **stream_values)


@api_route("GET", f"{SESSION_PATH}/sheet", roles=PLAYERS_AND_SERVICES)
async def get_sheet_text(session: Session, viewer: Viewer, query: SheetQuery) -> dict[str, list[str]]:
    """The sheet of `character` as `lines` of text. The default is the caller's character, or else the party."""
    return {"lines": await read_sheet_lines(session, viewer, query.character)}


async def read_sheet_lines(session: Session, viewer: Viewer, name: str) -> list[str]:
    """An empty line separates two sheets."""
    visibility = session.table.get_visibility_filter(viewer)
    select = partial(
        select_creatures, name=name, own_name=_get_own_name(session, viewer), sees_foes=visibility.sees_all
    )

    def build_lines(state: GameState) -> list[str]:
        views = (build_sheet_view(state, creature, load_translator("en", _ASSETS)) for creature in select(state))
        return [line for view in views for line in ("", *iter_text_lines(view))][1:]

    records = visibility.project_records(session.log.state)
    return await session.services.get_singleton(RulesEngine).read_state(records, build_lines)


def _get_own_name(session: Session, viewer: Viewer) -> str:
    return seat.character_name if (seat := session.table.find_seat(viewer)) else ""


SHEET_EXTENSIONS = (
    page_route,
    api_route,
    SlashCommand("sheet", script="/static/rules/sheet-command.js", is_enabled=has_ruleset, is_for_players=True),
    ChatCommand("sheet", has_ruleset, read_sheet_lines),
)
