"""The route for a session's cover image."""

from aiohttp import web

from rpd.errors import NotFound
from rpd.formats.images import THUMBNAIL_TYPE
from rpd.sessions.session import Session
from rpd.sessions.thumbnails import ThumbnailCache
from rpd.web.routing import SERVICES, SESSION_PATH, RouteTable

route = RouteTable("library")


@route("GET", f"{SESSION_PATH}/cover", roles=SERVICES, operation_id="session_cover")
async def get_session_cover(session: Session) -> web.Response:
    digest, thumbnails = session.row.cover, session.services.get_singleton(ThumbnailCache)
    if digest is None:
        raise NotFound("no_picture", "No card with a picture has been imported into this session.")
    return create_thumbnail_response(await thumbnails.get_thumbnail(digest, lambda: session.log.read_blob(digest)))


def create_thumbnail_response(data: bytes) -> web.Response:
    return web.Response(body=data, content_type=THUMBNAIL_TYPE, headers={"Cache-Control": "private, max-age=300"})
