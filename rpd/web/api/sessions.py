"""Routes that create, list, update and delete sessions."""

import asyncio
from dataclasses import dataclass, field, replace

from pydantic import Field

from rpd.config.presets import DEFAULT_PRESET, Preset
from rpd.errors import RpdError
from rpd.game.setting import SETTING
from rpd.loop.events import ErrorInfo
from rpd.loop.private_records import PUBLIC
from rpd.sessions.manager import Daemon
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.store import service_tokens, sessions
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable("sessions")

PLAYER_TOOLS = ("rp_random", "rp_state")


class NewSession(RequestModel):
    preset: str = DEFAULT_PRESET
    ruleset: str | None = Field(None, max_length=200)
    """`5e`, `percentile`, `2d6` or the name of the owner's own. Without it, the campaign is free-form."""


class SessionChange(RequestModel):
    preset: str | None = None
    title: str | None = Field(None, max_length=200)
    archived: bool | None = None


class SessionSearchQuery(RequestModel):
    q: str = Field("", max_length=200)
    archived: bool = False
    deleted: bool = False
    offset: NonNegativeInt32 = 0
    limit: int = Field(50, ge=1, le=500)


@dataclass(frozen=True)
class SessionSummary:
    id: str
    title: str
    preset: str
    turn: int
    played_at: float
    archived: bool
    deleted_at: float | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class SessionDetails(SessionSummary):
    head: int
    playing: bool
    scripted: bool
    tools: list[str]
    folder: str


@dataclass(frozen=True)
class PresetSummary:
    id: str
    name: str = ""
    description: str = ""
    tools: tuple[str, ...] = ()
    error: ErrorInfo | None = None


@route("POST", "/api/sessions", roles=SERVICES, creates_session=True)
async def create_session(daemon: Daemon, body: NewSession) -> SessionDetails:
    return build_session_details(await daemon.create_session(body.preset, ruleset=body.ruleset))


@route("GET", "/api/sessions", roles=SERVICES)
async def list_sessions(daemon: Daemon, viewer: Viewer, query: SessionSearchQuery) -> dict[str, list[SessionSummary]]:
    owner_filters = [service_tokens.build_ownership_filter(viewer.service)] if viewer.service else []
    rows = await daemon.services.database.run_read(
        sessions.list_sessions,
        *owner_filters,
        query=query.q,
        archived=query.archived,
        deleted=query.deleted,
        offset=query.offset,
        limit=query.limit,
    )
    return {"sessions": [build_session_summary(row) for row in rows]}


@route("GET", SESSION_PATH, roles=PLAYERS_AND_SERVICES)
async def get_session(session: Session, viewer: Viewer) -> SessionDetails:
    full_details = build_session_details(session)
    if viewer.is_host:
        return (
            replace(full_details, title=session.row.title or get_public_title(session))
            if session.table.rules.hide_spoilers
            else full_details
        )
    tools = [name for name in full_details.tools if name in PLAYER_TOOLS]
    public_fields = (
        full_details.turn,
        full_details.played_at,
        full_details.archived,
        full_details.head,
        full_details.playing,
        full_details.scripted,
    )
    return SessionDetails(
        full_details.id, get_public_title(session), full_details.preset, *public_fields, tools, folder=""
    )


@route("PATCH", SESSION_PATH, roles=SERVICES, operation_id="change_session")
async def update_session(session: Session, body: SessionChange) -> SessionDetails:
    if body.preset is not None:
        await session.set_preset(body.preset)
    if columns := body.model_dump(exclude={"preset"}, exclude_none=True):
        await session.update_row(**columns)
    return build_session_details(session)


@route("DELETE", "/api/sessions/{session_id}", roles=SERVICES)
async def delete_session(daemon: Daemon, session_id: str) -> None:
    await daemon.delete_session(session_id)


@route("POST", "/api/sessions/{session_id}/undelete", roles=SERVICES)
async def undelete_session(daemon: Daemon, session_id: str) -> None:
    await daemon.undelete_session(session_id)


@route("GET", "/api/presets", roles=SERVICES)
async def list_presets(daemon: Daemon) -> dict[str, list[PresetSummary]]:
    presets = []
    for preset_id in await asyncio.to_thread(daemon.services.presets.list_ids):
        try:
            preset = await daemon.services.load_preset(preset_id)
            presets.append(PresetSummary(preset_id, preset.name, preset.description, preset.tools))
        except RpdError as error:
            presets.append(PresetSummary(preset_id, error=ErrorInfo.from_error(error)))
    return {"presets": presets}


def get_public_title(session: Session) -> str:
    """Return the public campaign name. The session's title is private, and its caption may quote a whisper."""
    return str(session.log.state.project_records(PUBLIC)[SETTING].get("campaign_name", ""))


def build_session_summary(row: sessions.SessionRow) -> SessionSummary:
    preset = Preset.model_validate_json(row.preset)
    title = row.title or row.caption
    return SessionSummary(row.id, title, preset.id, row.turn, row.played_at, row.archived, deleted_at=row.deleted_at)


def build_session_details(session: Session) -> SessionDetails:
    state, services = session.log.state, session.services
    return SessionDetails(
        **vars(build_session_summary(replace(session.row, turn=state.turn))),
        head=state.head,
        playing=state.playing,
        scripted=services.models.is_demo,
        tools=list(session.tools),
        folder=str(services.workspace.get_session_directory(session.id)),
    )
