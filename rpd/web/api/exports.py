"""Routes that export all or part of a session, and restore one from its bundle."""

from urllib.parse import quote

from aiohttp import hdrs, web

from rpd.formats.bundle import validate_bundle_size
from rpd.sessions.manager import Daemon
from rpd.sessions.session import Session
from rpd.transfer import exports
from rpd.transfer.bundles import restore_bundle
from rpd.web.api.sessions import SessionDetails, build_session_details
from rpd.web.routing import SERVICES, SESSION_PATH, RequestModel, RouteTable
from rpd.web.spoilers import SpoilerQuery, require_spoiler_confirmation

route = RouteTable("exports")


class CharacterQuery(RequestModel):
    name: str


@route("GET", f"{SESSION_PATH}/export/bundle", roles=SERVICES)
async def export_bundle(session: Session, query: SpoilerQuery) -> web.Response:
    require_spoiler_confirmation(session, query)
    return create_download_response(await exports.export_session_bundle(session))


@route("GET", f"{SESSION_PATH}/export/story", roles=SERVICES)
async def export_story(session: Session) -> web.Response:
    return create_download_response(await exports.export_story(session))


@route("GET", f"{SESSION_PATH}/export/chat", roles=SERVICES)
async def export_chat(session: Session, query: SpoilerQuery) -> web.Response:
    require_spoiler_confirmation(session, query)
    return create_download_response(await exports.export_chat(session))


@route("GET", f"{SESSION_PATH}/export/lore", roles=SERVICES)
async def export_lore(session: Session) -> web.Response:
    return create_download_response(await exports.export_lore(session))


@route("GET", f"{SESSION_PATH}/export/character", roles=SERVICES)
async def export_character(session: Session, query: CharacterQuery) -> web.Response:
    return create_download_response(await exports.export_character(session, query.name))


@route("POST", "/api/sessions/restore", roles=SERVICES, creates_session=True, is_upload=True)
async def restore_session(daemon: Daemon, request: web.Request) -> SessionDetails:
    """The body is streamed, since a bundle can be far larger than other requests."""
    validate_bundle_size(request.content_length or 0)
    return build_session_details(await restore_bundle(daemon, request.content.iter_any()))


def create_download_response(export: exports.ExportFile) -> web.Response:
    """aiohttp reads the content off the event loop, and closes it."""
    ascii_name = "".join(character if character.isascii() else "_" for character in export.name)
    disposition = f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{quote(export.name)}"
    headers = {hdrs.CONTENT_TYPE: export.media_type, hdrs.CONTENT_DISPOSITION: disposition}
    return web.Response(body=export.content, headers=headers)
