"""Quantities, and which items are equipped and attuned."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.characters.arguments import Equipment
from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.characters.items import find_item, get_item
from rpd.features.rules.dnd5e.sheet import CharacterSheet, is_monster_sheet, parse_character_sheet

MAX_ATTUNED_ITEMS = 3
NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_QUANTITY = rf"(?P<quantity>[1-9][0-9]{{0,5}}|{'|'.join(NUMBER_WORDS)})"
_QUANTITY_PATTERNS = (rf"{_QUANTITY} ?[x×]? (?P<name>.+)", rf"(?P<name>.+?) ?(?:\([x×]?|[x×] ?){_QUANTITY}\)?")

type CustomItems = Mapping[str, Any]


def parse_quantity(text: str, custom_items: CustomItems) -> tuple[Item, int | None]:
    """Parse `20 arrows`, `two daggers`, `arrows (20)` or `arrow x20`. The quantity is None if `text` states none."""
    if item := find_item(text, custom_items):
        return item, None
    for pattern in _QUANTITY_PATTERNS:
        if match := re.fullmatch(pattern, text.lower()):
            word = match["quantity"]
            return get_item(match["name"], custom_items), int(word) if word.isdigit() else NUMBER_WORDS.index(word) + 1
    return get_item(text, custom_items), None


def parse_equipment(equipment: Equipment, custom_items: CustomItems) -> Counter[str]:
    """Return the quantities by item name. A listed name with no quantity is one bundle, such as 20 arrows."""
    inventory = Counter[str]()
    for text in equipment:
        item, quantity = parse_quantity(text, custom_items)
        inventory[item.name] += equipment[text] if isinstance(equipment, dict) else quantity or item.bundle_size
    return inventory


def get_armor_slot(item: Item) -> str | None:
    return None if item.armor is None else "shield" if item.armor.category == "shield" else "armor"


def select_default_equipped(names: Iterable[str], custom_items: CustomItems) -> Iterator[str]:
    """Yield every equippable item, with only the first suit of armour and the first shield."""
    used_slots = set()
    for item in (get_item(name, custom_items) for name in names):
        slot = get_armor_slot(item) or item.name
        if item.is_equippable and slot not in used_slots:
            used_slots.add(slot)
            yield item.name


def apply_equipment(
    sheet: CharacterSheet, inventory: Mapping[str, int], equipped: Sequence[str] | None, attuned: Sequence[str] | None
) -> CharacterSheet:
    """Validate `equipped` and `attuned`. Their defaults are all that the rules allow."""
    items = {name: get_item(name, sheet.custom_items) for name in inventory}
    if equipped is None:
        equipped = list(select_default_equipped(inventory, sheet.custom_items))
    equipped = _match_items(sheet, equipped, [name for name in items if items[name].is_equippable], "equipped")
    for slot in ("armor", "shield"):
        if len(conflicts := [name for name in equipped if get_armor_slot(items[name]) == slot]) > 1:
            raise IllegalAction("equipment_conflict", f"equipped can hold only one {slot}.", conflicts)
    if attuned is None:
        attuned = [name for name in equipped if items[name].requires_attunement][:MAX_ATTUNED_ITEMS]
    attuned = _match_items(sheet, attuned, [name for name in items if items[name].requires_attunement], "attuned")
    if len(attuned) > MAX_ATTUNED_ITEMS:
        raise IllegalAction("attunement_limit", f"attuned can hold at most {MAX_ATTUNED_ITEMS} items.", attuned)
    return sheet.model_copy(update={"equipped": equipped, "attuned": attuned})


def _match_items(sheet: CharacterSheet, names: Sequence[str], options: Sequence[str], field: str) -> tuple[str, ...]:
    matched = tuple(dict.fromkeys(get_item(name, sheet.custom_items).name for name in names))
    for name in matched:
        if name not in options:
            raise IllegalAction("illegal_item", f"{name} is not a carried item that can be {field}.", options)
    return matched


def get_custom_items(creature: Creature) -> CustomItems:
    return {} if is_monster_sheet(creature.sheet) else parse_character_sheet(creature.sheet).custom_items


def subtract_item(inventory: dict[str, int], name: str, quantity: int) -> None:
    if (carried := inventory.get(name, 0)) < quantity:
        options = (f"{count} {other}" for other, count in inventory.items())
        raise IllegalAction("item_not_carried", f"The inventory holds {carried} of {name}, not {quantity}.", options)
    inventory[name] -= quantity
    if not inventory[name]:
        del inventory[name]


def remove_item(creature: Creature, name: str, quantity: int) -> None:
    """Remove `quantity` of the item `name`. The last unit is also unequipped and unattuned."""
    subtract_item(creature.inventory, name, quantity)
    if name not in creature.inventory and not is_monster_sheet(creature.sheet):
        sheet = parse_character_sheet(creature.sheet)
        update = {
            field: tuple(other for other in getattr(sheet, field) if other != name) for field in ("equipped", "attuned")
        }
        creature.sheet = sheet.model_copy(update=update).to_sheet()
