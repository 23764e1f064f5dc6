"""Routes that return the hash of a session's dice secret, reveal the secret, and export rolls for verification."""

from io import BytesIO

from aiohttp import web

from rpd.features.dice_audit.revealing import DiceCommitment, read_dice_commitment, reveal_secrets
from rpd.features.dice_audit.rolls_file import export_rolls
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.transfer.exports import ExportFile
from rpd.web.api.exports import create_download_response
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, RouteTable

route = RouteTable("dice_audit")


@route("GET", f"{SESSION_PATH}/dice", roles=PLAYERS_AND_SERVICES)
async def get_dice(session: Session) -> DiceCommitment:
    return await read_dice_commitment(session.log)


@route("POST", f"{SESSION_PATH}/dice/reveal", roles=SERVICES)
async def reveal_dice(session: Session) -> DiceCommitment:
    return await reveal_secrets(session.log)


@route("GET", f"{SESSION_PATH}/export/rolls", roles=PLAYERS_AND_SERVICES, operation_id="export_seen_rolls")
async def export_visible_rolls(session: Session, viewer: Viewer) -> web.Response:
    """The host's export is meant for sharing, so it excludes all private turns."""
    rolls = await export_rolls(session.log, session.table.get_player_filter("" if viewer.is_host else viewer.seat))
    return create_download_response(ExportFile("rolls.json", "application/json", BytesIO(rolls)))
