"""The starting equipment of classes and of the background."""

from collections import Counter
from dataclasses import dataclass, field

from rpd.features.rules.dnd5e.characters.classes import get_class
from rpd.features.rules.dnd5e.characters.items import get_item
from rpd.features.rules.dnd5e.characters.proficiencies import is_proficient, list_proficiencies
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import Entry, load_table

STARTING_GOLD = 15
BACKGROUND_ITEMS = frozendict({"Clothes, common": 1, "Pouch": 1})
PREFERRED_ITEMS = ("Longsword", "Quarterstaff")


@dataclass(frozen=True, slots=True)
class KitOption:
    items: dict[str, int] = field(default_factory=dict)
    picks: tuple[tuple[str, ...], ...] = ()
    """One further item is selected from each of these."""
    categories: tuple[str, ...] = ()
    """The index of the equipment category of each of `picks`."""


def list_kit_groups(sheet: CharacterSheet) -> list[list[KitOption]]:
    """Return the groups of a starting kit. One option of each is taken, and the last group has only one."""
    entry = get_class(sheet.classes[0].index)
    groups = [
        [
            _convert_option(option)
            for option in rule["from"].get("options") or [{"choice": rule}]
            if _is_allowed(option, sheet)
        ]
        for rule in entry["starting_equipment_options"]
    ]
    fixed = {reference["equipment"]["name"]: reference["quantity"] for reference in entry["starting_equipment"]}
    return [*groups, [KitOption({**fixed, **BACKGROUND_ITEMS})]]


def _is_allowed(option: Entry, sheet: CharacterSheet) -> bool:
    """The only prerequisite of an option is proficiency with its item."""
    return not option.get("prerequisites") or is_proficient(
        get_item(option["of"]["name"], {}), list_proficiencies(sheet)
    )


def _convert_option(option: Entry) -> KitOption:
    parts = option.get("items", [option])
    rules = [part["choice"] for part in parts if "choice" in part]
    categories = tuple(rule["from"]["equipment_category"]["index"] for rule in rules for _ in range(rule["choose"]))
    items = {part["of"]["name"]: part["count"] for part in parts if "of" in part}
    return KitOption(items, tuple(map(_list_category, categories)), categories)


def _list_category(index: str) -> tuple[str, ...]:
    references = load_table("equipment_categories")[index]["equipment"]
    names = (
        load_table("equipment")[item["index"]]["name"]
        for item in references
        if item["index"] in load_table("equipment")
    )
    return tuple(sorted(names, key=lambda name: name not in PREFERRED_ITEMS))


def build_default_kit(sheet: CharacterSheet) -> Counter[str]:
    """Return the first option of each group."""
    kit = Counter[str]()
    for option, *_ in list_kit_groups(sheet):
        kit.update(names[0] for names in option.picks)
        kit.update(option.items)
    return kit
