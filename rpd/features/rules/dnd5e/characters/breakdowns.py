"""The labelled terms that add up to each number of a sheet."""

from collections.abc import Iterable

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.armor import list_armor_class_terms
from rpd.features.rules.dnd5e.characters.derivation import list_hit_point_terms
from rpd.features.rules.dnd5e.characters.items import list_equipped_items
from rpd.features.rules.dnd5e.characters.overrides import OVERRIDE
from rpd.features.rules.dnd5e.d20 import build_check_tags
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import compute_armor_class, compute_max_hit_points, list_modifiers
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.sheet import is_monster_sheet, parse_character_sheet
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, SKILL_ABILITIES, Spellcasting, get_statistics

type Terms = Iterable[tuple[str, int]]
type Breakdown = dict[str, int]
"""The values by label. Their sum is the number."""

VARIABLE_LABELS = frozendict({index.upper(): name for index, name in ABILITY_NAMES.items()} | {"PROF": "Proficiency"})


def build_breakdown(terms: Terms, total: int | None = None) -> Breakdown:
    """Merge equal labels and omit zeros. The part of `total` that `terms` do not explain is labelled `Other`."""
    breakdown: Breakdown = {}
    for label, value in terms:
        breakdown[label] = breakdown.get(label, 0) + value
    if total is not None:
        breakdown["Other"] = total - sum(breakdown.values())
    return {label: value for label, value in breakdown.items() if value}


def list_modifier_terms(event: Event, on: str, kind: str = "bonus") -> list[tuple[str, int]]:
    modifiers = list_modifiers(event, on)
    return [
        (entry.label, evaluate_formula(entry.value, variables)) for entry, variables in modifiers if entry.kind == kind
    ]


def explain_value(state: GameState, creature: Creature, on: str) -> Breakdown:
    """`on` is `armor_class` or `max_hit_points`."""
    event = Event(state, creature)
    candidates = [_list_base_terms(creature, on), *([term] for term in list_modifier_terms(event, on, "base"))]
    base = max(candidates, key=lambda terms: sum(value for _, value in terms))
    total = (compute_armor_class if on == "armor_class" else compute_max_hit_points)(state, creature)
    return build_breakdown([*base, *list_modifier_terms(event, on)], total)


def _list_base_terms(creature: Creature, on: str) -> list[tuple[str, int]]:
    statistics = get_statistics(creature)
    if is_monster_sheet(creature.form or creature.sheet):
        return [("Base", getattr(statistics, on))]
    sheet = parse_character_sheet(creature.sheet)
    if on in sheet.overrides:
        return [(OVERRIDE, sheet.overrides[on])]
    if on == "armor_class":
        return list_armor_class_terms(list_equipped_items(sheet), statistics.variables["DEX"])
    return list_hit_point_terms(sheet, statistics.variables["CON"])


def explain_save(state: GameState, creature: Creature, ability: str) -> Breakdown:
    proficiency = get_statistics(creature).save_proficiencies.get(ability, 0)
    return _explain_roll(Event(state, creature, tags=(ability,)), "save", ability, proficiency)


def explain_check(state: GameState, creature: Creature, name: str) -> Breakdown:
    """`name` is a skill or `initiative`."""
    ability = SKILL_ABILITIES.get(name, "dex")
    event = Event(state, creature, tags=build_check_tags(creature, name, ability))
    return _explain_roll(event, "check", ability, get_statistics(creature).skill_proficiencies.get(name, 0))


def _explain_roll(event: Event, on: str, ability: str, proficiency: int) -> Breakdown:
    statistics = get_statistics(event.creature)
    label = "Expertise" if proficiency == 2 * statistics.proficiency_bonus else "Proficiency"
    terms = [(ABILITY_NAMES[ability], statistics.variables[ability.upper()]), (label, proficiency)]
    return build_breakdown([*terms, *list_modifier_terms(event, on)])


def explain_attack(state: GameState, creature: Creature, attack: Ability) -> Breakdown:
    variables, formula = get_statistics(creature).variables, attack.attack or "0"
    terms = [(label, variables[name]) for name, label in VARIABLE_LABELS.items() if name in formula]
    terms.append((attack.name, evaluate_formula(formula, variables) - sum(value for _, value in terms)))
    return build_breakdown([*terms, *list_modifier_terms(Event(state, creature, tags=attack.tags), "attack")])


def explain_spell_save_dc(creature: Creature, source: Spellcasting) -> Breakdown:
    variables = get_statistics(creature).variables
    terms = [
        (label, variables[name]) for name, label in VARIABLE_LABELS.items() if name in (source.ability.upper(), "PROF")
    ]
    return build_breakdown([("Base", 8), *terms], source.save_dc)
