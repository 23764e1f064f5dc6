"""The table's dials, lines and veils."""

import asyncio

from rpd.features.style import create_style_files
from rpd.features.style.dials import NAMED_STYLES
from rpd.features.style.layers import STYLE
from rpd.features.style.tools import NAME
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_table_style(context: SectionContext) -> TemplateValues:
    files = context.session.services.get_singleton(create_style_files)
    return {"style": await asyncio.to_thread(files.load_style, context.records[STYLE]), "styles": NAMED_STYLES}


SECTION = PanelSection(
    name="style",
    template="style/panel.html",
    group="setting",
    sort_order=45,
    owner_only=True,
    load=load_table_style,
    watches=(STYLE, "turn_ended"),
    tool=NAME,
)
