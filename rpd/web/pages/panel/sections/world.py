"""The campaign's name and world, and the action that asks the DM to tidy the setting."""

from rpd.game.setting import SETTING
from rpd.tools.session import SESSION_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_world(context: SectionContext) -> TemplateValues:
    return {"setting": context.records[SETTING]}


SECTION = PanelSection(
    name="world",
    group="setting",
    sort_order=30,
    owner_only=True,
    load=load_world,
    watches=(SETTING,),
    tool=SESSION_TOOL.name,
    script="/static/js/panel/tidy.js",
)
