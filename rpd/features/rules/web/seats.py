"""Which character a viewer plays."""

from typing import Any

from rpd.errors import Forbidden
from rpd.features.rules.core.storage import CREATURES
from rpd.game.names import normalize_name
from rpd.game.setting import HOST_CHARACTER, SETTING
from rpd.loop.records import Change
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, ToolValue
from rpd.sessions.multiplayer import seat_management
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.operations import execute_user_tool_call
from rpd.sessions.session import Session
from rpd.sessions.tool_views import ToolView

HOST_CHARACTER_VIEW = ToolView("take_character", activity="none")


def get_own_character(session: Session, viewer: Viewer) -> str:
    """Return the name of the character of `viewer`, which may have no sheet, or ""."""
    seat = session.table.find_seat(viewer)
    return seat.character if seat else session.log.state.records[SETTING].get(HOST_CHARACTER, "")


def has_sheet(session: Session, name: str) -> bool:
    return normalize_name(name) in map(normalize_name, _list_sheet_names(session))


def list_free_characters(session: Session, viewer: Viewer) -> list[str]:
    """Return the player characters that have a sheet, and that `viewer` can take."""
    own_name = get_own_character(session, viewer)
    if seat := session.table.find_seat(viewer):
        names = seat_management.list_available_characters(session, seat) if viewer.is_host or not own_name else []
        return [name for name in names if has_sheet(session, name)]
    return [name for name in _list_sheet_names(session) if name != own_name]


def _list_sheet_names(session: Session) -> list[str]:
    return [name for name, record in session.log.state.records[CREATURES].items() if record.get("is_player")]


def require_own_character(session: Session, viewer: Viewer, name: str) -> None:
    seat = session.table.find_seat(viewer)
    if not (viewer.is_host or (seat and normalize_name(name) == normalize_name(seat.character_name))):
        raise Forbidden("not_your_character", f"{name} is not your character.")


async def assign_character(session: Session, viewer: Viewer, name: str) -> None:
    """A solo host has no seat, so the name is stored in the setting until the first invitation creates one."""

    async def store_name(_arguments: Arguments, _context: ToolContext) -> Outcome:
        return Outcome({"name": name}, [Change(SETTING, HOST_CHARACTER, name)])

    if seat := session.table.find_seat(viewer):
        await seat_management.join_table(session, seat, "", name, "")
    else:
        await execute_operation(session, viewer, Tool(HOST_CHARACTER_VIEW.tool, "", Arguments, store_name))


async def execute_operation(session: Session, viewer: Viewer, tool: Tool[Any]) -> ToolValue:
    """Run `tool`, which takes no arguments, as `viewer`. Its `player_policy` is not consulted."""
    context = ToolContext(session.log, "person", session.table.find_seat(viewer), not viewer.is_host)
    value, _ = await execute_user_tool_call(tool, Arguments(), context, None, session.ingest_file_edits)
    return value
