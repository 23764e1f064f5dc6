"""Routes for recall, the history summary, request inspection and usage."""

from dataclasses import asdict, dataclass
from typing import Any

from aiohttp import web
from pydantic import Field

from rpd.loop.session_state import SessionState
from rpd.sessions.inspection import StepInspection, inspect_step
from rpd.sessions.multiplayer import player_actions, visible_history
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.sessions.updates import ROLES
from rpd.store import spending
from rpd.web.api.play import parse_expected_head
from rpd.web.api.timeline import TextRequest
from rpd.web.routing import PLAYERS_AND_SERVICES, SERVICES, SESSION_PATH, NonNegativeInt32, RequestModel, RouteTable
from rpd.web.spoilers import SpoilerQuery, require_spoiler_confirmation

route = RouteTable("memory")


class RecallQuery(RequestModel):
    q: str = Field(min_length=1, max_length=2000)
    chars: int = Field(2000, ge=1, le=100_000)


class StepQuery(SpoilerQuery):
    turn: NonNegativeInt32 | None = None
    step: NonNegativeInt32 = 1


class TurnPageQuery(RequestModel):
    before: NonNegativeInt32 | None = None
    limit: int = Field(50, ge=1, le=1000)


@dataclass(frozen=True)
class HistorySummary:
    text: str
    before_turn: int
    """Turns before this one are no longer in the context window."""
    gaps: tuple[tuple[int, int], ...]


@route("GET", f"{SESSION_PATH}/recall", roles=PLAYERS_AND_SERVICES, operation_id="recall")
async def search_messages(session: Session, viewer: Viewer, query: RecallQuery) -> dict[str, list[dict[str, Any]]]:
    player_actions.limit_free_action(session, viewer)
    hits = await visible_history.search_visible_messages(
        session, session.table.get_visibility_filter(viewer), query.q, query.chars
    )
    results = [
        {"id": hit.seq, "turn": hit.turn, "role": ROLES[hit.role], "speaker": hit.speaker, "text": hit.text}
        for hit in hits
    ]
    return {"results": results}


@route("GET", f"{SESSION_PATH}/summary", roles=SERVICES)
async def get_summary(session: Session, query: SpoilerQuery) -> HistorySummary:
    require_spoiler_confirmation(session, query)
    return _build_summary(session.log.state)


@route(
    "PUT",
    f"{SESSION_PATH}/summary",
    roles=SERVICES,
    headers={"If-Match": "The session's head when the summary was read."},
)
async def correct_summary(request: web.Request, session: Session, body: TextRequest) -> HistorySummary:
    """`If-Match` may give the session's `head` when the summary was read."""
    await session.timeline.correct_summary(body.text, parse_expected_head(request))
    return _build_summary(session.log.state)


@route("GET", f"{SESSION_PATH}/inspect", roles=SERVICES, operation_id="inspect")
async def inspect_request(session: Session, query: StepQuery) -> StepInspection:
    require_spoiler_confirmation(session, query)
    return await inspect_step(session.log, query.turn, query.step)


@route("GET", f"{SESSION_PATH}/usage", roles=SERVICES)
async def get_usage(session: Session, query: TurnPageQuery) -> dict[str, Any]:
    database, before = session.log.database, query.before or 2**31 - 1
    turns = await database.run_read(spending.read_totals_by_turn, session.id, before=before, last=query.limit)
    return {
        **_serialize_usage(await database.run_read(spending.read_session_totals, session.id)),
        "cap": session.services.config.settings.spending_cap,
        "turns": [{"turn": turn, **_serialize_usage(totals)} for turn, totals in turns.items()],
    }


def _build_summary(state: SessionState) -> HistorySummary:
    compacted_history = state.history.past
    return (
        HistorySummary(compacted_history.summary, compacted_history.before_turn, compacted_history.gaps)
        if compacted_history
        else HistorySummary("", 0, ())
    )


def _serialize_usage(totals: spending.UsageTotals) -> dict[str, Any]:
    return {**asdict(totals), "cache_hit_rate": totals.cache_hit_rate}
