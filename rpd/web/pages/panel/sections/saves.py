"""The session's save points."""

from rpd.sessions import save_points
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_save_points(context: SectionContext) -> TemplateValues:
    return {"found": context.paginate_items(await save_points.list_save_points(context.session))}


SECTION = PanelSection(name="saves", group="campaign", sort_order=10, owner_only=True, load=load_save_points)
