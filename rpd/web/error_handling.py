"""Converts each exception to `{"error": {"code", "message"}}`, or to an HTML page if the client accepts HTML."""

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from rpd.errors import RpdError
from rpd.web.rendering import is_browser_navigation, render_page
from rpd.web.routing import VIEWER, create_json_response
from rpd.web.spoilers import SPOILERS_HIDDEN

logger = structlog.get_logger()


@web.middleware
async def handle_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RpdError as error:
        return _build_error_response(request, error.status, error.code, error.message)
    except web.HTTPError as error:
        return _build_error_response(
            request, error.status, error.reason.lower().replace(" ", "_"), error.text or error.reason
        )
    except web.HTTPException, ConnectionError:
        raise
    except Exception:
        logger.exception("request_failed", route=_get_route_pattern(request))
        return _build_error_response(request, 500, "internal_error", "rpd failed. Its log has the details.")


def _build_error_response(request: web.Request, status: int, code: str, message: str) -> web.Response:
    logger.info("request_refused", method=request.method, route=_get_route_pattern(request), status=status, code=code)
    if status >= web.HTTPInternalServerError.status_code and VIEWER in request and not request[VIEWER].is_host:
        # Server errors can name the owner's files, database or provider, and quote a prompt.
        code, message = "host_failure", "Something failed on the host's side. Try again, or tell the host."
    if not is_browser_navigation(request):
        return create_json_response({"error": {"code": code, "message": message}}, status)
    if code == "unauthorized":
        login_url = URL("/login").with_query(next=request.raw_path)
        return web.Response(status=303, headers={"Location": str(login_url)})
    template = "confirm-spoilers.html" if code == SPOILERS_HIDDEN else "error.html"
    response = render_page(request, template, status=status, code=code, message=message)
    response.set_status(status)
    return response


def _get_route_pattern(request: web.Request) -> str | None:
    """Return the route pattern for logging. The URL itself may contain a token or story text."""
    resource = request.match_info.route.resource
    return resource.canonical if resource else None
