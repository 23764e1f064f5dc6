"""The coverage rows of monster actions and traits, computed from the abilities that the parser builds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rpd.features.rules.dnd5e.coverage import CoverageLevel, CoverageRow
from rpd.features.rules.dnd5e.monsters.stat_block import StatBlock, load_stat_block
from rpd.features.rules.dnd5e.monsters.traits import INCLUDED_TRAITS, PARTIAL_TRAITS, build_trait_grant
from rpd.features.rules.dnd5e.registry import COVERAGE_PROVIDERS
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.srd import Entry, load_table

type Assessment = tuple[str, CoverageLevel, bool]
"""(name, level, whether the DM resolves a part of an enforced rule)."""


@COVERAGE_PROVIDERS.register("Monster actions")
def list_action_coverage() -> Iterator[CoverageRow]:
    abilities = (
        ability
        for block in _list_blocks()
        for ability in {ability.name: ability for ability in (*block.attacks, *block.actions)}.values()
    )
    return _summarize_assessments(map(_assess_ability, abilities))


@COVERAGE_PROVIDERS.register("Monster traits")
def list_trait_coverage() -> Iterator[CoverageRow]:
    return _summarize_assessments(_assess_trait(trait) for block in _list_blocks() for trait in block.traits)


def _list_blocks() -> list[StatBlock]:
    return [load_stat_block(frozendict(monster=index)) for index in load_table("monsters")]


def _has_outcome(ability: Ability) -> bool:
    return bool(ability.damage or ability.healing or ability.effect or ability.handler) or any(
        map(_has_outcome, ability.riders)
    )


def _has_text(ability: Ability) -> bool:
    return bool(ability.text) or any(map(_has_text, ability.riders))


def _assess_ability(ability: Ability) -> Assessment:
    name = ability.name.partition(" (")[0]
    if _has_outcome(ability):
        return name, "enforced", _has_text(ability)
    return name, "counted" if ability.cost.resource else "dm", False


def _assess_trait(trait: Entry) -> Assessment:
    name, grant = trait["name"].partition(" (")[0], build_trait_grant(trait)
    if grant is None:
        return name, "enforced" if name in INCLUDED_TRAITS else "dm", False
    if grant.modifiers or grant.triggers or not any(ability.text for ability in grant.abilities):
        return name, "enforced", name in PARTIAL_TRAITS
    return name, "counted", False


def _summarize_assessments(assessments: Iterable[Assessment]) -> Iterator[CoverageRow]:
    partial_flags: dict[tuple[str, CoverageLevel], list[bool]] = defaultdict(list)
    for name, level, is_partial in assessments:
        partial_flags[name, level].append(is_partial)
    for (name, level), flags in sorted(partial_flags.items()):
        yield CoverageRow(name, level, f"The DM resolves a part in {sum(flags)} of {len(flags)}" if any(flags) else "")
