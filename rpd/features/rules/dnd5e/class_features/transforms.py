"""Features that rewrite derived statistics, or whose grant depends on a choice."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from rpd.features.rules.dnd5e.class_features.catalog import Feature
from rpd.features.rules.dnd5e.class_features.choices import FeatureChoice
from rpd.features.rules.dnd5e.registry import Registry
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Grant, Modifier, Save
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import Entry, load_table
from rpd.features.rules.dnd5e.statistics import Statistics


@dataclass(frozen=True, slots=True)
class FeatureContext:
    sheet: CharacterSheet
    feature: Feature
    choices: Mapping[str, FeatureChoice]


TRANSFORMS: Registry[Callable[[FeatureContext, Statistics], Statistics]] = Registry()
"""By `Mechanics.transform`."""


def get_dragon_traits(color: str) -> Entry:
    traits: Entry = load_table("traits")[f"draconic-ancestry-{color.lower()}"]["trait_specific"]
    return traits


@TRANSFORMS.register("primal_champion")
def apply_primal_champion(context: FeatureContext, statistics: Statistics) -> Statistics:
    scores = dict(statistics.scores)
    for ability in ("str", "con"):
        scores[ability] = max(scores[ability], min(24, scores[ability] + 4))
    gained_hit_points = (scores["con"] // 2 - statistics.scores["con"] // 2) * statistics.level
    return replace(statistics, scores=scores, max_hit_points=statistics.max_hit_points + gained_hit_points)


@TRANSFORMS.register("martial_arts")
def apply_martial_arts(context: FeatureContext, statistics: Statistics) -> Statistics:
    if not statistics.tags.isdisjoint({"armor", "shield"}):
        return statistics
    attacks = (
        _build_monk_attack(attack, statistics) if _is_monk_weapon(attack) else attack for attack in statistics.attacks
    )
    return replace(statistics, attacks=tuple(attacks))


def _is_monk_weapon(attack: Ability) -> bool:
    """The `(two-handed)` form of a versatile weapon qualifies: the weapon itself lacks that property."""
    tags = set(attack.tags)
    is_melee_weapon = "melee" in tags or attack.name.endswith("(thrown)")
    is_one_handed = "versatile" in tags or tags.isdisjoint({"two-handed", "heavy"})
    is_simple = "simple" in tags and is_melee_weapon and is_one_handed
    return bool(attack.damage) and (is_simple or not tags.isdisjoint({"unarmed", "shortsword"}))


def _build_monk_attack(attack: Ability, statistics: Statistics) -> Ability:
    first, *others = attack.damage
    sides = statistics.variables["MARTIAL_DIE"]
    formula = re.sub(r"^1(?:d(\d+))?(?=\+)", lambda match: f"1d{max(sides, int(match[1] or 0))}", first.formula)
    bonus, tags = attack.attack or "", attack.tags
    if statistics.scores["dex"] > statistics.scores["str"]:
        formula, bonus = formula.replace("STR", "DEX"), bonus.replace("STR", "DEX")
        tags = tuple("dex" if tag == "str" else tag for tag in tags)
    return replace(attack, attack=bonus, tags=tags, damage=(Damage(formula, first.type), *others))


@TRANSFORMS.register("ki_empowered_strikes")
def apply_ki_empowered_strikes(context: FeatureContext, statistics: Statistics) -> Statistics:
    attacks = (
        replace(attack, tags=(*attack.tags, "magical")) if "unarmed" in attack.tags else attack
        for attack in statistics.attacks
    )
    return replace(statistics, attacks=tuple(attacks))


@TRANSFORMS.register("pact_weapon")
def apply_pact_weapon(context: FeatureContext, statistics: Statistics) -> Statistics:
    """The pact weapon is magical, and its wielder is proficient with it."""
    names = [attack.name for attack in statistics.attacks if "melee" in attack.tags and "unarmed" not in attack.tags]
    attacks = (
        replace(
            attack,
            tags=(*attack.tags, "pact_weapon", "magical"),
            attack=f"{(attack.attack or '').replace('+PROF', '')}+PROF",
        )
        if names and attack.name.startswith(names[0])
        else attack
        for attack in statistics.attacks
    )
    return replace(statistics, attacks=tuple(attacks))


@TRANSFORMS.register("fiendish_resilience")
def apply_fiendish_resilience(context: FeatureContext, statistics: Statistics) -> Statistics:
    damage_type = context.choices["Fiendish Resilience"].selected[0].lower()
    modifier = Modifier("resistance", "damage_taken", when=(damage_type, "!weapon|!magical", "!silvered"))
    return statistics.add_grants([Grant(context.feature.name, (modifier,))])


@TRANSFORMS.register("draconic_resistance")
def apply_draconic_resistance(context: FeatureContext, statistics: Statistics) -> Statistics:
    damage_type = get_dragon_traits(context.choices["Draconic Ancestry"].selected[0])["damage_type"]["index"]
    modifier = Modifier("resistance", "damage_taken", when=(damage_type,))
    return statistics.add_grants([Grant(context.feature.name, (modifier,))])


@TRANSFORMS.register("breath_weapon")
def apply_breath_weapon(context: FeatureContext, statistics: Statistics) -> Statistics:
    traits = get_dragon_traits(context.choices["Draconic Ancestry"].selected[0])
    breath = traits["breath_weapon"]
    ability = Ability(
        "Breath Weapon",
        Cost(resource="Breath Weapon"),
        range="ranged",
        range_feet=breath["area_of_effect"]["size"],
        is_area=True,
        save=Save(breath["dc"]["dc_type"]["index"], "8+PROF+CON", "half"),
        damage=(Damage("BREATH_DICEd6", traits["damage_type"]["index"]),),
    )
    return statistics.add_grants([Grant(ability.name, abilities=(ability,))])


@TRANSFORMS.register("metamagic")
def add_metamagic_abilities(context: FeatureContext, statistics: Statistics) -> Statistics:
    """Using an option declares it for the next spell, which pays for it."""
    abilities = tuple(
        Ability(name, Cost("free"), "self", affects="ally", effect=EffectDefinition())
        for name in context.choices["Metamagic"].selected
    )
    return statistics.add_grants([Grant(context.feature.name, abilities=abilities)])
