"""Style sheets, scripts and translations. They contain nothing private, so they need no authentication."""

from pathlib import Path

from aiohttp import web
from pydantic_core import to_json

from rpd.web.assets import ASSETS
from rpd.web.i18n import get_request_translator
from rpd.web.routing import ANYONE, RouteTable

route = RouteTable()

STATIC_DIRECTORY = Path(__file__).parent.parent / "static"


@route("GET", r"/static/{path:(?:[a-z0-9_-]+/)*[a-z0-9_-]+\.(?:css|js|svg)}", roles=ANYONE)
async def get_static_file(request: web.Request, path: str) -> web.FileResponse:
    """`no-cache` makes the browser revalidate its copy, so that no stale script runs after an upgrade."""
    prefix, _, name = path.partition("/")
    paths = (package.directory / "static" / name for package in request.app[ASSETS] if package.prefix == prefix)
    return web.FileResponse(next(paths, STATIC_DIRECTORY / path), headers={"Cache-Control": "no-cache"})


@route("GET", "/static/messages", roles=ANYONE)
async def get_messages_module(request: web.Request) -> web.Response:
    module = b"export default " + to_json(get_request_translator(request).messages)
    return web.Response(body=module, content_type="text/javascript")
