"""The builder's form for a 5e level-up, and for choices that an earlier level left pending."""

from dataclasses import replace
from typing import Any

from rpd.errors import Conflict
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.drafts import preview_level_up
from rpd.features.rules.dnd5e.characters.levels import list_level_up_classes
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.web.builder_choices import resolve_choices
from rpd.features.rules.web.builder_dnd5e import build_class_field, build_summary_form
from rpd.features.rules.web.builder_form import Draft, Form, Step, format_terms
from rpd.web.i18n import Translator


def build_level_up_form(draft: Draft, state: GameState, creature: Creature) -> Form:
    """Raises `Conflict` if `creature` has neither the experience for a level nor a pending choice."""
    t, sheet = draft.t, state.ruleset.describe_sheet(state, creature)
    if not (sheet["can_level_up"] or sheet["pending"]):
        raise Conflict("level_up_unavailable", f"{creature.name} needs more experience, or a level from the host.")
    base, steps, arguments, details = sheet["export"], [], {}, {}
    if sheet["can_level_up"]:
        class_indexes = list_level_up_classes(parse_character_sheet(creature.sheet))
        field = build_class_field(draft, class_indexes, class_indexes[0])
        arguments["level_up"] = class_index = field.selected[0]
        base["classes"][class_index] = base["classes"].get(class_index, 0) + 1
        details = _describe_gains(t, preview_level_up(creature, class_index))
        steps.append(Step("class", t("builder.step.class"), [field], t("builder.multiclass_hint")))
    choices = resolve_choices(draft, base)
    steps += [Step(key, t(f"builder.step.{key}"), fields) for key, fields in choices.fields_by_step.items() if fields]
    return replace(build_summary_form(t, choices.sheet, steps, arguments | choices.selections), details=details)


def _describe_gains(t: Translator, gains: dict[str, Any]) -> dict[str, str]:
    slots = (f"{t('builder.spell_level', level=level)} +{count}" for level, count in gains["spell_slots"].items())
    return {
        t("builder.hit_points"): f"{gains['hit_points']:+}",
        t("builder.step.features"): format_terms(t, gains["features"]),
        t("builder.spell_slots"): " · ".join(slots),
    }
