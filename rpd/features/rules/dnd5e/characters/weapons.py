"""Converts weapons to attacks."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from rpd.features.rules.dnd5e.characters.item_schema import Item, Weapon
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Modifier, Trigger

UNARMED_STRIKE = Ability(
    "Unarmed Strike",
    Cost("attack"),
    tags=("weapon", "melee", "unarmed", "str"),
    attack="STR+PROF",
    damage=(Damage("1+STR", "bludgeoning"),),
)
NET_RIDER = Ability(
    "Net", when=("!other:huge", "!other:gargantuan"), effect=EffectDefinition("Net", conditions=("restrained",))
)
PROPERTY_TRIGGERS = frozendict(
    ammunition=Trigger("attack_resolved", "Ammunition", ("ammunition",), "weapon_ammunition"),
    loading=Trigger("attack_resolved", "Loading", ("loading",), "weapon_loading"),
)


def build_weapon_attacks(
    item: Item, weapon: Weapon, scores: Mapping[str, int], *, is_proficient: bool, shield_bonus: int
) -> Iterator[Ability]:
    """Yield the attack of `weapon`, then its `(two-handed)` and `(thrown)` forms if it has them."""
    ability = "dex" if weapon.is_ranged else "str"
    if "finesse" in weapon.properties:
        ability = max(("dex", "str"), key=scores.__getitem__)
    bonus = ability.upper() + (f"{item.bonus:+}" if item.bonus else "")
    tags = ("weapon", ability, weapon.category, item.base or item.name, *weapon.properties, *item.tags)
    melee = Ability(
        item.name,
        Cost("attack"),
        tags=("melee", *tags),
        attack=bonus + ("+PROF" if is_proficient else ""),
        damage=(*(Damage(f"{part.formula}+{bonus}", part.type) for part in weapon.damage[:1]), *weapon.damage[1:]),
        riders=(NET_RIDER,) if item.base == "net" else (),
        self_effect=_build_stowed_shield(shield_bonus) if shield_bonus and "two-handed" in weapon.properties else None,
    )
    ranged = replace(
        melee,
        range="ranged",
        range_feet=weapon.range_feet,
        long_range_feet=weapon.long_range_feet,
        tags=("ranged", *tags),
    )
    yield ranged if weapon.is_ranged else melee
    if weapon.versatile_dice and weapon.damage and not shield_bonus:
        damage = (Damage(f"{weapon.versatile_dice}+{bonus}", weapon.damage[0].type), *weapon.damage[1:])
        yield replace(melee, name=f"{item.name} (two-handed)", tags=(*melee.tags, "two-handed"), damage=damage)
    if "thrown" in weapon.properties and not weapon.is_ranged:
        yield replace(ranged, name=f"{item.name} (thrown)")


def _build_stowed_shield(shield_bonus: int) -> EffectDefinition:
    return EffectDefinition(
        "Stowed Shield", modifiers=(Modifier("bonus", "armor_class", str(-shield_bonus)),), rounds=1
    )
