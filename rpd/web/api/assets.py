"""Routes for a session's image library."""

from functools import partial
from typing import Any, Literal

from aiohttp import web

from rpd.errors import NotFound
from rpd.formats.images import MAX_IMAGE_BYTES, THUMBNAIL_TYPE, validate_image_size
from rpd.sessions import images
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.multiplayer.visible_history import can_view_image
from rpd.sessions.session import Session
from rpd.sessions.thumbnails import LARGE_SIZE, SMALL_SIZE, ThumbnailCache
from rpd.store import assets
from rpd.tools.assets import AssetMetadataArguments
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, RequestModel, RouteTable

route = RouteTable("assets")

ASSET_PATH = SESSION_PATH + "/assets/{asset_id}"
THUMBNAIL_SIZES = {"small": SMALL_SIZE, "large": LARGE_SIZE}


class AssetSizeQuery(RequestModel):
    size: Literal["small", "large"] | None = None


@route("POST", f"{SESSION_PATH}/assets", roles=SERVICES, is_upload=True)
async def upload_asset(request: web.Request, session: Session, query: AssetMetadataArguments) -> dict[str, Any]:
    validate_image_size(request.content_length or 0)
    data = await request.clone(client_max_size=MAX_IMAGE_BYTES + 1).read()
    return await images.upload_image(session, data, query.metadata)


@route("GET", ASSET_PATH, roles=PLAYERS_AND_SERVICES)
async def get_asset(session: Session, viewer: Viewer, asset_id: str, query: AssetSizeQuery) -> web.Response:
    """A player can fetch only images that are visible to them in the story."""
    if not (viewer.is_host or await can_view_image(session.log, session.table.get_visibility_filter(viewer), asset_id)):
        raise _create_not_found_error()
    asset = await session.log.database.run_read(assets.find_asset, session.id, asset_id)
    if asset is None:
        raise _create_not_found_error()
    read_blob = partial(session.log.read_blob, asset.blob)
    # Assets are content-addressed, and therefore immutable.
    headers = {"Cache-Control": "private, max-age=86400"}
    if query.size is None:
        return web.Response(body=await read_blob(), content_type=f"image/{asset.format}", headers=headers)
    thumbnail = await session.services.get_singleton(ThumbnailCache).get_thumbnail(
        asset.blob, read_blob, THUMBNAIL_SIZES[query.size]
    )
    return web.Response(body=thumbnail, content_type=THUMBNAIL_TYPE, headers=headers)


@route("DELETE", ASSET_PATH, roles=SERVICES)
async def delete_asset(session: Session, asset_id: str) -> None:
    await images.delete_image(session, asset_id)


def _create_not_found_error() -> NotFound:
    return NotFound("asset_not_found", "This session has no such picture.")
