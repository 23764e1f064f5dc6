"""The summary of compacted turns, and the pinned facts, which always stay in the context window."""

from rpd.game.setting import PINS
from rpd.tools.session import SESSION_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_memory(context: SectionContext) -> TemplateValues:
    pins = context.records[PINS]
    return {"past": context.thread.history.past, "pins": pins, "pin": context.find_requested_item(pins)}


SECTION = PanelSection(
    name="memory",
    group="play",
    sort_order=40,
    owner_only=True,
    load=load_memory,
    watches=(PINS, "compacted", "corrected"),
    tool=SESSION_TOOL.name,
)
