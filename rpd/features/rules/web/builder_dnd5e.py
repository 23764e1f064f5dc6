"""The builder's form for a new 5e character."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from rpd.features.rules.dnd5e.characters.classes import MAX_LEVEL, compute_modifier
from rpd.features.rules.dnd5e.characters.items import get_item
from rpd.features.rules.dnd5e.characters.kits import KitOption, list_kit_groups
from rpd.features.rules.dnd5e.characters.options import ACOLYTE
from rpd.features.rules.dnd5e.characters.selections import CUSTOM_BACKGROUND
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES
from rpd.features.rules.web.builder_choices import build_draft_sheet, format_skill, resolve_choices
from rpd.features.rules.web.builder_form import (
    Draft,
    Field,
    Form,
    Option,
    Step,
    build_number_field,
    format_items,
    format_terms,
)
from rpd.features.rules.web.builder_scores import build_score_step
from rpd.features.rules.web.labels import translate_phrase
from rpd.web.i18n import Translator

LEVELS = range(1, MAX_LEVEL + 1)


def build_character_form(draft: Draft) -> Form:
    t, race_field = draft.t, _build_race_field(draft)
    class_field = build_class_field(draft, list(load_table("classes")), "fighter")
    class_index = class_field.selected[0]
    level = draft.get_number("level", LEVELS, draft.party_level) if draft.is_host else draft.party_level
    level_fields = [build_number_field("level", t("builder.level"), LEVELS, level)] * draft.is_host
    score_step, scores = build_score_step(draft, class_index)
    background_field = _build_background_field(draft)
    base = {"race": race_field.selected[0], "class": class_index, "level": level, "abilities": scores}
    kit_fields, equipment = _build_kit_fields(draft, build_draft_sheet(base))
    base |= {"background": background_field.selected[0], "equipment": equipment}
    choices = resolve_choices(draft, base)
    own_fields = {"race": [race_field], "class": [class_field, *level_fields], "scores": score_step.fields}
    own_fields |= {"skills": [background_field], "equipment": kit_fields}
    steps = [
        Step(key, t(f"builder.step.{key}"), fields, needs_roll=key == "scores" and score_step.needs_roll)
        for key, choice_fields in choices.fields_by_step.items()
        if (fields := [*own_fields.get(key, ()), *choice_fields])
    ]
    form = build_summary_form(t, choices.sheet, steps, base | choices.selections)
    return replace(form, details=_build_details(t, choices.sheet))


def _build_race_field(draft: Draft) -> Field:
    t, options = draft.t, []
    subraces = {entry["race"]["index"]: entry for entry in load_table("subraces").values()}
    for index, race in load_table("races").items():
        entries = [race, *filter(None, [subraces.get(index)])]
        bonuses = [bonus for entry in entries for bonus in entry["ability_bonuses"]]
        labels = [f"{t.translate_term(ABILITY_NAMES[b['ability_score']['index']])}\xa0+{b['bonus']}" for b in bonuses]
        detail = t("builder.all_scores") if len(labels) == len(ABILITY_NAMES) else " · ".join(labels)
        options.append(Option(index, t.translate_term(entries[-1]["name"]), detail))
    value = draft.get_value("race", list(load_table("races")), "human")
    return Field("radio", "race", t("builder.step.race"), options, [value])


def build_class_field(draft: Draft, class_indexes: list[str], default: str) -> Field:
    t, classes = draft.t, load_table("classes")
    options = [
        Option(index, t.translate_term(classes[index]["name"]), t(f"builder.class.{index}")) for index in class_indexes
    ]
    return Field("radio", "class", t("builder.step.class"), options, [draft.get_value("class", class_indexes, default)])


def _build_background_field(draft: Draft) -> Field:
    t, values = draft.t, [ACOLYTE, CUSTOM_BACKGROUND]
    options = [
        Option(value, t(f"builder.background.{value.lower()}"), t(f"builder.background.{value.lower()}_detail"))
        for value in values
    ]
    return Field("radio", "background", t("builder.background.label"), options, [draft.get_value("background", values)])


def _build_kit_fields(draft: Draft, sheet: CharacterSheet) -> tuple[list[Field], dict[str, int]]:
    t, fields, equipment = draft.t, [], Counter[str]()
    groups = list_kit_groups(sheet)
    for group_index, group in enumerate(groups):
        name = f"kit.{sheet.classes[0].index}.{group_index}"
        index = draft.get_number(name, range(len(group)), 0)
        options = [Option(str(index), _format_kit_option(t, option)) for index, option in enumerate(group)]
        label = t(f"builder.kit.{_classify_kit_option(group[0]) if group is not groups[-1] else 'fixed'}")
        if len(group) > 1 or group[0].items:
            fields.append(Field("radio", name, label, options, [str(index)]))
        equipment.update(group[index].items)
        for pick_index, items in enumerate(group[index].picks):
            pick_name = f"{name}.{index}.{pick_index}"
            item = draft.get_value(pick_name, items)
            options = [Option(value, t.translate_term(value)) for value in items]
            label = t(f"builder.kit.pick.{group[index].categories[pick_index]}")
            fields.append(Field("select", pick_name, label, options, [item]))
            equipment[item] += 1
    return fields, dict(equipment)


def _classify_kit_option(option: KitOption) -> str:
    """Return the key in `[builder.kit]` for the kind of its first item."""
    name = next(chain(*option.picks, option.items))
    item = get_item(name, {})
    return "weapon" if item.weapon else "armor" if item.armor else "pack" if name.endswith(" Pack") else "gear"


def _format_kit_option(t: Translator, option: KitOption) -> str:
    picks = (
        t(f"builder.kit.any.{category}") + (f" ×{count}" if count > 1 else "")
        for category, count in Counter(option.categories).items()
    )
    return " · ".join(filter(None, [format_items(t, option.items), *picks]))


def build_summary_form(t: Translator, sheet: Mapping[str, Any], steps: list[Step], arguments: dict[str, Any]) -> Form:
    classes = " / ".join(f"{t.translate_term(entry['name'])} {entry['level']}" for entry in sheet["classes"])
    numbers = {
        t("builder.hit_points"): sheet["hit_points"]["max"],
        t("builder.armor_class"): sheet["armor_class"],
        t("builder.initiative"): f"{sheet['initiative']:+}",
        t("builder.speed"): sheet["speed"],
        t("builder.proficiency"): f"{sheet['proficiency_bonus']:+}",
        t("builder.spell_save_dc"): sheet["spell_save_dc"] or "—",
    }
    for ability, score in sheet["abilities"].items():
        numbers[t.translate_term(ability.title())] = f"{score} ({compute_modifier(score):+})"
    return Form(steps, arguments, f"{t.translate_term(sheet['race'])} · {classes}", numbers)


def _build_details(t: Translator, sheet: Mapping[str, Any]) -> dict[str, str]:
    skills = (
        f"{t.translate_term(format_skill(skill))} {sheet['skills'][skill]:+}" for skill in sheet["export"]["skills"]
    )
    attacks = (
        f"{translate_phrase(t, attack['name'])} {attack['attack_bonus']:+} ({attack['damage'].partition(' ')[0]})"
        for attack in sheet["attacks"]
    )
    return {
        t("builder.step.skills"): " · ".join(skills),
        t("builder.attacks"): " · ".join(attacks),
        t("builder.step.spells"): format_terms(t, chain(*sheet["spells"].values()), "spell"),
        t("builder.step.features"): format_terms(t, sheet["features"]),
        t("builder.step.equipment"): format_items(t, sheet["inventory"]),
    }
