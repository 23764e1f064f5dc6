"""The Play page's event stream: each API update, paired with its rendered view."""

import time
from functools import lru_cache
from typing import Any, get_args

from aiohttp import web
from pydantic_core import to_json

from rpd.sessions.broadcaster import Piece, Update, Waiting
from rpd.sessions.multiplayer.updates import TableChatUpdate, TableStatus
from rpd.sessions.session import Session
from rpd.sessions.updates import Message, StoryItem, TurnEnd
from rpd.web.api.stream import DELTA_CACHE_SIZE, ResumeQuery, stream_updates
from rpd.web.pages.story import render_cards
from rpd.web.pages.story_cards import build_card
from rpd.web.pages.streaming_markdown import AppendedText, RenderedBlocks, StreamingMarkdownRenderer
from rpd.web.rendering import render_fragment
from rpd.web.routing import PLAYERS, VIEWER, RouteTable
from rpd.web.update_json import to_json_value

route = RouteTable()

UPDATE_TYPES = [kind.type for kind in get_args(Update)]
MAX_EVENT_LAG = 100
"""A page that lags by more events, as after an import or a long disconnection, skips ahead instead of rendering them.
"""
MAX_INLINE_RENDER_CHARS = 10_000


@route("GET", "/play/{session}/events", roles=PLAYERS)
async def stream_story(request: web.Request, session: Session, query: ResumeQuery) -> web.StreamResponse:
    return await stream_updates(request, session, query, PageUpdateRenderer(request, session).encode_update)


class PageUpdateRenderer:
    """Renders updates that have already been filtered for the viewer."""

    def __init__(self, request: web.Request, session: Session) -> None:
        self._request = request
        self._session = session
        self._visibility = session.table.get_visibility_filter(request[VIEWER])
        self._markdown_renderer = StreamingMarkdownRenderer()

    def encode_update(self, update: Update) -> bytes:
        if isinstance(update, Piece) and update.kind == "text":
            return _encode_text(update, self._markdown_renderer.append_text(update.text))
        return to_json({"update": to_json_value(update), "view": self._build_view(update)})

    def _build_view(self, update: Update) -> dict[str, Any]:
        if _is_end_of_streamed_text(update):
            self._markdown_renderer = StreamingMarkdownRenderer()
        match update:
            case Piece():
                return {}
            case Waiting():
                return self._render_view("play/waiting.html", waiting=update, session=self._session)
            case TableStatus():
                return self._render_view("play/table.html", table=update, now=time.time())
            case TableChatUpdate():
                return self._render_view("play/talk.html", remarks=update.remarks)
            case _:
                return self._build_item_view(update)

    def _render_view(self, template: str, **values: Any) -> dict[str, str]:
        return {"html": render_fragment(self._request, template, sight=self._visibility, **values)}

    def _build_item_view(self, item: StoryItem) -> dict[str, Any]:
        state = self._session.log.state
        if state.head - item.id > MAX_EVENT_LAG:
            return {"behind": True}
        # This runs on the event loop, so the client fetches items that need the database or are slow to render.
        if (isinstance(item, TurnEnd) and self._visibility.is_host) or (
            isinstance(item, Message) and len(item.text) > MAX_INLINE_RENDER_CHARS
        ):
            return {"fetch": True}
        card = build_card(item, self._visibility.tool_views)
        if card is None:
            return {}
        return {"html": render_cards(self._request, self._session, self._visibility, [card], state.turn)}


@lru_cache(maxsize=DELTA_CACHE_SIZE)
def _encode_text(delta: Piece, view: RenderedBlocks | AppendedText) -> bytes:
    return to_json({"update": delta, "view": view})


def _is_end_of_streamed_text(update: Update) -> bool:
    match update:
        case Piece(kind="restart") | Message(role="dm") | TurnEnd():
            return True
        case _:
            return False
