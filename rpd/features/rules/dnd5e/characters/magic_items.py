"""The mechanics of magic items and consumables, which the SRD database states only as text."""

from dataclasses import replace
from typing import Any

from rpd.features.rules.dnd5e.characters.item_schema import Item
from rpd.features.rules.dnd5e.schema import Ability, Damage, EffectDefinition, Modifier

MINUTE, HOUR = 10, 600
SILVERING_PRICE = 10_000
GIANT_STRENGTH = frozendict(Hill=21, Stone=23, Frost=23, Fire=25, Cloud=27, Storm=29)
RESISTANCE_TYPES = ("acid", "cold", "fire", "force", "lightning", "necrotic", "poison", "psychic", "radiant", "thunder")
DRAGON_TYPES = frozendict(
    Black="acid", Blue="lightning", Brass="fire", Bronze="lightning", Copper="acid",
    Gold="fire", Green="poison", Red="fire", Silver="cold", White="cold",
)  # fmt: skip

type Fields = dict[str, Any]


def apply_material(base: Item, material: str) -> Item | None:
    """Return `base` in `material`, or None if the SRD has no such item."""
    update: Fields = {"name": f"{material.title()} {base.name}", "price": None, "tags": (material,)}
    if material == "silvered" and base.weapon and base.price:
        return base.model_copy(update=update | {"price": base.price + SILVERING_PRICE})
    if material == "mithral" and base.armor and base.armor.category in ("medium", "heavy") and base.price:
        armor = base.armor.model_copy(update={"minimum_strength": 0, "has_stealth_disadvantage": False})
        return base.model_copy(update=update | {"armor": armor})
    return None


def _grant_modifiers(*modifiers: Modifier) -> Fields:
    return {"modifiers": modifiers}


def _build_resistance(damage_type: str) -> Modifier:
    return Modifier("resistance", "damage_taken", when=(damage_type,))


def _build_potion(**fields: Any) -> Fields:
    return {"consumable": Ability("", affects="ally", **fields)}


def _build_timed_potion(rounds: int, *modifiers: Modifier) -> Fields:
    return _build_potion(effect=EffectDefinition(modifiers=modifiers, rounds=rounds, clock="target"))


def _build_flask(damage: Damage, when: tuple[str, ...] = ()) -> Fields:
    ability = Ability("", range="ranged", range_feet=20, long_range_feet=60, tags=("ranged", "dex"), attack="DEX")
    return {"consumable": replace(ability, damage=(damage,), when=when)}


_PROTECTION = _grant_modifiers(Modifier("bonus", "armor_class", "1"), Modifier("bonus", "save", "1"))
_STEALTH = _grant_modifiers(Modifier("advantage", "check", when=("stealth",)))
_SPELL_RESISTANCE = Modifier("advantage", "save", when=("spell",))

ITEM_MECHANICS: dict[str, Fields] = {
    "Ring of Protection": _PROTECTION,
    "Cloak of Protection": _PROTECTION,
    "Ioun Stone of Protection": _grant_modifiers(Modifier("bonus", "armor_class", "1")),
    "Bracers of Defense": _grant_modifiers(Modifier("bonus", "armor_class", "2", ("!self:armor", "!self:shield"))),
    "Bracers of Archery": _grant_modifiers(Modifier("bonus", "damage", "2", ("longbow|shortbow",))),
    "Stone of Good Luck (Luckstone)": _grant_modifiers(Modifier("bonus", "check", "1"), Modifier("bonus", "save", "1")),
    "Boots of Elvenkind": _STEALTH,
    "Cloak of Elvenkind": _STEALTH,
    "Cloak of the Bat": _STEALTH,
    "Eyes of the Eagle": _grant_modifiers(Modifier("advantage", "check", when=("perception", "!hearing"))),
    "Mantle of Spell Resistance": _grant_modifiers(_SPELL_RESISTANCE),
    "Ring of Warmth": _grant_modifiers(_build_resistance("cold")),
    "Boots of the Winterlands": _grant_modifiers(_build_resistance("cold")),
    "Brooch of Shielding": _grant_modifiers(
        _build_resistance("force"), Modifier("immunity", "damage_taken", when=("Magic Missile",))
    ),
    "Periapt of Proof against Poison": _grant_modifiers(
        Modifier("immunity", "damage_taken", when=("poison",)), Modifier("immunity", "condition", when=("poisoned",))
    ),
    "Amulet of Health": {"minimum_scores": {"con": 19}},
    "Gauntlets of Ogre Power": {"minimum_scores": {"str": 19}},
    "Headband of Intellect": {"minimum_scores": {"int": 19}},
    "Dwarven Plate": {"base": "Plate Armor", "bonus": 2},
    "Glamoured Studded Leather Armor": {"base": "Studded Leather Armor", "bonus": 1},
    "Elven Chain": {"base": "Chain Shirt", "bonus": 1, "tags": ("magical", "proficient")},
    "Spellguard Shield": {"base": "Shield"}
    | _grant_modifiers(_SPELL_RESISTANCE, Modifier("disadvantage", "attacked", when=("spell",))),
    "Dagger of Venom": {"base": "Dagger", "bonus": 1},
    "Mace of Smiting": {"base": "Mace", "bonus": 1},
    "Scimitar of Speed": {"base": "Scimitar", "bonus": 2},
    "Dwarven Thrower": {"base": "Warhammer", "bonus": 3},
    "Potion of Healing": _build_potion(healing="2d4+2") | {"price": 5_000},
    "Potion of Greater Healing": _build_potion(healing="4d4+4"),
    "Potion of Superior Healing": _build_potion(healing="8d4+8"),
    "Potion of Supreme Healing": _build_potion(healing="10d4+20"),
    "Potion of Heroism": _build_potion(
        temporary_hit_points="10",
        effect=EffectDefinition(
            "Bless", modifiers=(Modifier("bonus", "attack", "1d4"), Modifier("bonus", "save", "1d4")), rounds=HOUR
        ),
    ),
    "Potion of Speed": _build_timed_potion(
        MINUTE,
        Modifier("bonus", "armor_class", "2"),
        Modifier("percent", "speed", "200"),
        Modifier("advantage", "save", when=("dex",)),
        Modifier("bonus", "action", "1"),
    ),
    "Antitoxin (vial)": _build_timed_potion(HOUR, Modifier("advantage", "save", when=("poison|poisoned",))),
    "Acid (vial)": _build_flask(Damage("2d6", "acid")),
    "Holy water (flask)": _build_flask(Damage("2d6", "radiant"), ("other:fiend|other:undead",)),
    **{
        f"Belt of {giant} Giant Strength": {"minimum_scores": {"str": score}} for giant, score in GIANT_STRENGTH.items()
    },
    **{f"Ring of {name.title()} Resistance": _grant_modifiers(_build_resistance(name)) for name in RESISTANCE_TYPES},
    **{
        f"Potion of {name.title()} Resistance": _build_timed_potion(HOUR, _build_resistance(name))
        for name in RESISTANCE_TYPES
    },
    **{
        f"{color} Dragon Scale Mail": {"base": "Scale Mail", "bonus": 1} | _grant_modifiers(_build_resistance(name))
        for color, name in DRAGON_TYPES.items()
    },
    **{
        f"Wand of the War Mage, +{bonus}": _grant_modifiers(Modifier("bonus", "attack", str(bonus), ("spell",)))
        for bonus in (1, 2, 3)
    },
}
"""The `Item` fields that replace those of the catalog item with the same name."""
