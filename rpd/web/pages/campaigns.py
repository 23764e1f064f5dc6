"""The home page, which lists the campaigns."""

from typing import Literal, get_args

from aiohttp import web
from pydantic import Field

from rpd.sessions.manager import Daemon
from rpd.sessions.purge import RETENTION_DAYS
from rpd.sessions.rules_provider import RulesProvider
from rpd.store import sessions
from rpd.web.api.sessions import build_session_summary
from rpd.web.i18n import get_request_translator
from rpd.web.rendering import is_browser_navigation, render_page
from rpd.web.routing import NonNegativeInt32, RequestModel, RouteTable

route = RouteTable()

PAGE_SIZE = 30

CampaignListView = Literal["current", "archived", "deleted"]


class CampaignListQuery(RequestModel):
    q: str = Field(default="", max_length=200)
    view: CampaignListView = "current"
    offset: NonNegativeInt32 = 0


@route("GET", "/")
async def show_campaigns(request: web.Request, daemon: Daemon, query: CampaignListQuery) -> web.Response:
    rows = await _list_session_rows(daemon, query)
    has_any = bool(rows) or any(
        [await _list_session_rows(daemon, CampaignListQuery(view=view)) for view in get_args(CampaignListView)]
    )
    scripted = daemon.services.models.is_demo
    is_first_run = scripted and daemon.config.settings.model is None and not has_any
    # Redirect only on navigation, not when the list refetches itself, as after its last campaign is deleted.
    if is_first_run and is_browser_navigation(request):
        return web.Response(status=303, headers={"Location": "/welcome"})
    providers = daemon.services.registry.list_extensions(RulesProvider)
    return render_page(
        request,
        "campaigns.html",
        campaigns=[(build_session_summary(row), row.cover is not None) for row in rows[:PAGE_SIZE]],
        has_any=has_any,
        has_more=len(rows) > PAGE_SIZE,
        page_size=PAGE_SIZE,
        query=query,
        retention_days=RETENTION_DAYS,
        rulesets=await providers[0].list_rulesets(get_request_translator(request).language) if providers else [],
        scripted=scripted,
        views=get_args(CampaignListView),
    )


async def _list_session_rows(daemon: Daemon, query: CampaignListQuery) -> list[sessions.SessionRow]:
    return await daemon.services.database.run_read(
        sessions.list_sessions,
        query=query.q.strip(),
        archived=query.view == "archived",
        deleted=query.view == "deleted",
        offset=query.offset,
        limit=PAGE_SIZE + 1,
    )
