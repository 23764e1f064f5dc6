"""Downloads of the campaign, whole or in part."""

from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_export_kinds(_context: SectionContext) -> TemplateValues:
    return {"kinds": ("bundle", "story", "chat", "lore")}


SECTION = PanelSection(name="export", group="campaign", sort_order=50, owner_only=True, load=load_export_kinds)
