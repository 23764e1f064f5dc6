"""Recent edits, each with an Undo button."""

from rpd.sessions.undo import list_edits
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues

MAX_LISTED_EDITS = 200


async def load_edits(context: SectionContext) -> TemplateValues:
    return {"edits": context.paginate_items(await list_edits(context.session, None, MAX_LISTED_EDITS))}


SECTION = PanelSection(
    name="edits",
    group="campaign",
    sort_order=25,
    owner_only=True,
    load=load_edits,
    watches=("tool",),
    reads_working_copy=True,
)
