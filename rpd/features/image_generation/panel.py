"""The image generation settings, in the panel's gallery section."""

from rpd.features.image_generation.routes import get_image_settings
from rpd.features.image_generation.settings import ART_STYLES
from rpd.web.pages.panel.section import SectionContext, SectionValues, TemplateValues


async def load_image_settings(context: SectionContext) -> TemplateValues:
    return {"settings": await get_image_settings(context.session), "styles": ART_STYLES}


SECTION_VALUES = SectionValues("gallery", load_image_settings)
