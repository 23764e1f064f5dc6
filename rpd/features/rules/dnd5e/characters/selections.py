"""Validates and completes the selections of a sheet."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.options import (
    ACOLYTE,
    ACOLYTE_SKILLS,
    list_expertise_pools,
    list_skill_pools,
)
from rpd.features.rules.dnd5e.characters.pools import Pool, assign_selections, fill_pools
from rpd.features.rules.dnd5e.characters.proficiencies import list_racial_skills
from rpd.features.rules.dnd5e.class_features.choices import resolve_features, update_choices
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import SKILL_ABILITIES, THIEVES_TOOLS

CUSTOM_BACKGROUND = "Custom"


@dataclass(frozen=True, slots=True)
class Policy:
    """How each argument is treated, by name."""

    validated: Collection[str]
    """An illegal selection in these raises an error. In the others it is dropped."""
    fills_omitted: bool = False
    fills_all: bool = False

    def select_options(
        self, sheet: CharacterSheet, field: str, given: Iterable[str] | None, pools: Sequence[Pool]
    ) -> tuple[str, ...]:
        selections = list(dict.fromkeys(given or ()))
        unassigned = [] if sheet.homebrew else assign_selections(selections, pools).unassigned
        if unassigned and field in self.validated:
            raise _build_selection_error(field, unassigned[0], pools)
        legal = tuple(selection for selection in selections if selection not in unassigned)
        return fill_pools(legal, pools) if self.fills_all or (self.fills_omitted and given is None) else legal


def _build_selection_error(field: str, selection: str, pools: Sequence[Pool]) -> IllegalAction:
    if full_pools := [pool for pool in pools if selection in pool.options]:
        limits = [f"{pool.count} in {pool.name}" for pool in full_pools]
        return IllegalAction("too_many_choices", f"{field} exceeds its limit at {selection!r}.", limits)
    options = sorted({option for pool in pools for option in pool.options})
    return IllegalAction("illegal_choice", f"{selection!r} is not available to this character in {field}.", options)


def apply_skills(sheet: CharacterSheet, arguments: SheetArguments, policy: Policy) -> CharacterSheet:
    """An omitted background is Acolyte, unless the skills need the two free ones of a custom background."""
    racial_skills = set(list_racial_skills(sheet))
    given = [skill for skill in _parse_skills(arguments.skills) or () if skill not in racial_skills]
    background = arguments.background or (
        CUSTOM_BACKGROUND if assign_selections(given, list_skill_pools(sheet)).unassigned else ACOLYTE
    )
    sheet = sheet.model_copy(update={"background": ACOLYTE if background.casefold() == ACOLYTE else background})
    skills = policy.select_options(
        sheet, "skills", None if arguments.skills is None else given, list_skill_pools(sheet)
    )
    background_skills = ACOLYTE_SKILLS if sheet.background == ACOLYTE else ()
    sheet = sheet.model_copy(update={"skills": tuple(dict.fromkeys((*skills, *background_skills)))})
    expertise = policy.select_options(
        sheet, "expertise", _parse_skills(arguments.expertise), list_expertise_pools(sheet)
    )
    return sheet.model_copy(update={"expertise": expertise})


def _parse_skills(names: Sequence[str] | None) -> list[str] | None:
    return None if names is None else [match_name(name, (*SKILL_ABILITIES, THIEVES_TOOLS), "skill") for name in names]


def apply_choices(sheet: CharacterSheet, requested: Mapping[str, Sequence[str]], policy: Policy) -> CharacterSheet:
    """Apply `requested`, and drop the stored options that the sheet no longer offers."""
    if "choices" in policy.validated:
        sheet = update_choices(sheet, requested)
    else:
        for name, options in requested.items():
            with suppress(IllegalAction):
                sheet = update_choices(sheet, {name: options})
    choices = {
        name: tuple(option for option in choice.selected if option in sheet.choices.get(name, ()))
        for name, choice in resolve_features(sheet).choices.items()
    }
    return sheet.model_copy(update={"choices": {name: options for name, options in choices.items() if options}})


def fill_choices(sheet: CharacterSheet, policy: Policy) -> CharacterSheet:
    """Store the default options of the features that `policy` fills."""
    defaults = {
        name: choice.selected
        for name, choice in resolve_features(sheet).choices.items()
        if policy.fills_all or (policy.fills_omitted and name not in sheet.choices)
    }
    return sheet.model_copy(update={"choices": sheet.choices | defaults})
