"""The campaign panel: a list of sections, each of them a fragment that is fetched when it is opened."""

import pkgutil
from functools import cache
from importlib import import_module

from aiohttp import web

from rpd.errors import NotFound
from rpd.sessions.services import Services
from rpd.sessions.session import Session
from rpd.web.pages.panel import sections
from rpd.web.pages.panel.section import PanelSection, SectionContext, SectionQuery, SectionValues
from rpd.web.rendering import render_page
from rpd.web.routing import PLAYERS, VIEWER, RouteTable

route = RouteTable()


@route("GET", "/play/{session}/panel", roles=PLAYERS)
async def list_sections(request: web.Request, session: Session) -> web.Response:
    return render_page(
        request,
        "panel/contents.html",
        sections=_get_enabled_sections(request, session),
        registry=session.services.registry,
    )


@route("GET", "/play/{session}/panel/{name}", roles=PLAYERS)
async def show_section(request: web.Request, session: Session, name: str, query: SectionQuery) -> web.Response:
    section, is_owner = _get_enabled_sections(request, session).get(name), _has_full_visibility(request, session)
    if section is None or (query.part and not is_owner):
        raise NotFound("section_not_found", "This campaign's panel has no such section for you.")
    if section.reads_working_copy:
        async with session.log.write_lock:
            await session.ingest_file_edits()
    context = SectionContext(request, session, session.log.state, query, is_owner)
    values = await section.load(context)
    for extension in session.services.registry.list_extensions(SectionValues):
        if extension.section_name == name:
            values |= await extension.load(context)
    return render_page(request, section.template or f"panel/sections/{name}.html", look=context, **values)


def _get_enabled_sections(request: web.Request, session: Session) -> dict[str, PanelSection]:
    is_owner = _has_full_visibility(request, session)
    return {
        section.name: section
        for section in list_panel_sections(session.services)
        if (is_owner or not section.owner_only) and (not section.tool or section.tool in session.agent.tools)
    }


def _has_full_visibility(request: web.Request, session: Session) -> bool:
    """An owner with `hide_spoilers` on gets a player's panel."""
    return session.table.get_visibility_filter(request[VIEWER]).sees_all


def list_panel_sections(services: Services) -> list[PanelSection]:
    registered = [*_list_core_sections(), *services.registry.list_extensions(PanelSection)]
    return sorted(registered, key=lambda section: (section.sort_order, section.name))


@cache
def _list_core_sections() -> list[PanelSection]:
    modules = pkgutil.iter_modules(sections.__path__, f"{sections.__name__}.")
    return [import_module(module.name).SECTION for module in modules]
