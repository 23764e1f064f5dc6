"""Formats SRD entries as plain text."""

from collections.abc import Iterator

from rpd.features.rules.dnd5e.srd import Entry
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES


def format_entry(table: str, entry: Entry) -> str:
    """Return the statistics of `entry`, which is from the SRD table `table`, and then its description."""
    description = entry.get("desc", [])
    paragraphs = [description] if isinstance(description, str) else description
    iter_fields = {"spells": _iter_spell_fields, "monsters": _iter_monster_fields, "equipment": _iter_item_fields}
    header = "; ".join(iter_fields[table](entry)) if table in iter_fields else ""
    actions = [
        f"{prefix}{action['name']}{_format_usage(action.get('usage', {}))}: {action['desc']}"
        for key, prefix in (
            ("special_abilities", ""),
            ("actions", ""),
            ("reactions", "Reaction, "),
            ("legendary_actions", "Legendary, "),
        )
        for action in entry.get(key, ())
    ]
    return "\n".join(filter(None, [header, *actions, *paragraphs, *entry.get("higher_level", ())]))


def _format_usage(usage: Entry) -> str:
    if "min_value" in usage:
        return f" (recharge {usage['min_value']}+)"
    return f" ({usage['times']} {usage['type']})" if "times" in usage else ""


def _iter_spell_fields(spell: Entry) -> Iterator[str]:
    yield f"Level {spell['level']} {spell['school']['index']}"
    yield from (spell["casting_time"], f"range {spell['range']}", ", ".join(spell["components"]), spell["duration"])
    yield from (key for key in ("concentration", "ritual") if spell[key])
    if material := spell.get("material"):
        yield material


def _iter_monster_fields(monster: Entry) -> Iterator[str]:
    yield f"{monster['size']} {monster['type']}, CR {monster['challenge_rating']:g} ({monster['xp']} XP)"
    yield f"AC {monster['armor_class'][0]['value']}, HP {monster['hit_points']}"
    yield ", ".join(f"{ability.upper()} {monster[name.lower()]}" for ability, name in ABILITY_NAMES.items())
    for key in ("speed", "senses"):
        yield ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in monster[key].items())
    yield from (f"{item['proficiency']['name']} {item['value']:+}" for item in monster["proficiencies"])
    for key in ("damage_vulnerabilities", "damage_resistances", "damage_immunities", "condition_immunities"):
        if names := [item if isinstance(item, str) else item["index"] for item in monster[key]]:
            yield f"{key.replace('_', ' ')}: {', '.join(names)}"


def _iter_item_fields(item: Entry) -> Iterator[str]:
    yield item.get("category_range") or item.get("armor_category") or item["equipment_category"]["name"]
    yield f"{item['cost']['quantity']} {item['cost']['unit']}"
    if weight := item.get("weight"):
        yield f"{weight:g} lb."
    for key, suffix in (("damage", ""), ("two_handed_damage", " with two hands")):
        if damage := item.get(key):
            yield f"{damage['damage_dice']} {damage['damage_type']['index']}{suffix}"
    if "long" in (distances := item.get("throw_range") or item.get("range", {})):
        yield f"range {distances['normal']}/{distances['long']}"
    yield from (entry["index"] for entry in item.get("properties", ()))
    if armor := item.get("armor_class"):
        limit = f" (max {armor['max_bonus']})" if "max_bonus" in armor else ""
        yield f"AC {armor['base']}{f' + DEX{limit}' if armor['dex_bonus'] else ''}"
    if item.get("str_minimum"):
        yield f"requires Strength {item['str_minimum']}"
    if item.get("stealth_disadvantage"):
        yield "disadvantage on Stealth"
