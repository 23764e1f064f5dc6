"""The coverage rows of class features and racial traits."""

from collections.abc import Iterator

from rpd.features.rules.dnd5e.class_features.catalog import RACES, Feature, list_features
from rpd.features.rules.dnd5e.class_features.spell_options import ADJUSTMENTS
from rpd.features.rules.dnd5e.coverage import CoverageLevel, CoverageRow
from rpd.features.rules.dnd5e.registry import COVERAGE_PROVIDERS, FEATURE_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.srd import load_table

COST_ONLY_HANDLERS = ("", "primeval_awareness")


def compute_coverage_level(feature: Feature) -> CoverageLevel:
    """A feature that only offers options is enforced if the engine validates them and any of them is enforced."""
    mechanics = feature.mechanics
    options = [other for other in list_features(feature.source) if other.option_of == feature.name]
    is_enforced = (
        mechanics.is_enforced_elsewhere,
        mechanics.modifiers,
        mechanics.triggers,
        mechanics.transform,
        mechanics.standard_actions,
        mechanics.saves,
        mechanics.skills,
        mechanics.spells,
        mechanics.choice and (mechanics.choice.spell_list or mechanics.choice.name),
        feature.name in ADJUSTMENTS,
        feature.option_of == "Circle of the Land",
        *map(_has_outcome, mechanics.abilities),
        *(compute_coverage_level(option) == "enforced" for option in options),
    )
    return "enforced" if any(is_enforced) else "counted" if mechanics.resources or mechanics.abilities else "dm"


def _has_outcome(ability: Ability) -> bool:
    has_handler = ability.handler not in COST_ONLY_HANDLERS or ability.name in FEATURE_HANDLERS
    return has_handler or any((ability.damage, ability.healing, ability.effect, ability.removes))


@COVERAGE_PROVIDERS.register("Class features")
def list_class_feature_coverage() -> Iterator[CoverageRow]:
    for index, entry in load_table("classes").items():
        for feature in list_features(index):
            name = f"{feature.option_of}: {feature.name}" if feature.option_of else feature.name
            yield CoverageRow(f"{name} ({entry['name']})", compute_coverage_level(feature), feature.mechanics.note)


@COVERAGE_PROVIDERS.register("Racial traits")
def list_trait_coverage() -> Iterator[CoverageRow]:
    for feature in list_features(RACES):
        yield CoverageRow(feature.name, compute_coverage_level(feature), feature.mechanics.note)
