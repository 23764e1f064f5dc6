"""The spells that features and traits grant."""

from collections.abc import Iterator
from dataclasses import replace

from rpd.features.rules.dnd5e.class_features.catalog import GrantedSpell
from rpd.features.rules.dnd5e.class_features.transforms import TRANSFORMS, FeatureContext
from rpd.features.rules.dnd5e.schema import Grant, Resource
from rpd.features.rules.dnd5e.srd import get_entry, load_table
from rpd.features.rules.dnd5e.statistics import Spellcasting, Statistics


def add_granted_spells(context: FeatureContext, statistics: Statistics) -> Statistics:
    """A spell with a use limit spends a resource that has its name, or the feature's if it also needs a slot."""
    for spell in _list_granted_spells(context):
        entry = load_table("spells")[spell.index]
        resource_name = ""
        if spell.recharge in ("short_rest", "long_rest"):
            resource_name = context.feature.name if spell.needs_slot else entry["name"]
            resource = Resource(resource_name, "1", spell.recharge)
            statistics = statistics.add_grants([Grant(context.feature.name, resources=(resource,))])
        is_innate = spell.recharge is not None and not spell.needs_slot and entry["level"] > 0
        statistics = _add_spell(
            context, statistics, spell.index, resource_name if is_innate else None, spell.slot_level
        )
    return statistics


def _list_granted_spells(context: FeatureContext) -> Iterator[GrantedSpell]:
    mechanics = context.feature.mechanics
    yield from (spell for spell in mechanics.spells if spell.level <= context.sheet.level)
    if mechanics.choice and mechanics.choice.spell_list:
        for name in context.choices[context.feature.name].selected:
            yield GrantedSpell(get_entry("spells", name, "spell")["index"], recharge=mechanics.choice.recharge)


def _add_spell(
    context: FeatureContext, statistics: Statistics, index: str, innate_resource: str | None = None, slot_level: int = 0
) -> Statistics:
    """An ordinary spell joins the class's source. An innate or racial spell joins the feature's own source."""
    feature = context.feature
    sources = {source.source: source for source in statistics.spellcasting}
    name = feature.source if innate_resource is None and feature.source in sources else feature.name
    if name not in sources:
        ability = feature.mechanics.spell_ability or sources[feature.source].ability
        bonus = statistics.proficiency_bonus + statistics.variables[ability.upper()]
        sources[name] = Spellcasting(name, ability, 8 + bonus, bonus, statistics.level)
    source = sources[name]
    is_ritual = bool(load_table("spells")[index]["ritual"]) and name in ("cleric", "druid")
    sources[name] = replace(
        source,
        spells=tuple(dict.fromkeys([*source.spells, index])),
        rituals=tuple(dict.fromkeys([*source.rituals, *[index] * is_ritual])),
        innate_levels={**source.innate_levels, **({index: slot_level} if slot_level else {})},
        innate_resources={**source.innate_resources, **({} if innate_resource is None else {index: innate_resource})},
    )
    return replace(statistics, spellcasting=tuple(sources.values()))


@TRANSFORMS.register("subclass_spells")
def add_subclass_spells(context: FeatureContext, statistics: Statistics) -> Statistics:
    """Domain, oath and circle spells are always prepared."""
    source = context.feature.source
    level = context.sheet.get_class_level(source)
    satisfied = {f"{source}-{number}" for number in range(1, level + 1)}
    if land := context.choices.get("Circle of the Land"):
        satisfied.add(f"circle-of-the-land-{land.selected[0].lower()}")
    subclass = next(entry for entry in load_table("subclasses").values() if entry["class"]["index"] == source)
    indexes = [
        item["spell"]["index"]
        for item in subclass["spells"]
        if all(prerequisite["index"] in satisfied for prerequisite in item["prerequisites"])
    ]
    if source == "cleric" and level >= 7:  # The database omits this spell of the Life domain.
        indexes.append("guardian-of-faith")
    for index in indexes:
        statistics = _add_spell(context, statistics, index)
    return statistics
