"""The revealed dice secrets, in the panel's seats section."""

from rpd.features.dice_audit.revealing import read_dice_commitment
from rpd.web.pages.panel.section import SectionContext, SectionValues, TemplateValues
from rpd.web.pages.panel.sections.seats import MAX_LISTED_ITEMS


async def load_revealed_secrets(context: SectionContext) -> TemplateValues:
    return {"revealed": (await read_dice_commitment(context.session.log)).revealed[::-1][:MAX_LISTED_ITEMS]}


SECTION_VALUES = SectionValues("seats", load_revealed_secrets)
