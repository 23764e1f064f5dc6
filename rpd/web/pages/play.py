"""The Play page, and the search of its story."""

import re
from functools import partial

from aiohttp import web
from pydantic import Field

from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.web.api.memory import RecallQuery, search_messages
from rpd.web.api.sessions import get_session
from rpd.web.pages.commands import CORE_COMMANDS, SlashCommand
from rpd.web.pages.play_stream import UPDATE_TYPES
from rpd.web.pages.static import STATIC_DIRECTORY
from rpd.web.pages.story import StoryCursor, read_story_page
from rpd.web.rendering import render_page
from rpd.web.routing import PLAYERS, RouteTable

route = RouteTable()

SCRIPT_MODULES = ["messages", "js/api.js", "js/feedback.js", "js/messages.js"]
SCRIPT_MODULES += [f"js/play/{path.name}" for path in STATIC_DIRECTORY.glob("js/play/*.js")]
PANEL_COOKIE = "rpd_panel"


class StorySearchQuery(RecallQuery):
    chars: int = Field(6000, ge=1, le=100_000)


@route("GET", "/play/{session}", roles=PLAYERS)
async def show_play_page(request: web.Request, session: Session, viewer: Viewer) -> web.Response:
    session_details, visibility = await get_session(session, viewer), session.table.get_visibility_filter(viewer)
    commands = [
        command
        for command in (*CORE_COMMANDS, *session.services.registry.list_extensions(SlashCommand))
        if command.tool in ("", *session_details.tools)
        and command.is_enabled(session.log)
        and (visibility.is_host or command.is_for_players)
    ]
    return render_page(
        request,
        "play/play.html",
        session=session,
        about=session_details,
        sight=visibility,
        story=await read_story_page(request, session, StoryCursor()),
        commands={command.name: command.script for command in commands},
        listed_commands=[command.name for command in commands if command.is_listed()],
        modules=SCRIPT_MODULES,
        update_types=UPDATE_TYPES,
        panel_closed=request.cookies.get(PANEL_COOKIE) == "closed",
    )


@route("GET", "/play/{session}/search", roles=PLAYERS)
async def search_story(request: web.Request, session: Session, viewer: Viewer, query: StorySearchQuery) -> web.Response:
    results = await search_messages(session, viewer, query)
    return render_page(request, "play/found.html", **results, split_at_words=partial(_split_at_words, query.q))


def _split_at_words(query: str, text: str) -> list[str]:
    """Strip Markdown asterisks from `text` and split it. The parts at odd indexes match a word of `query`."""
    pattern = "|".join(map(re.escape, query.split())) or "$"
    return re.split(f"({pattern})", text.replace("*", ""), flags=re.IGNORECASE)
