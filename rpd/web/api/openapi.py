"""The route that serves the OpenAPI document."""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import web

from rpd.errors import RpdError
from rpd.loop.tools import Tool
from rpd.sessions.manager import Daemon
from rpd.web.openapi.document import build_openapi_document
from rpd.web.openapi.operations import iter_operations
from rpd.web.routing import ROUTES, SERVICES, RouteTable

route = RouteTable("openapi")


@route("GET", "/api/openapi.json", roles=SERVICES)
async def get_openapi(request: web.Request, daemon: Daemon) -> dict[str, Any]:
    """The document has an operation for every tool of every preset in this home."""
    routes = [route for route in request.app[ROUTES].values() if route.tag]
    tools = await _list_all_tools(daemon)
    return await asyncio.to_thread(lambda: build_openapi_document(list(iter_operations(routes, tools))))


async def _list_all_tools(daemon: Daemon) -> list[Tool[Any]]:
    services = daemon.services
    tools: dict[str, Tool[Any]] = {}
    for preset_id in await asyncio.to_thread(services.presets.list_ids):
        with suppress(RpdError):  # GET /api/presets reports the error of an invalid preset.
            tools |= services.registry.get_tools(await services.load_preset(preset_id))
    return list(tools.values())
