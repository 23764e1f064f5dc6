"""The builder's fields for the open choices of a 5e sheet. A new character and a level-up share them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.builder import apply_arguments
from rpd.features.rules.dnd5e.characters.drafts import preview_draft
from rpd.features.rules.dnd5e.characters.selections import Policy
from rpd.features.rules.dnd5e.sheet import CharacterSheet, parse_character_sheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, SKILL_ABILITIES, THIEVES_TOOLS
from rpd.features.rules.web.builder_form import Draft, Field, Option
from rpd.features.rules.web.builder_scores import build_improvement_fields
from rpd.web.i18n import Translator

LIST_ARGUMENTS = ("racial_abilities", "skills", "expertise", "spells", "prepared_spells")

type Arguments = dict[str, Any]


@dataclass(frozen=True)
class ResolvedChoices:
    fields_by_step: dict[str, list[Field]]
    selections: Arguments
    """The sheet arguments that hold the base's selections, followed by the draft's legal ones."""
    sheet: dict[str, Any]


def resolve_choices(draft: Draft, base: Arguments) -> ResolvedChoices:
    """Offer the choices that the `create_sheet` arguments `base` leave open. The selections in `base` are fixed."""
    arguments = base | _read_selections(draft, base)
    # Racial bonuses count towards the maximum score, so they are filled before the improvements.
    if draft.fills_pending:
        arguments["racial_abilities"] = preview_draft(arguments)["completed"]["racial_abilities"]
    improvement_fields, improvements = build_improvement_fields(draft, build_draft_sheet(arguments))
    arguments["improvements"] = [*base.get("improvements", ()), *improvements]
    preview = preview_draft(arguments)
    if draft.fills_pending:
        preview = preview_draft(preview["completed"] | {"improvements": arguments["improvements"]})
    selections = _copy_selections(base) | {"improvements": arguments["improvements"]}
    fields_by_step: dict[str, list[Field]] = {step: [] for step in preview["steps"]}
    for choice in _iter_choices(preview):
        field = _build_field(draft.t, choice, _get_list(_copy_selections(base), choice["field"], choice["name"]))
        if field.selected or field.pending_count:
            fields_by_step[choice["step"]].append(field)
            _get_list(selections, choice["field"], choice["name"]).extend(field.selected)
    fields_by_step["scores"] += improvement_fields
    return ResolvedChoices(fields_by_step, selections, preview["sheet"])


def build_draft_sheet(arguments: Arguments) -> CharacterSheet:
    """Return the sheet of the `create_sheet` `arguments`, whose open choices stay pending."""
    creature = Creature("Draft", frozendict())
    apply_arguments(creature, parse_arguments(SheetArguments, arguments), Policy(()))
    return parse_character_sheet(creature.sheet)


def _iter_choices(preview: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    for step in preview["steps"].values():
        yield from (choice for choice in step["choices"] if choice["field"] != "improvements")


def _copy_selections(base: Arguments) -> Arguments:
    choices = {name: list(options) for name, options in base.get("choices", {}).items()}
    return {argument: list(base.get(argument, ())) for argument in LIST_ARGUMENTS} | {"choices": choices}


def _get_list(selections: Arguments, argument: str, choice_name: str) -> list[str]:
    values: list[str] = (
        selections["choices"].setdefault(choice_name, []) if argument == "choices" else selections[argument]
    )
    return values


def _read_selections(draft: Draft, base: Arguments) -> Arguments:
    """A field is named `ARGUMENT:CHOICE`. Unknown values are dropped here, and illegal ones by the preview."""
    selections = _copy_selections(base)
    for name, values in draft.values.items():
        argument, _, choice_name = name.partition(":")
        if choice_name and argument in selections:
            selected = _get_list(selections, argument, choice_name)
            selected += [value for value in values if value not in selected and _is_known(argument, value)]
    return selections


def _is_known(argument: str, value: str) -> bool:
    match argument:
        case "racial_abilities":
            return value in ABILITY_NAMES
        case "skills" | "expertise":
            return value in (*SKILL_ABILITIES, THIEVES_TOOLS)
        case "spells" | "prepared_spells":
            return value in load_table("spells")
    return bool(value)


def _build_field(t: Translator, choice: Mapping[str, Any], fixed: list[str]) -> Field:
    selected = [value for value in choice["selected"] if value not in fixed]
    values, count = [value for value in choice["options"] if value not in fixed], len(selected) + choice["pending"]
    if choice["step"] == "spells":
        values.sort(key=lambda index: load_table("spells")[index]["level"])
    return Field(
        "radio" if count == 1 else "checkbox",
        f"{choice['field']}:{choice['name']}",
        _translate_choice_name(t, choice["name"]),
        [_build_option(t, choice["field"], value) for value in values],
        selected,
        choice["pending"],
        t("builder.selected_count", selected=len(selected), total=count),
    )


def _translate_choice_name(t: Translator, name: str) -> str:
    """A name such as `Wizard cantrips` is translated in two parts."""
    source, _, kind = name.partition(" ")
    return t.get(f"builder.pool.{kind.replace(' ', '_')}", t.translate_term(name), source=t.translate_term(source))


def format_skill(skill: str) -> str:
    return skill.replace("_", " ").replace("-", " ").title().replace(" Of ", " of ")


def _build_option(t: Translator, argument: str, value: str) -> Option:
    match argument:
        case "racial_abilities":
            return Option(value, t.translate_term(ABILITY_NAMES[value]))
        case "expertise" if value == THIEVES_TOOLS:
            return Option(value, t.translate_term("Thieves' Tools"))
        case "skills" | "expertise":
            ability = ABILITY_NAMES[SKILL_ABILITIES[value]]
            return Option(value, t.translate_term(format_skill(value)), t.translate_term(ability))
        case "spells" | "prepared_spells":
            spell = load_table("spells")[value]
            parts = [spell["level"] and t("builder.spell_level", level=spell["level"])]
            parts.append(t.translate_term(spell["school"]["name"]))
            return Option(value, t.translate_term(spell["name"], "spell"), " · ".join(filter(None, parts)))
    return Option(value, t.translate_term(value))
