"""Regenerating, editing, rewinding, forking and switching branches."""

from dataclasses import dataclass
from typing import Annotated

from aiohttp import web
from pydantic import AfterValidator

from rpd.loop import branches
from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.player_actions import validate_message_text
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.web.api.play import WaitQuery, build_turn_response
from rpd.web.api.sessions import SessionDetails, build_session_details
from rpd.web.routing import SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable
from rpd.web.spoilers import SpoilerQuery, require_spoiler_confirmation

route = RouteTable("timeline")


class TextRequest(RequestModel):
    text: Annotated[str, AfterValidator(validate_message_text)]


class LastTurnRequest(RequestModel):
    turn: NonNegativeInt32


class SwitchBranchRequest(RequestModel):
    id: NonNegativeInt32


@dataclass(frozen=True)
class TurnVersions:
    versions: list[int]
    current: int


@route("POST", f"{SESSION_PATH}/regenerate", roles=SERVICES, operation_id="regenerate")
async def regenerate_turn(session: Session, viewer: Viewer, query: WaitQuery) -> web.Response:
    return await build_turn_response(session, viewer, await session.timeline.regenerate_turn(), query)


@route("POST", SESSION_PATH + "/messages/{message_id}/edit", roles=SERVICES)
async def edit_message(
    session: Session, viewer: Viewer, message_id: NonNegativeInt32, body: TextRequest, query: WaitQuery
) -> web.Response:
    return await build_turn_response(session, viewer, await session.timeline.edit_message(message_id, body.text), query)


@route("PATCH", SESSION_PATH + "/messages/{message_id}", roles=SERVICES)
async def correct_message(session: Session, message_id: NonNegativeInt32, body: TextRequest) -> None:
    await session.timeline.correct_message(message_id, body.text)


@route("POST", f"{SESSION_PATH}/rewind", roles=SERVICES, operation_id="rewind")
async def rewind_session(session: Session, body: LastTurnRequest) -> SessionDetails:
    await session.timeline.rewind_to_turn(body.turn)
    return build_session_details(session)


@route("POST", f"{SESSION_PATH}/fork", roles=SERVICES, creates_session=True, operation_id="fork")
async def fork_session(daemon: Daemon, session: Session, body: LastTurnRequest) -> SessionDetails:
    return build_session_details(await daemon.fork_session(session, body.turn))


@route("GET", f"{SESSION_PATH}/branches", roles=SERVICES)
async def list_branches(session: Session, query: SpoilerQuery) -> dict[str, list[branches.Branch]]:
    require_spoiler_confirmation(session, query)
    return {"branches": await session.timeline.list_branches()}


@route("GET", SESSION_PATH + "/turns/{turn}/versions", roles=SERVICES)
async def list_versions(session: Session, turn: NonNegativeInt32) -> TurnVersions:
    return TurnVersions(*await branches.list_turn_versions(session.log, turn))


@route("POST", f"{SESSION_PATH}/switch", roles=SERVICES)
async def switch_branch(session: Session, body: SwitchBranchRequest) -> SessionDetails:
    await session.timeline.switch_branch(body.id)
    return build_session_details(session)
