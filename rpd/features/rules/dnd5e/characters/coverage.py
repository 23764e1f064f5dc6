"""The coverage rows of character rules and magic items."""

from collections.abc import Iterator

from rpd.features.rules.dnd5e.characters.items import load_catalog
from rpd.features.rules.dnd5e.characters.magic_items import ITEM_MECHANICS
from rpd.features.rules.dnd5e.coverage import CoverageRow
from rpd.features.rules.dnd5e.registry import COVERAGE_PROVIDERS
from rpd.features.rules.dnd5e.srd import load_table

CHARACTER_RULES = (
    CoverageRow("Ability scores", "enforced", "Standard array, point buy, rolled or entered"),
    CoverageRow("Ability score improvements", "enforced"),
    CoverageRow("Skills, thieves' tools, expertise and backgrounds", "enforced"),
    CoverageRow("Armour and weapon proficiency", "enforced"),
    CoverageRow("Armour Strength and Stealth", "enforced"),
    CoverageRow("Finesse, heavy, thrown and versatile weapons", "enforced", "A thrown weapon is not spent"),
    CoverageRow("Two-handed weapons", "enforced", "An attack stows the shield until the next turn"),
    CoverageRow("Loading weapons", "enforced", "A shot ends the Attack action"),
    CoverageRow("Ammunition", "counted", "Only while some is carried"),
    CoverageRow("Attunement", "enforced", "Three items; class and race requirements are left to the DM"),
    CoverageRow("Experience and milestone levels", "enforced"),
    CoverageRow("Multiclassing", "enforced"),
    CoverageRow("Known and prepared spells", "enforced", "They can be changed at any time"),
    CoverageRow("Rests and hit dice", "enforced"),
    CoverageRow("Buying and selling", "enforced", "Sales bring half the listed price"),
    *(
        CoverageRow(name, "dm")
        for name in (
            "Reach and lances",
            "Feats",
            "One long rest a day",
            "Languages and other tools",
            "Carrying capacity",
        )
    ),
)


@COVERAGE_PROVIDERS.register("Characters")
def list_character_coverage() -> Iterator[CoverageRow]:
    for entry in load_table("subclasses").values():
        yield CoverageRow(f"{entry['class']['name']} ({entry['name']})", "enforced", "Levels 1 to 20")
    yield from CHARACTER_RULES


@COVERAGE_PROVIDERS.register("Magic items")
def list_item_coverage() -> Iterator[CoverageRow]:
    yield CoverageRow("+1, +2 and +3 weapons, armour and shields", "enforced")
    yield CoverageRow("Spell scrolls", "enforced")
    for name, item in load_catalog().items():
        if name in ITEM_MECHANICS:
            yield CoverageRow(name, "enforced", "" if item.consumable else "Passive bonuses only")
        elif "magical" in item.tags:
            yield CoverageRow(name, "dm")
