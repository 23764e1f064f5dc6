"""The story's other branches."""

from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_branches(context: SectionContext) -> TemplateValues:
    return {"found": context.paginate_items(await context.session.timeline.list_branches())}


SECTION = PanelSection(
    name="branches", group="campaign", sort_order=20, owner_only=True, load=load_branches, watches=("turn_ended",)
)
