"""Renders pages of the story as HTML: the latest page, an earlier or later one, or a single item."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from aiohttp import web
from markupsafe import Markup

from rpd.loop import branches
from rpd.loop.events import BranchedEvent, Event, ModelResponseEvent
from rpd.loop.log import SessionLog
from rpd.loop.session_state import SessionState
from rpd.sessions.models import DEMO_MODEL_NAME
from rpd.sessions.multiplayer.visibility import VisibilityFilter
from rpd.sessions.session import Session
from rpd.sessions.updates import STORY_KINDS, TurnEnd
from rpd.store.spending import UsageTotals
from rpd.web.api.portraits import find_speaker_character
from rpd.web.pages.story_cards import StoryCard, build_card
from rpd.web.pages.story_prose import render_prose
from rpd.web.rendering import render_fragment
from rpd.web.routing import PLAYERS, VIEWER, NonNegativeInt32, RequestModel, RouteTable

route = RouteTable()

EVENTS_PER_PAGE = 80


class StoryCursor(RequestModel):
    before: NonNegativeInt32 | None = None
    after: NonNegativeInt32 | None = None
    around: NonNegativeInt32 | None = None


@dataclass(frozen=True)
class StoryPage:
    html: str
    head: int
    """The head at render time, from which the event stream resumes."""
    turn: int
    playing: bool


@route("GET", "/play/{session}/story", roles=PLAYERS)
async def read_story_page(request: web.Request, session: Session, query: StoryCursor) -> StoryPage:
    log, state = session.log, session.log.state
    # In multiplayer, branch events are shown, so that every player sees where the host rewound.
    kinds = (*STORY_KINDS, BranchedEvent.kind) if session.table.seats else STORY_KINDS
    older_events: list[Event] = []
    newer_events: list[Event] = []
    later_cursor = None
    if query.after is None:
        before = query.before or query.around or state.head + 1
        older_events = await log.read_branch_events(state.head, before=before, kinds=kinds, last=EVENTS_PER_PAGE)
    if query.after is not None or query.around:
        newer_events, later_cursor = await _read_events_after(
            log, state, kinds, query.around - 1 if query.around else query.after or 0
        )
    earlier_cursor = older_events[0].seq if len(older_events) == EVENTS_PER_PAGE else None
    return await _render_story_page(
        request, session, state, [*older_events, *newer_events], earlier=earlier_cursor, later=later_cursor
    )


@route("GET", "/play/{session}/story/{item_id}", roles=PLAYERS)
async def read_item(request: web.Request, session: Session, item_id: NonNegativeInt32) -> StoryPage:
    log, state = session.log, session.log.state
    return await _render_story_page(
        request, session, state, await log.read_branch_events(after=item_id - 1, before=item_id + 1)
    )


def render_cards(
    request: web.Request,
    session: Session,
    visibility: VisibilityFilter,
    cards: Sequence[StoryCard],
    latest_turn: int,
    **cursors: int | None,
) -> Markup:
    values = {"cards": cards, "latest_turn": latest_turn, "prose": render_prose, "sight": visibility, **cursors}
    speaker_values = {"session": session, "find_speaker_character": find_speaker_character}
    return Markup(render_fragment(request, "play/story.html", **values, **speaker_values))


async def _read_events_after(
    log: SessionLog, state: SessionState, kinds: Sequence[str], after: int
) -> tuple[list[Event], int | None]:
    """Return about a page of events after `after`, and the next cursor. Abandoned branches leave long gaps in ids."""
    events: list[Event] = []
    while after < state.head and len(events) < EVENTS_PER_PAGE // 2:
        events += await log.read_branch_events(state.head, after=after, before=after + EVENTS_PER_PAGE + 1, kinds=kinds)
        after += EVENTS_PER_PAGE
    return events, after if after < state.head else None


async def _render_story_page(
    request: web.Request, session: Session, state: SessionState, events: Sequence[Event], **cursors: int | None
) -> StoryPage:
    log, visibility = session.log, session.table.get_visibility_filter(request[VIEWER])
    items = session.list_visible_items(request[VIEWER], events, state)
    cards = [
        replace(card, values=await _load_turn_details(log, card.item))
        if visibility.is_host and isinstance(card.item, TurnEnd)
        else card
        for card in filter(None, (build_card(item, visibility.tool_views) for item in items))
    ]
    html = await asyncio.to_thread(render_cards, request, session, visibility, cards, state.turn, **cursors)
    return StoryPage(html, state.head, state.turn, state.playing)


async def _load_turn_details(log: SessionLog, turn_end: TurnEnd) -> dict[str, Any]:
    versions, current = await branches.list_turn_versions(log, turn_end.turn)
    replies = [
        event.body
        for event in await log.read_branch_events(turn_end.id, turn=turn_end.turn, kinds=(ModelResponseEvent.kind,))
    ]
    usages = [
        reply.usage for reply in replies if isinstance(reply, ModelResponseEvent) and reply.model != DEMO_MODEL_NAME
    ]
    costs = [usage.cost for usage in usages if usage.cost is not None]
    # Stored usage sums all versions of a turn, so this version's totals are computed from its events.
    totals = UsageTotals(
        len(usages),
        sum(usage.input_tokens for usage in usages),
        sum(usage.cached_tokens for usage in usages),
        sum(usage.output_tokens for usage in usages),
        sum(costs) if costs else None,
    )
    return {"versions": versions, "current": current, "spent": totals}
