"""Authenticates each request, and rejects it unless the route's `roles` admit its viewer."""

import hmac

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from rpd.errors import Forbidden, Unauthorized
from rpd.sessions.multiplayer.viewer import OWNER, Viewer, build_seat_closed_error, find_viewer_by_digest, hash_token
from rpd.store import service_tokens, sessions
from rpd.web import origins
from rpd.web.routing import DAEMON, ROUTES, VIEWER, Roles

LOGIN_COOKIE_TTL_SECONDS = 365 * 24 * 3600


@web.middleware
async def check_access(request: web.Request, handler: Handler) -> web.StreamResponse:
    if request.path not in ("/healthz", "/readyz"):
        origins.check_host(request)
        origins.check_origin(request)
    if (response := origins.handle_preflight(request)) is not None:
        return response
    route = request.app[ROUTES].get(request.match_info.route)
    roles: Roles = route.roles if route else frozenset()
    if "anyone" not in roles:
        viewer = request[VIEWER] = await authenticate_request(request)
        if viewer.role != "owner":
            await _check_permissions(request, viewer, roles)
    return await handler(request)


async def authenticate_request(request: web.Request) -> Viewer:
    if is_owner(request):
        return OWNER
    bearer, seat_cookie = (
        _get_bearer_token(request),
        _get_cookie(request, _get_seat_cookie_name(_get_session_id(request))),
    )
    token = seat_cookie if bearer is None else bearer
    if token and (viewer := await authenticate_token(request, token)):
        return viewer
    if bearer is None and seat_cookie:
        raise build_seat_closed_error()
    raise Unauthorized("unauthorized", "Send a valid token as a bearer token, or open the login link.")


async def authenticate_token(request: web.Request, token: str) -> Viewer | None:
    """Return the viewer for `token`. Not cached, so that revocation takes effect on every node immediately."""
    return await request.app[DAEMON].services.database.run_read(find_viewer_by_digest, hash_token(token))


def is_owner(request: web.Request) -> bool:
    if (bearer := _get_bearer_token(request)) is not None:
        return is_owner_token(request, bearer)
    name, value = _derive_owner_cookie(request)
    return _compare_constant_time(_get_cookie(request, name), value)


def is_owner_token(request: web.Request, token: str) -> bool:
    return _compare_constant_time(token, request.app[DAEMON].config.token)


def set_owner_cookie(request: web.Request, response: web.StreamResponse) -> None:
    _set_cookie(request, response, *_derive_owner_cookie(request))


def set_seat_cookie(request: web.Request, response: web.StreamResponse, session_id: str, token: str) -> None:
    _set_cookie(request, response, _get_seat_cookie_name(session_id), token)


async def _check_permissions(request: web.Request, viewer: Viewer, roles: Roles) -> None:
    # An import's `card` names a file in the owner's library.
    if viewer.role not in roles or "card" in request.query:
        raise Forbidden("owner_only", "Only the owner can do this.")
    if (session_id := _get_session_id(request)) and not await _can_access_session(request, viewer, session_id):
        raise sessions.build_not_found_error()


async def _can_access_session(request: web.Request, viewer: Viewer, session_id: str) -> bool:
    if viewer.role == "player":
        return session_id == viewer.session
    return (
        await request.app[DAEMON].services.database.run_read(service_tokens.get_owner_service, session_id)
        == viewer.service
    )


def _get_session_id(request: web.Request) -> str:
    return request.match_info.get("session") or request.match_info.get("session_id", "")


def _get_bearer_token(request: web.Request) -> str | None:
    scheme, _, credentials = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else None


def _get_cookie(request: web.Request, name: str) -> str:
    """Return cookie `name`, or "" for a cross-origin request, even one from `cors_origins`."""
    return "" if origins.is_cross_origin(request) else request.cookies.get(name, "")


def _set_cookie(request: web.Request, response: web.StreamResponse, name: str, value: str) -> None:
    is_secure = origins.is_https(request)
    response.set_cookie(name, value, max_age=LOGIN_COOKIE_TTL_SECONDS, httponly=True, samesite="Lax", secure=is_secure)


def _derive_owner_cookie(request: web.Request) -> tuple[str, str]:
    """Return (name, value). Ports share cookies, so the name is per home and the value is not the token."""
    token = request.app[DAEMON].config.token.encode()
    name, value = (hmac.new(token, purpose, "sha256").hexdigest() for purpose in (b"name", b"value"))
    return f"rpd_{name[:8]}", value


def _get_seat_cookie_name(session_id: str) -> str:
    """The name includes `session_id`, so that one browser can hold seats in several sessions."""
    return f"rpd_table_{session_id}"


def _compare_constant_time(actual: str, expected: str) -> bool:
    return hmac.compare_digest(actual.encode(errors="replace"), expected.encode())
