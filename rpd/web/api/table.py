"""Multiplayer routes: presence, rules, rounds, table talk, checks and recaps."""

import time
from dataclasses import dataclass

from pydantic import Field

from rpd.sessions.multiplayer import player_actions, visible_history
from rpd.sessions.multiplayer.checks import CheckAmendment
from rpd.sessions.multiplayer.recap import generate_recap
from rpd.sessions.multiplayer.table import MultiplayerTable
from rpd.sessions.multiplayer.updates import TableStatus
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.store import seats
from rpd.store.seats import TableChatMessage, TableRules
from rpd.web.api.play import PageQuery
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("table")


class RulesChange(RequestModel):
    """Omitted fields are unchanged."""

    rounds: bool | None = None
    round_seconds: int | None = Field(None, ge=0, le=7 * 24 * 3600)
    hide_spoilers: bool | None = None
    messages_per_minute: int | None = Field(None, ge=1, le=10_000)
    longest_message: int | None = Field(None, ge=1, le=100_000)


class RemarkRequest(RequestModel):
    text: str


@dataclass(frozen=True)
class TableDetails:
    table: TableStatus
    rules: TableRules


@route("GET", f"{SESSION_PATH}/table", roles=PLAYERS_AND_SERVICES)
async def get_table(session: Session, viewer: Viewer) -> TableDetails:
    """A client without an event stream polls this route to renew its presence."""
    await session.table.record_presence(viewer)
    return _build_table_details(session.table, viewer)


@route("PATCH", f"{SESSION_PATH}/table", roles=SERVICES, operation_id="change_rules")
async def update_rules(session: Session, viewer: Viewer, body: RulesChange) -> TableDetails:
    await session.table.apply_write(seats.upsert_rules, **body.model_dump(exclude_none=True))
    return _build_table_details(session.table, viewer)


@route("POST", f"{SESSION_PATH}/go-on", roles=SERVICES, operation_id="go_on")
async def end_round(session: Session) -> None:
    """Ends the round with the actions submitted so far."""
    await session.table.apply_write(seats.upsert_rules, went_on_at=time.time())


@route("POST", f"{SESSION_PATH}/typing", roles=PLAYERS_AND_SERVICES, operation_id="note_typing")
async def record_typing(session: Session, viewer: Viewer) -> None:
    session.table.set_typing(player_actions.require_seat(session, viewer))


@route("GET", f"{SESSION_PATH}/talk", roles=PLAYERS_AND_SERVICES)
async def list_talk(session: Session, query: PageQuery) -> dict[str, list[TableChatMessage]]:
    return {
        "remarks": await session.log.database.run_read(seats.list_chat_messages, session.id, query.limit, query.before)
    }


@route("POST", f"{SESSION_PATH}/talk", roles=PLAYERS_AND_SERVICES, operation_id="talk")
async def post_remark(session: Session, viewer: Viewer, body: RemarkRequest) -> None:
    await player_actions.post_table_chat(session, viewer, body.text)


@route("POST", SESSION_PATH + "/checks/{check_id}", roles=PLAYERS_AND_SERVICES)
async def roll_check(session: Session, viewer: Viewer, check_id: NonNegativeInt32) -> None:
    await player_actions.roll_check(session, viewer, check_id)


@route("PATCH", SESSION_PATH + "/checks/{check_id}", roles=PLAYERS_AND_SERVICES)
async def amend_check(session: Session, viewer: Viewer, check_id: NonNegativeInt32, body: CheckAmendment) -> None:
    """The amended roll waits under a new id."""
    await player_actions.amend_check(session, viewer, check_id, body)


@route("GET", f"{SESSION_PATH}/retakes", roles=PLAYERS_AND_SERVICES)
async def list_retakes(session: Session) -> dict[str, list[visible_history.BranchChangeRecord]]:
    return {"retakes": await visible_history.list_branch_changes(session.log)}


@route("POST", f"{SESSION_PATH}/recap", roles=PLAYERS_AND_SERVICES)
async def write_recap(session: Session, viewer: Viewer) -> dict[str, str]:
    return {"text": await generate_recap(session, viewer)}


def _build_table_details(table: MultiplayerTable, viewer: Viewer) -> TableDetails:
    return TableDetails(table.get_visibility_filter(viewer).filter_table_status(table.build_status()), table.rules)
