"""The dialog in which a card or a file is previewed and imported."""

import asyncio

from aiohttp import web

from rpd.formats.card_kind import CardKind
from rpd.game.macros import DEFAULT_MACROS, expand_macros
from rpd.sessions.manager import Daemon
from rpd.sessions.session import Session
from rpd.text import truncate_text
from rpd.web.api import imports
from rpd.web.rendering import render_page
from rpd.web.routing import RouteTable

route = RouteTable()

EXCERPT_TOKENS = 1500


class ImportPreviewQuery(imports.ImportSourceQuery):
    into: str = ""


@route("POST", "/library/preview")
async def show_import_preview(request: web.Request, daemon: Daemon, query: ImportPreviewQuery) -> web.Response:
    preview = await imports.preview_import(request, daemon, query)
    macro_values = {macro.name: macro.value for macro in preview.macros if macro.value}
    # A card may have hundreds of greetings, each rendered as Markdown.
    return await asyncio.to_thread(
        render_page,
        request,
        "import-preview.html",
        preview=preview,
        query=query,
        kinds=list(CardKind),
        unfilled=DEFAULT_MACROS,
        excerpt=lambda text: expand_macros(truncate_text(text, EXCERPT_TOKENS), macro_values),
    )


@route("POST", "/library/start")
async def start_game(request: web.Request, daemon: Daemon, query: imports.ImportStartQuery) -> web.Response:
    started = await imports.import_and_start(request, daemon, query)
    return render_page(request, "import-report.html", report=started, session_id=started.id)


@route("POST", "/library/into/{session}")
async def add_to_game(
    request: web.Request, daemon: Daemon, session: Session, query: imports.ImportQuery
) -> web.Response:
    report = await imports.import_into(request, daemon, session, query)
    return render_page(request, "import-report.html", report=report, session_id=session.id)
