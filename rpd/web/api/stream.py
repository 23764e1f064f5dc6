"""A session's updates as server-sent events."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing, suppress
from functools import lru_cache

from aiohttp import web
from pydantic_core import to_json

from rpd.errors import RpdError
from rpd.sessions.broadcaster import Piece, Update
from rpd.sessions.multiplayer.viewer import Viewer, find_viewer_by_digest
from rpd.sessions.session import Session
from rpd.sessions.updates import LoggedItem
from rpd.web.api.play import parse_event_id
from rpd.web.routing import PLAYERS_AND_SERVICES, SESSION_PATH, VIEWER, NonNegativeInt32, RequestModel, RouteTable
from rpd.web.update_json import TerminalQuery, to_json_value

route = RouteTable("stream")

HEARTBEAT_INTERVAL_SECONDS = 15.0
DELTA_CACHE_SIZE = 256
"""All subscribers of a session receive the same delta, so its encoding is cached."""
SSE_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class ResumeQuery(RequestModel):
    after: NonNegativeInt32 | None = None


class EventsQuery(ResumeQuery, TerminalQuery):
    pass


@route(
    "GET",
    f"{SESSION_PATH}/events",
    roles=PLAYERS_AND_SERVICES,
    headers={"Last-Event-ID": "Resumes after this event."},
    reply_type=Update,
)
async def follow_events(request: web.Request, session: Session, query: EventsQuery) -> web.StreamResponse:
    def encode_update(update: Update) -> bytes:
        if isinstance(update, Piece):
            return _encode_delta(update)
        return to_json(to_json_value(update, has_terminal_lines=query.terminal))

    return await stream_updates(request, session, query, encode_update)


@lru_cache(maxsize=DELTA_CACHE_SIZE)
def _encode_delta(delta: Piece) -> bytes:
    return to_json(delta)


async def stream_updates(
    request: web.Request, session: Session, query: ResumeQuery, encode: Callable[[Update], bytes]
) -> web.StreamResponse:
    """Stream the session's updates as SSE. `encode` serialises an update to a single line."""
    after = query.after
    if last_event_id := request.headers.get("Last-Event-ID"):
        after = parse_event_id(last_event_id, "Last-Event-ID")
    viewer, table = request[VIEWER], session.table
    after = session.get_resume_id(viewer, after)
    await table.record_presence(viewer)
    response = web.StreamResponse(headers=SSE_HEADERS)
    await response.prepare(request)
    # Send an initial id, or a client that disconnects before the first event would miss events on reconnect.
    await response.write(f"retry: 1000\nid: {after}\n\n".encode())
    send_task = asyncio.create_task(_send_updates(response, session, viewer, after, encode))
    heartbeat_task = asyncio.create_task(_send_heartbeats(response, session, viewer))

    def close_if_revoked() -> None:
        if not table.is_authorized(viewer):
            send_task.cancel()

    table.change_listeners.add(close_if_revoked)
    close_if_revoked()
    try:
        (finished_task, *_), _ = await asyncio.wait([send_task, heartbeat_task], return_when=asyncio.FIRST_COMPLETED)
        if not finished_task.cancelled():
            finished_task.result()
    finally:
        table.change_listeners.remove(close_if_revoked)
        send_task.cancel()
        heartbeat_task.cancel()
    return response


async def _send_updates(
    response: web.StreamResponse,
    session: Session,
    viewer: Viewer,
    after: int,
    encode: Callable[[Update], bytes],
) -> None:
    table, is_solo = session.table, not session.table.seats
    with suppress(ConnectionError):
        async with aclosing(session.subscribe_updates(viewer, after)) as batches:
            async for batch in batches:
                if frames := [_format_sse_event(update, encode(update)) for update in batch]:
                    await response.write(b"".join(frames))
                if is_solo and table.seats:
                    # The first invitation created the host's seat. Mark it present, so that rounds wait for it.
                    is_solo = False
                    await table.record_presence(viewer)


def _format_sse_event(update: Update, data: bytes) -> bytes:
    id_line = b"id: %d\n" % update.id if isinstance(update, LoggedItem) else b""
    return b"%bevent: %b\ndata: %b\n\n" % (id_line, update.type.encode(), data)


async def _send_heartbeats(response: web.StreamResponse, session: Session, viewer: Viewer) -> None:
    """Keep proxies from closing an idle stream, and renew the presence of `viewer`, until its token is revoked."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(HEARTBEAT_INTERVAL_SECONDS)
            await response.write(b":\n\n")
            with suppress(RpdError):  # The stream survives a temporary database outage.
                if viewer.digest and not await session.log.database.run_read(find_viewer_by_digest, viewer.digest):
                    return
                await session.table.record_presence(viewer)
