"""Armour, weapon, tool and skill proficiencies."""

from collections.abc import Collection, Iterator

from rpd.features.rules.dnd5e.characters.classes import get_class, list_traits
from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import THIEVES_TOOLS

ARMOR_PROFICIENCIES = frozendict(light="light-armor", medium="medium-armor", heavy="heavy-armor", shield="shields")


def list_proficiencies(sheet: CharacterSheet) -> list[str]:
    """Return the SRD indexes of the proficiencies that need no choice. A later class grants its multiclass subset."""
    first, *others = (get_class(entry.index) for entry in sheet.classes)
    sources = [first, *(entry["multi_classing"] for entry in others), *list_traits(sheet)]
    indexes = [reference["index"] for source in sources for reference in source.get("proficiencies", ())]
    if any(entry.subclass == "life" for entry in sheet.classes):
        indexes.append("heavy-armor")
    return list(dict.fromkeys(indexes))


def list_racial_skills(sheet: CharacterSheet) -> Iterator[str]:
    return (index.removeprefix("skill-") for index in list_proficiencies(sheet) if index.startswith("skill-"))


def list_tool_skills(sheet: CharacterSheet) -> list[str]:
    """Return the tool proficiencies that a check can name as its skill."""
    return [THIEVES_TOOLS] if THIEVES_TOOLS in list_proficiencies(sheet) else []


def is_proficient(item: Item, proficiencies: Collection[str]) -> bool:
    """The tag `proficient` marks an item that needs no proficiency."""
    if "proficient" in item.tags:
        return True
    if item.armor:
        category = item.armor.category
        return ARMOR_PROFICIENCIES[category] in proficiencies or (category != "shield" and "all-armor" in proficiencies)
    if item.weapon and f"{item.weapon.category}-weapons" in proficiencies:
        return True
    return any(load_table("proficiencies")[index]["reference"]["index"] == item.base for index in proficiencies)
