"""The image library."""

from typing import get_args

from rpd.game.characters import CHARACTERS
from rpd.game.images import IMAGES, PORTRAITS
from rpd.game.setting import SETTING
from rpd.store.assets import AssetKind
from rpd.tools.asset_library import AssetLibrary, AssetMetadata
from rpd.tools.assets import ASSETS_TOOL
from rpd.web.pages.panel.pagination import ListPage
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues

PAGE_SIZE = 12
KINDS: tuple[AssetKind, ...] = get_args(AssetKind)


async def load_gallery(context: SectionContext) -> TemplateValues:
    library, query = AssetLibrary(context.session.log), context.query
    values: TemplateValues = {"portraits": await library.load_portrait_ids(), "kinds": KINDS}
    if query.part:
        values["character_names"] = sorted(character.name for character in library.roster.by_id.values())
        return values | {"asset": library.describe_asset(await library.get_asset(query.item)) if query.item else None}
    kind = next((kind for kind in KINDS if kind == query.filter), None)
    page = ListPage.from_items(await library.search_assets(AssetMetadata(kind), query.q), query.page, PAGE_SIZE)
    return values | {"found": page, "assets": [library.describe_asset(asset) for asset in page.rows]}


SECTION = PanelSection(
    name="gallery",
    group="setting",
    sort_order=25,
    owner_only=True,
    load=load_gallery,
    watches=(IMAGES, PORTRAITS, SETTING, CHARACTERS, "turn_ended"),
    tool=ASSETS_TOOL.name,
    script="/static/js/panel/gallery.js",
)
