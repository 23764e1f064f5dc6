"""Validates and completes the known and prepared spells of a sheet."""

from collections.abc import Sequence
from dataclasses import replace

from rpd.features.rules.core.errors import match_name
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.derivation import compute_scores
from rpd.features.rules.dnd5e.characters.pools import Pool, assign_selections, fill_pools
from rpd.features.rules.dnd5e.characters.selections import Policy, fill_choices
from rpd.features.rules.dnd5e.characters.spellcasting import (
    SPELLBOOK,
    list_known_pools,
    list_prepared_pools,
    list_spell_options,
)
from rpd.features.rules.dnd5e.class_features.choices import resolve_features
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import find_entry, load_table
from rpd.features.rules.dnd5e.statistics import Spellcasting, derive_statistics


def apply_spells(sheet: CharacterSheet, arguments: SheetArguments, policy: Policy) -> CharacterSheet:
    """A spell that no class offers can come from a feature, as a high elf's cantrip does."""
    spells = _parse_spells(arguments.spells)
    if spells and not sheet.homebrew:
        sheet, spells = _move_spells_to_features(sheet, spells)
    return _select_spells(fill_choices(sheet, policy), spells, _parse_spells(arguments.prepared_spells), policy)


def _parse_spells(names: Sequence[str] | None) -> list[str] | None:
    spells = load_table("spells")
    if names is None:
        return None
    return [
        entry["index"] if (entry := find_entry("spells", name)) else match_name(name, spells, "spell") for name in names
    ]


def _move_spells_to_features(sheet: CharacterSheet, spells: list[str]) -> tuple[CharacterSheet, list[str]]:
    """Return `sheet` with the spells that fit no class pool stored in `choices`, and the remaining spells."""
    pools = [*list_known_pools(sheet), *list_prepared_pools(sheet, compute_scores(sheet))]
    choices, remaining = dict(sheet.choices), list(dict.fromkeys(spells))
    for index in assign_selections(remaining, pools).unassigned:
        name = load_table("spells")[index]["name"]
        for key, choice in resolve_features(sheet).choices.items():
            stored = choices.get(key, ())
            if name in choice.options and name not in stored and len(stored) < choice.count:
                choices[key] = (*stored, name)
                break
        sheet = sheet.model_copy(update={"choices": dict(choices)})
        is_granted = any(index in source.spells for source in _list_feature_sources(sheet))
        if is_granted and not (sheet.get_class_level("wizard") and index in list_spell_options("wizard", 1, 9)):
            remaining.remove(index)
    return sheet, remaining


def _select_spells(
    sheet: CharacterSheet, spells: Sequence[str] | None, prepared: Sequence[str] | None, policy: Policy
) -> CharacterSheet:
    """Without `prepared`, `spells` are prepared. A wizard prepares as many as the limit allows."""
    should_fill = policy.fills_all or (policy.fills_omitted and spells is None)
    granted, scores = list_granted_spells(sheet), compute_scores(sheet)
    requested = [index for index in ((prepared or ()) if spells is None else spells) if index not in granted]
    known_pools = exclude_granted_spells(sheet, list_known_pools(sheet))
    list_pools = [pool for pool in list_prepared_pools(sheet, scores) if pool.source != "wizard"]
    book_options = tuple(option for pool in known_pools if pool.name == SPELLBOOK for option in pool.options)
    pools = [*known_pools, *list_pools, Pool("Copied spells", "wizard", len(book_options), book_options)]
    accepted = Policy(policy.validated).select_options(sheet, "spells", requested, pools)
    assignment = assign_selections(accepted, pools)
    from_lists = [index for pool in list_pools for index in assignment.selected[pool]]
    known = tuple(index for index in accepted if index not in from_lists)
    known = fill_pools(known, known_pools) if should_fill else known
    sheet = sheet.model_copy(update={"known_spells": known})
    if prepared is None:
        prepared, policy = [*from_lists, *known], Policy((), fills_all=should_fill)
    candidates = [index for index in prepared if index not in granted and (index not in known or index in book_options)]
    pools = exclude_granted_spells(sheet, list_prepared_pools(sheet, scores))
    return sheet.model_copy(
        update={"prepared_spells": policy.select_options(sheet, "prepared_spells", candidates, pools)}
    )


def _list_feature_sources(sheet: CharacterSheet) -> tuple[Spellcasting, ...]:
    return derive_statistics(
        sheet.model_copy(update={"known_spells": (), "prepared_spells": ()}).to_sheet()
    ).spellcasting


def list_granted_spells(sheet: CharacterSheet) -> set[str]:
    """Return the spells that features add to a class, such as domain spells. They count against no pool."""
    sources = [source for source in _list_feature_sources(sheet) if source.source != "wizard"]
    return {index for source in sources if sheet.get_class_level(source.source) for index in source.spells}


def exclude_granted_spells(sheet: CharacterSheet, pools: Sequence[Pool]) -> list[Pool]:
    granted = list_granted_spells(sheet)
    return [replace(pool, options=tuple(option for option in pool.options if option not in granted)) for pool in pools]
