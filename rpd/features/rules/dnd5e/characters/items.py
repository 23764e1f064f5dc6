"""The item catalog, and the matching of item names."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from rpd.features.rules.core.errors import match_name
from rpd.features.rules.dnd5e.characters.item_schema import Armor, Item, Weapon
from rpd.features.rules.dnd5e.characters.magic_items import ITEM_MECHANICS, apply_material
from rpd.features.rules.dnd5e.schema import Damage
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import Entry, find_entry, load_table
from rpd.game.names import normalize_name

COPPER_PER_COIN = frozendict(pp=1000, gp=100, ep=50, sp=10, cp=1)
AMMUNITION = frozendict(
    shortbow="Arrow", longbow="Arrow", crossbow="Crossbow bolt", sling="Sling bullet", blowgun="Blowgun needle"
)
ALIASES = {
    "bolt": "Crossbow bolt",
    "wooden shield": "Shield",
    "holy symbol": "Amulet",
    "arcane focus": "Crystal",
    "druidic focus": "Sprig of mistletoe",
    "rope": "Rope, hempen (50 feet)",
    "lantern": "Lantern, hooded",
    "plate mail": "Plate Armor",
    "full plate": "Plate Armor",
    "splint mail": "Splint Armor",
    "luckstone": "Stone of Good Luck (Luckstone)",
}
_BONUS = re.compile(r"\(?\+([123])\b\)?")
_MATERIAL = re.compile(r"(silvered|adamantine|mithral) (.+)")
_SCROLL = re.compile(r"(?:spell )?scroll(?: of |: ?| \()(.+?)\)?")


def find_item(name: str, custom_items: Mapping[str, Any] = frozendict()) -> Item | None:
    """Return the custom or catalog item `name`, ignoring case, punctuation, word order and plurals."""
    for custom_name, fields in custom_items.items():
        if normalize_name(custom_name) == normalize_name(name):
            return build_custom_item(custom_name, fields)
    return _find_catalog_item(normalize_name(name))


def get_item(name: str | None, custom_items: Mapping[str, Any] = frozendict()) -> Item:
    """Like `find_item`, but raises `unknown_item` with the nearest names."""
    return (
        find_item(name or "", custom_items)
        or load_catalog()[match_name(name, [*load_catalog(), *custom_items], "item")]
    )


def list_equipped_items(sheet: CharacterSheet) -> list[Item]:
    """Return the equipped items. One that lacks its attunement keeps only its nonmagical properties."""
    items = [get_item(name, sheet.custom_items) for name in sheet.equipped]
    return [
        _remove_magic(item) if item.requires_attunement and item.name not in sheet.attuned else item for item in items
    ]


def _remove_magic(item: Item) -> Item:
    weapon = item.weapon and item.weapon.model_copy(update={"damage": item.weapon.damage[:1]})
    return Item(name=item.name, base=item.base, weapon=weapon, armor=item.armor)


def build_custom_item(name: str, fields: Mapping[str, Any]) -> Item:
    """`fields` follows `Item`, and overrides the fields of the catalog item that its `base` names."""
    inherited = dict(get_item(str(fields["base"]))) if fields.get("base") else {}
    return Item.model_validate({**inherited, **fields, "name": name, "base": inherited.get("base", "")})


@lru_cache(maxsize=2048)
def _find_catalog_item(name: str) -> Item | None:
    if item := _index_catalog().get(_build_key(name)) or _index_catalog().get(name.replace(" ", "")):
        return item
    if (match := _SCROLL.fullmatch(name)) and (spell := find_entry("spells", match[1])):
        return Item(name=f"Scroll of {spell['name']}", spell=spell["index"])
    if len(bonuses := _BONUS.findall(name)) == 1:
        base = _find_catalog_item(_BONUS.sub("", name).strip(" ,"))
        if base and (base.weapon or base.armor) and "magical" not in base.tags:
            update = {"name": f"{base.name} +{bonuses[0]}", "bonus": int(bonuses[0]), "tags": (*base.tags, "magical")}
            return base.model_copy(update=update | {"price": None})
    elif (match := _MATERIAL.fullmatch(name)) and (base := _index_catalog().get(_build_key(match[2]))):
        return apply_material(base, match[1])
    return None


def _build_key(name: str) -> str:
    words = re.findall(r"[\w+]+", normalize_name(name).replace("'", ""))
    singular = (re.sub(r"(?<=ch)es$|s$", "", word) for word in words if word not in ("a", "of", "armor", "armour"))
    return "".join(sorted(singular))


@cache
def _index_catalog() -> dict[str, Item]:
    catalog = load_catalog()
    index = {name.lower().replace(" ", ""): item for name, item in catalog.items()}
    index |= {_build_key(re.sub(r"\(.*\)", "", name)): item for name, item in catalog.items() if item.price}
    index |= {_build_key(alias): catalog[name] for alias, name in ALIASES.items()}
    return index | {_build_key(name): item for name, item in catalog.items()}


@cache
def load_catalog() -> dict[str, Item]:
    """Return the SRD equipment and magic items by name."""
    catalog = {entry["name"]: _convert_equipment(entry) for entry in load_table("equipment").values()}
    catalog |= {item.name: item for item in _list_magic_items()}
    for name, fields in ITEM_MECHANICS.items():
        base = catalog[fields["base"]] if "base" in fields else catalog[name]
        catalog[name] = catalog[name].model_copy(
            update={"weapon": base.weapon, "armor": base.armor, **fields, "base": base.base}
        )
    return catalog


def _list_magic_items() -> Iterator[Item]:
    """Omit the entries that stand for several items, or for a form of any weapon, armour or spell."""
    for entry in load_table("magic_items").values():
        if not entry["variants"] and not re.match(
            r"(Weapon|Armor), |Spell Scroll|(Mithral|Adamantine) Armor", entry["name"]
        ):
            yield Item(name=entry["name"], tags=("magical",), requires_attunement="attunement" in entry["desc"][0])


def _convert_equipment(entry: Entry) -> Item:
    return Item(
        name=entry["name"],
        base=entry["index"],
        price=entry["cost"]["quantity"] * COPPER_PER_COIN[entry["cost"]["unit"]],
        bundle_size=entry.get("quantity", 1),
        weapon=_convert_weapon(entry) if "weapon_category" in entry else None,
        armor=_convert_armor(entry) if "armor_category" in entry else None,
    )


def _convert_weapon(entry: Entry) -> Weapon:
    damage, distances = entry.get("damage"), entry.get("throw_range") or entry["range"]
    return Weapon(
        damage=(Damage(damage["damage_dice"], damage["damage_type"]["index"]),) if damage else (),
        category=entry["weapon_category"].lower(),
        is_ranged=entry["weapon_range"] == "Ranged",
        properties=tuple(reference["index"] for reference in entry.get("properties", ())),
        versatile_dice=entry.get("two_handed_damage", {}).get("damage_dice", ""),
        range_feet=distances["normal"],
        long_range_feet=distances.get("long"),
        ammunition=AMMUNITION.get(entry["index"].partition("-")[0], ""),
    )


def _convert_armor(entry: Entry) -> Armor:
    return Armor(
        category=entry["armor_category"].lower(),
        armor_class=entry["armor_class"]["base"],
        minimum_strength=entry["str_minimum"],
        has_stealth_disadvantage=entry["stealth_disadvantage"],
    )


def format_money(copper: int) -> str:
    """Return `copper` in the fewest gold, silver and copper pieces, such as `12 gp 5 sp`."""
    coins = {"gp": copper // 100, "sp": copper // 10 % 10, "cp": copper % 10}
    return " ".join(f"{count} {coin}" for coin, count in coins.items() if count) or "0 gp"
