"""Armour class, and the penalties of armour."""

from collections.abc import Collection, Iterator, Sequence

from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.characters.proficiencies import is_proficient
from rpd.features.rules.dnd5e.schema import Grant, Modifier

NO_PROFICIENCY_PENALTIES = (
    *(Modifier("disadvantage", roll, when=("str|dex",)) for roll in ("attack", "check", "save")),
    Modifier("flag", "cannot_cast"),
)


def list_armor_class_terms(items: Sequence[Item], dexterity_modifier: int) -> list[tuple[str, int]]:
    """Return the labelled terms of the armour class that the equipped `items` give."""
    terms = [("Base", 10), ("Dexterity", dexterity_modifier)]
    for item in items:
        if item.armor and item.armor.category != "shield":
            dexterity_bonus = {"light": dexterity_modifier, "medium": min(2, dexterity_modifier), "heavy": 0}
            terms = [
                (item.name, item.armor.armor_class + item.bonus),
                ("Dexterity", dexterity_bonus[item.armor.category]),
            ]
    return terms + list_shield_terms(items)


def list_shield_terms(items: Sequence[Item]) -> list[tuple[str, int]]:
    return [
        (item.name, item.armor.armor_class + item.bonus)
        for item in items
        if item.armor and item.armor.category == "shield"
    ]


def list_armor_tags(items: Sequence[Item]) -> Iterator[str]:
    for item in items:
        if item.armor:
            yield from ("shield",) if item.armor.category == "shield" else ("armor", f"{item.armor.category}_armor")


def build_armor_grants(
    items: Sequence[Item], strength: int, race: str, proficiencies: Collection[str]
) -> Iterator[Grant]:
    for item in items:
        if item.armor is None:
            continue
        if not is_proficient(item, proficiencies):
            yield Grant(f"{item.name} (not proficient)", NO_PROFICIENCY_PENALTIES)
        if item.armor.has_stealth_disadvantage:
            yield Grant(item.name, (Modifier("disadvantage", "check", when=("stealth",)),))
        if strength < item.armor.minimum_strength and race != "dwarf":
            yield Grant(item.name, (Modifier("bonus", "speed", "-10"),))
