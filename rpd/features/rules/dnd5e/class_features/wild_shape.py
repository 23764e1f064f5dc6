"""Wild Shape. The form is a monster sheet that also holds the druid's sheet."""

from collections.abc import Mapping
from dataclasses import replace

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.durations import ROUNDS_PER_UNIT
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Sheet
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.class_features.choices import resolve_features
from rpd.features.rules.dnd5e.class_features.grants import AFTER_HIT_GRANT
from rpd.features.rules.dnd5e.class_features.parameters import find_variant
from rpd.features.rules.dnd5e.events import get_variables
from rpd.features.rules.dnd5e.forms import assume_form
from rpd.features.rules.dnd5e.registry import FEATURE_HANDLERS
from rpd.features.rules.dnd5e.schema import Ability, Cost, EffectDefinition, Grant, Modifier, Trigger
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.dnd5e.srd import Entry, find_entry, load_table
from rpd.features.rules.dnd5e.statistics import Statistics, derive_statistics, get_statistics

WILD_SHAPE = "Wild Shape"
DEFAULT_BEAST = "Wolf"
BEAST_SPELLS_LEVEL = 18
FORM_EFFECT = EffectDefinition(
    WILD_SHAPE,
    triggers=(Trigger("turn_start", WILD_SHAPE, when=("self:unconscious",), ends_effect=True),),
    abilities=(Ability("Revert Form", Cost("bonus_action"), "self", affects="ally", removes=(WILD_SHAPE,)),),
)


def list_beast_forms(druid_level: int) -> dict[str, Entry]:
    """Return the legal forms by name, with the highest challenge rating first."""
    limit, excluded = (1, ()) if druid_level >= 8 else (0.5, ("fly",)) if druid_level >= 4 else (0.25, ("fly", "swim"))
    return {
        entry["name"]: entry
        for entry in sorted(load_table("monsters").values(), key=lambda entry: -entry["challenge_rating"])
        if entry["type"] == "beast"
        and entry["challenge_rating"] <= limit
        and entry["speed"].keys().isdisjoint(excluded)
    }


@FEATURE_HANDLERS.register(WILD_SHAPE)
def resolve_wild_shape(state: GameState, action: Action) -> None:
    """The beast is `kind`, `options.form` or `target`."""
    druid = state.get_actor(action.actor)
    level = get_variables(druid)["DRUID_LEVEL"]
    target_name = next((name for name in action.target_names if name.casefold() != druid.name.casefold()), None)
    beast = _select_beast(find_variant(action) or target_name or DEFAULT_BEAST, level)
    use_ability(state, druid, get_statistics(druid).abilities[WILD_SHAPE], Action(type="use"))
    definition = replace(FORM_EFFECT, rounds=level // 2 * ROUNDS_PER_UNIT["hour"])
    assume_form(state, druid, frozendict(monster=beast["index"], druid=druid.sheet), definition, druid)


def _select_beast(name: str, druid_level: int) -> Entry:
    forms = list_beast_forms(druid_level)
    entry = find_entry("monsters", name)
    if entry and entry["name"] not in forms:
        message = f"A level {druid_level} druid cannot become a {entry['name']}: check its type, rating and speeds."
        raise IllegalAction("invalid_form", message, list(forms)[:20])
    return entry or forms[match_name(name, forms, "form")]


def derive_form_statistics(form: Sheet) -> Statistics:
    """The druid keeps mental scores, proficiencies, features and resources. Equipment has no effect."""
    beast, druid = derive_statistics(frozendict(monster=form["monster"])), derive_statistics(form["druid"])
    resolved = resolve_features(parse_character_sheet(form["druid"]))
    names = {AFTER_HIT_GRANT.name, *(feature.name for feature in resolved.features)}
    grants = [
        replace(grant, modifiers=tuple(modifier for modifier in grant.modifiers if modifier.on != "max_hit_points"))
        for grant in druid.grants
        if grant.name in names or not grant.modifiers
    ]
    if druid.variables["DRUID_LEVEL"] < BEAST_SPELLS_LEVEL:
        grants.append(Grant(WILD_SHAPE, (Modifier("flag", "cannot_cast"),)))
    return replace(
        beast,
        scores={**beast.scores, **{ability: druid.scores[ability] for ability in ("int", "wis", "cha")}},
        proficiency_bonus=druid.proficiency_bonus,
        level=druid.level,
        save_proficiencies=_merge_by_maximum(beast.save_proficiencies, druid.save_proficiencies),
        skill_proficiencies=_merge_by_maximum(beast.skill_proficiencies, druid.skill_proficiencies),
        spellcasting=druid.spellcasting,
        grants=(*beast.grants, *grants),
        base_variables={**beast.base_variables, **druid.base_variables},
    )


def _merge_by_maximum(first: Mapping[str, int], second: Mapping[str, int]) -> dict[str, int]:
    return {key: max(first.get(key, 0), second.get(key, 0)) for key in (*first, *second)}
