"""A sheet for each member of the party, and for others who have counters or items."""

from rpd.game.characters import CHARACTERS
from rpd.game.images import PORTRAITS
from rpd.game.state.facts import DERIVED_STATE, STATE
from rpd.web.pages.panel.section import PanelSection, SectionContext, SectionValues, TemplateValues
from rpd.web.pages.panel.state_partitions import load_state


async def load_party(context: SectionContext) -> TemplateValues:
    """A `SectionValues` extension can replace `member_cards`, whose keys are character ids."""
    return await load_state(context) | {"member_cards": {}, "derived_keys": context.records[DERIVED_STATE]}


SECTION = PanelSection(
    name="party",
    group="play",
    sort_order=20,
    owner_only=False,
    load=load_party,
    watches=(STATE, CHARACTERS, PORTRAITS),
    list_extra_watches=lambda registry: [
        name
        for values in registry.list_extensions(SectionValues)
        if values.section_name == "party"
        for name in values.watches
    ],
    starts_open=True,
)
