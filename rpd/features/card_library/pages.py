"""The card library page."""

from aiohttp import web

from rpd.features.card_library.routes import CardSearchQuery, list_cards
from rpd.sessions.manager import Daemon
from rpd.web.api.sessions import build_session_details
from rpd.web.rendering import render_page
from rpd.web.routing import RouteTable

route = RouteTable()


class LibraryPageQuery(CardSearchQuery):
    into: str = ""
    """The id of the session to import into. If empty, an import creates a new session."""


@route("GET", "/library")
async def show_library(request: web.Request, daemon: Daemon, query: LibraryPageQuery) -> web.Response:
    target_session = build_session_details(await daemon.get_session(query.into)) if query.into else None
    return render_page(
        request, "card_library/library.html", listing=await list_cards(daemon, query), query=query, into=target_session
    )
