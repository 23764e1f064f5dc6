"""The cards of the campaign's characters."""

from rpd.game.characters import CHARACTERS, FIELD_LABELS, Roster
from rpd.game.images import PORTRAITS
from rpd.game.lore.search import build_excerpt
from rpd.text import fold_text
from rpd.tools.characters import CHARACTER_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_characters(context: SectionContext) -> TemplateValues:
    characters_by_id = Roster.from_records(context.records[CHARACTERS]).by_id
    if context.query.part:
        return {"character": context.find_requested_item(characters_by_id), "fields": FIELD_LABELS}
    search_text = fold_text(context.query.q.strip())
    matches = [
        character
        for character in characters_by_id.values()
        if any(search_text in fold_text(name) for name in character.names)
    ]
    matches.sort(key=lambda character: not character.player)
    return {"found": context.paginate_items(matches), "total": len(characters_by_id), "excerpt": build_excerpt}


SECTION = PanelSection(
    name="characters",
    group="setting",
    sort_order=10,
    owner_only=True,
    load=load_characters,
    watches=(CHARACTERS, PORTRAITS),
    tool=CHARACTER_TOOL.name,
)
