"""The campaign's token usage and cost."""

from rpd.web.api.memory import TurnPageQuery, get_usage
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues

MAX_LISTED_TURNS = 5


async def load_usage(context: SectionContext) -> TemplateValues:
    return {"usage": await get_usage(context.session, TurnPageQuery(limit=MAX_LISTED_TURNS))}


SECTION = PanelSection(
    name="usage", group="campaign", sort_order=40, owner_only=True, load=load_usage, watches=("turn_ended", "compacted")
)
