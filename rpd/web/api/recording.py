"""The route that exports a session's current branch for `rpd record`."""

import asyncio

from aiohttp import web

from rpd.sessions.session import Session
from rpd.transfer.recording import record_session as record
from rpd.web.routing import SESSION_PATH, RouteTable
from rpd.web.spoilers import SpoilerQuery, require_spoiler_confirmation

route = RouteTable("recording")


@route("POST", f"{SESSION_PATH}/recording")
async def record_session(session: Session, query: SpoilerQuery) -> web.Response:
    """Rotates the dice secret. Only the same version of rpd can read the response."""
    require_spoiler_confirmation(session, query)
    body = await asyncio.to_thread((await record(session)).model_dump_json)
    return web.Response(text=body, content_type="application/json")
