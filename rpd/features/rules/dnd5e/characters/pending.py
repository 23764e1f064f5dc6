"""The choices that a sheet offers, with what is selected and what is pending."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rpd.features.rules.core.records import Sheet
from rpd.features.rules.dnd5e.characters.classes import count_improvements, list_class_features, list_traits
from rpd.features.rules.dnd5e.characters.derivation import compute_scores
from rpd.features.rules.dnd5e.characters.options import (
    list_expertise_pools,
    list_racial_ability_pools,
    list_skill_pools,
)
from rpd.features.rules.dnd5e.characters.pools import Pool, assign_selections
from rpd.features.rules.dnd5e.characters.scores import list_improvable_abilities
from rpd.features.rules.dnd5e.characters.spell_selection import exclude_granted_spells
from rpd.features.rules.dnd5e.characters.spellcasting import list_known_pools, list_prepared_pools
from rpd.features.rules.dnd5e.class_features.choices import resolve_features
from rpd.features.rules.dnd5e.sheet import CharacterSheet, parse_character_sheet

IMPROVEMENT = "Ability Score Improvement"


@dataclass(frozen=True, slots=True)
class Choice:
    step: str
    field: str
    """The argument that holds the selections. In `choices`, their key is `name`."""
    name: str
    count: int
    options: Sequence[str]
    selected: Sequence[str | Mapping[str, int]]
    pending: int


def list_choices(sheet: CharacterSheet) -> Iterator[Choice]:
    yield from _describe_pools("scores", "racial_abilities", sheet.racial_abilities, list_racial_ability_pools(sheet))
    if count := count_improvements(sheet):
        options, selected = list_improvable_abilities(sheet), sheet.improvements
        yield Choice("scores", "improvements", IMPROVEMENT, count, options, selected, count - len(selected))
    yield from _describe_pools("skills", "skills", sheet.skills, list_skill_pools(sheet))
    yield from _describe_pools("skills", "expertise", sheet.expertise, list_expertise_pools(sheet))
    known_pools = exclude_granted_spells(sheet, list_known_pools(sheet))
    yield from _describe_pools("spells", "spells", sheet.known_spells, known_pools)
    prepared_pools = exclude_granted_spells(sheet, list_prepared_pools(sheet, compute_scores(sheet)))
    yield from _describe_pools("spells", "prepared_spells", sheet.prepared_spells, prepared_pools)
    for name, choice in resolve_features(sheet).choices.items():
        pool = Pool(name, name, choice.count, choice.options)
        yield from _describe_pools("features", "choices", sheet.choices.get(name, ()), [pool])


def _describe_pools(step: str, field: str, selections: Sequence[str], pools: Sequence[Pool]) -> Iterator[Choice]:
    """A pool's options omit what another pool of `pools` has selected."""
    for pool, selected in assign_selections(selections, pools).selected.items():
        options = [option for option in pool.options if option in selected or option not in selections]
        yield Choice(
            step, field, pool.name, pool.count, options, selected, min(pool.count, len(options)) - len(selected)
        )


@lru_cache(maxsize=256)
def count_pending_choices(sheet: Sheet) -> Mapping[str, int]:
    counts = Counter[str]()
    for choice in list_choices(parse_character_sheet(sheet)):
        counts[choice.name] += choice.pending
    return frozendict(+counts)


@lru_cache(maxsize=256)
def list_feature_names(stored_sheet: Sheet) -> tuple[str, ...]:
    """Return the traits and features, each with its selected options. Only the last tier of a feature is listed."""
    sheet = parse_character_sheet(stored_sheet)
    entries = [*list_traits(sheet), *(feature for entry in sheet.classes for feature in list_class_features(entry))]
    names = {
        entry["name"].partition(" (")[0]: entry["name"] for entry in entries if not entry["name"].endswith(" feature")
    }
    names |= {name: f"{name}: {', '.join(choice.selected)}" for name, choice in resolve_features(sheet).choices.items()}
    return tuple(name for name in names.values() if name != IMPROVEMENT)
