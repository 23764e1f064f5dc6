"""The route for a character's portrait."""

import zlib
from functools import partial
from html import escape
from urllib.parse import urlencode

from aiohttp import web
from pydantic import Field

from rpd.formats.images import THUMBNAIL_TYPE
from rpd.game.characters import CHARACTERS, MAX_NAME_LENGTH, Roster
from rpd.game.images import IMAGES, PORTRAITS
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.multiplayer.visible_history import can_view_image
from rpd.sessions.session import Session
from rpd.sessions.thumbnails import ThumbnailCache
from rpd.sessions.updates import Message
from rpd.store.assets import Asset
from rpd.tools.asset_library import AssetLibrary
from rpd.web.routing import PLAYERS_AND_SERVICES, SESSION_PATH, RequestModel, RouteTable

route = RouteTable("assets")

_INITIAL_SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">'
    '<path d="M0 0h100v100H0z" fill="hsl({hue} 28% 36%)"/>'
    '<text x="50" y="50" dy=".35em" text-anchor="middle" font-family="Georgia, serif" font-size="52" fill="#fffdf8">'
    "{initial}</text></svg>"
)


class PortraitQuery(RequestModel):
    character: str = Field(max_length=MAX_NAME_LENGTH)


def build_portrait_url(session: Session, name: str) -> str:
    """`version` changes with the portraits, because a page does not request a URL that it already displays."""
    records = session.log.state.records
    version = zlib.crc32(repr((records[PORTRAITS], len(records[IMAGES]))).encode())
    return f"/api/sessions/{session.id}/portrait?{urlencode({'character': name, 'version': version})}"


def find_speaker_character(session: Session, message: Message) -> str:
    """Return the name of the character who speaks in `message`, or an empty string."""
    if seat := session.table.seats.get(message.seat):
        return seat.character_name
    roster = Roster.from_records(session.log.state.records[CHARACTERS])
    if message.speaker or message.role != "player" or session.table.seats:
        return message.speaker if roster.find_character(message.speaker) else ""
    names = [character.name for character in roster.always_included if character.player]
    return names[0] if len(names) == 1 else ""


@route("GET", f"{SESSION_PATH}/portrait", roles=PLAYERS_AND_SERVICES)
async def get_portrait(session: Session, viewer: Viewer, query: PortraitQuery) -> web.Response:
    """The portrait of `character`, or else an image of the name's initial."""
    if (asset := await _find_visible_portrait(session, viewer, query.character)) is None:
        initial = next((letter for letter in query.character if letter.isalnum()), "?").upper()
        image = _INITIAL_SVG.format(hue=zlib.crc32(query.character.encode()) % 360, initial=escape(initial))
        return web.Response(text=image, content_type="image/svg+xml")
    thumbnails = session.services.get_singleton(ThumbnailCache)
    thumbnail = await thumbnails.get_thumbnail(asset.blob, partial(session.log.read_blob, asset.blob))
    return web.Response(body=thumbnail, content_type=THUMBNAIL_TYPE)


async def _find_visible_portrait(session: Session, viewer: Viewer, name: str) -> Asset | None:
    """A player gets the portraits of player characters, and any other that the story has shown to them."""
    library, visibility = AssetLibrary(session.log), session.table.get_visibility_filter(viewer)
    roster = Roster.from_records(visibility.project_records(session.log.state)[CHARACTERS])
    character_id, _ = roster.resolve_name(name)
    if (asset := await library.find_portrait(character_id)) is None:
        return None
    is_player_character = character_id in roster.by_id and roster.by_id[character_id].player
    is_visible = viewer.is_host or is_player_character or await can_view_image(session.log, visibility, asset.id)
    return asset if is_visible else None
