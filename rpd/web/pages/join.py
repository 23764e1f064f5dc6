"""The invitation link, and the page on which a player enters their name and character."""

from aiohttp import web

from rpd.sessions.multiplayer.viewer import Viewer, build_seat_closed_error
from rpd.sessions.session import Session
from rpd.web.access import authenticate_token, is_owner, set_seat_cookie
from rpd.web.api.seats import get_own_seat
from rpd.web.api.sessions import get_public_title
from rpd.web.rendering import render_page
from rpd.web.routing import ANYONE, PLAYERS, RequestModel, RouteTable

route = RouteTable()


class JoinQuery(RequestModel):
    token: str = ""


@route("GET", "/join", roles=ANYONE)
async def open_invitation(request: web.Request, query: JoinQuery) -> web.Response:
    """Move the token from the URL into a cookie. Changes no server state, so link previews are harmless."""
    viewer = await authenticate_token(request, query.token)
    if viewer is None or viewer.is_host:
        raise build_seat_closed_error()
    response = create_redirect(f"/join/{viewer.session}")
    if not is_owner(request):
        set_seat_cookie(request, response, viewer.session, query.token)
    return response


@route("GET", "/join/{session}", roles=PLAYERS)
async def show_join_page(request: web.Request, session: Session, viewer: Viewer) -> web.Response:
    seat = None if viewer.is_host else await get_own_seat(session, viewer)
    if seat and seat.joined and seat.character:
        return create_redirect(f"/play/{session.id}")
    return render_page(request, "join.html", session=session, title=get_public_title(session), seat=seat)


def create_redirect(path: str) -> web.Response:
    return web.Response(status=303, headers={"Location": path})
