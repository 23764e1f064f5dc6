"""The world book: search, the entry editor, and a dry run of lore selection."""

import asyncio
from functools import partial

from rpd.game.lore.book import LORE, WorldBook
from rpd.game.lore.entry import LoreEntry
from rpd.game.lore.search import build_excerpt, search_entries
from rpd.game.lore.settings import format_setting_value
from rpd.sessions.lore_preview import preview_lore
from rpd.tools.lore import LORE_TOOL
from rpd.web.i18n import get_request_translator
from rpd.web.pages.inspector_reasons import translate_reason
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_lore(context: SectionContext) -> TemplateValues:
    if context.query.part == "trial":
        preview = await preview_lore(context.session, context.query.q)
        return {"trial": preview, "explain": partial(translate_reason, get_request_translator(context.request))}
    return await asyncio.to_thread(_load_entry if context.query.part else _load_entry_list, context)


def _load_entry(context: SectionContext) -> TemplateValues:
    book = WorldBook.from_records(context.records[LORE])
    section = context.find_requested_item(book.sections)
    return {
        "entry": section.entry if section else LoreEntry(""),
        "problems": book.list_problems(context.query.item) if section else [],
        "written": format_setting_value,
    }


def _load_entry_list(context: SectionContext) -> TemplateValues:
    book = WorldBook.from_records(context.records[LORE])
    problem_ids = {id for id in book.sections if book.list_problems(id)}
    ids = search_entries(book, context.query.q) if context.query.q.strip() else list(book.sections)
    if context.query.filter and problem_ids:
        ids = [id for id in ids if id in problem_ids]
    return {"book": book, "found": context.paginate_items(ids), "troubled": problem_ids, "excerpt": build_excerpt}


SECTION = PanelSection(
    name="lore",
    group="setting",
    sort_order=20,
    owner_only=True,
    load=load_lore,
    watches=(LORE,),
    tool=LORE_TOOL.name,
    reads_working_copy=True,
)
