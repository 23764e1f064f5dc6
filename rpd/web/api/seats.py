"""Routes for invitations and for each player's own seat."""

import asyncio
from dataclasses import dataclass

from aiohttp import web
from pydantic import Field
lazy import segno

from rpd.errors import NotFound
from rpd.sessions.multiplayer import player_actions, seat_management
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.store import seats
from rpd.store.seats import Seat
from rpd.web.origins import find_shareable_origin, get_request_origin
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, RequestModel, RouteTable

route = RouteTable("seats")

LOOPBACK_LINK_WARNING = (
    "This link opens on this computer only, and not on a phone. Start rpd with --host 0.0.0.0 or, "
    "behind a proxy or in a container, set public_url to the address at which others reach it."
)


class InviteRequest(RequestModel):
    name: str = Field("", max_length=200)


class AwayStatusChange(RequestModel):
    away: bool


class SeatChange(RequestModel):
    """Omitted fields are unchanged."""

    name: str = Field("", max_length=200)
    character: str = Field("", max_length=200)
    description: str = Field("", max_length=1_000)
    away: bool | None = None


@dataclass(frozen=True)
class Invitation:
    id: str
    name: str
    token: str
    url: str
    qr: str
    """The QR code of `url`, as an SVG element."""
    warning: str | None


@dataclass(frozen=True)
class OwnSeat:
    id: str
    name: str
    character: str
    joined: bool
    away: bool
    free_characters: list[str]


@route("POST", f"{SESSION_PATH}/invites", roles=SERVICES)
async def invite_player(request: web.Request, session: Session, body: InviteRequest) -> Invitation:
    return await asyncio.to_thread(
        _build_invitation, request, *await seat_management.invite_player(session, body.name.strip())
    )


@route("POST", SESSION_PATH + "/seats/{seat_id}/link", roles=SERVICES)
async def renew_link(request: web.Request, session: Session, seat_id: str) -> Invitation:
    return await asyncio.to_thread(
        _build_invitation, request, *await seat_management.rotate_seat_token(session, seat_id)
    )


@route("PATCH", SESSION_PATH + "/seats/{seat_id}", roles=SERVICES)
async def mark_away(session: Session, seat_id: str, body: AwayStatusChange) -> None:
    if seat_id not in session.table.seats:
        raise NotFound("seat_not_found", "Nobody has this seat.")
    await session.table.apply_write(seats.update_seat, seat_id, away=body.away)


@route("DELETE", SESSION_PATH + "/seats/{seat_id}", roles=SERVICES)
async def revoke_seat(session: Session, seat_id: str) -> None:
    await seat_management.revoke_seat(session, seat_id)


@route("GET", f"{SESSION_PATH}/seat", roles=PLAYERS_AND_SERVICES)
async def get_own_seat(session: Session, viewer: Viewer) -> OwnSeat:
    seat = player_actions.require_seat(session, viewer)
    return OwnSeat(
        seat.id,
        seat.name,
        seat.character,
        seat.joined,
        seat.away,
        seat_management.list_available_characters(session, seat),
    )


@route("PATCH", f"{SESSION_PATH}/seat", roles=PLAYERS_AND_SERVICES, operation_id="change_own_seat")
async def update_own_seat(session: Session, viewer: Viewer, body: SeatChange) -> OwnSeat:
    seat = player_actions.require_seat(session, viewer)
    player_actions.limit_free_action(session, viewer)
    if body.name or body.character:
        await seat_management.join_table(session, seat, body.name.strip(), body.character.strip(), body.description)
    if body.away is not None:
        await session.table.apply_write(seats.update_seat, seat.id, away=body.away)
    return await get_own_seat(session, viewer)


def _build_invitation(request: web.Request, seat: Seat, token: str) -> Invitation:

    origin = find_shareable_origin(request)
    url = str((origin or get_request_origin(request)).with_path("/join").with_query(token=token))
    qr = segno.make_qr(url).svg_inline(omitsize=True, light="#fff")
    return Invitation(seat.id, seat.name, token, url, qr, None if origin else LOOPBACK_LINK_WARNING)
