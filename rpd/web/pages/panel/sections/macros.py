"""The values of `{{user}}` and of the campaign's other macros."""

from rpd.game.macros import DEFAULT_MACROS, MACROS
from rpd.tools.session import SESSION_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_macros(context: SectionContext) -> TemplateValues:
    macros = {**DEFAULT_MACROS, **context.records[MACROS]}
    return {"macros": macros, "value": context.find_requested_item(macros)}


SECTION = PanelSection(
    name="macros",
    group="setting",
    sort_order=50,
    owner_only=True,
    load=load_macros,
    watches=(MACROS,),
    tool=SESSION_TOOL.name,
)
