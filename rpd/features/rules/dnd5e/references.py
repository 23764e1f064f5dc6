"""Converts sheet references to dice notation, with the modifiers that need no target."""

from collections.abc import Iterable

from rpd.features.rules.core.dice import Variables, evaluate_formula, list_dice_terms
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.d20 import build_check_tags, compute_check_bonus, compute_save_bonus
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.modifiers import ActiveModifier, list_modifiers
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, SKILL_ABILITIES, get_statistics
from rpd.game.names import normalize_name

_ABILITY_INDEXES = {name: index for index, full_name in ABILITY_NAMES.items() for name in (index, full_name.lower())}


def resolve_reference(state: GameState, creature: Creature, reference: str) -> str | None:
    """Accepts a variable, `initiative`, `SKILL [check]`, `ABILITY check|save` and `WEAPON [attack|damage]`."""
    if (value := get_statistics(creature).variables.get(reference.upper())) is not None:
        return str(value)
    key = _normalize_reference(reference).replace("saving throw", "save")
    if key == "initiative":
        event = Event(state, creature, tags={key, *build_check_tags(creature, "dex")})
        return _format_d20_test(event, "check", compute_check_bonus(creature, "dex"))
    subject = key.removesuffix(" save")
    if subject != key and (ability := subject if subject == "death" else _ABILITY_INDEXES.get(subject)):
        return _format_d20_test(Event(state, creature, tags={ability}), "save", compute_save_bonus(creature, ability))
    subject = key.removesuffix(" check").replace(" ", "-")
    if name := subject if subject in SKILL_ABILITIES else _ABILITY_INDEXES.get(subject):
        event = Event(state, creature, tags=build_check_tags(creature, name))
        return _format_d20_test(event, "check", compute_check_bonus(creature, name))
    return _resolve_weapon_reference(state, creature, key)


def _normalize_reference(reference: str) -> str:
    return normalize_name(reference.replace("_", " ").replace("-", " "))


def _resolve_weapon_reference(state: GameState, creature: Creature, key: str) -> str | None:
    statistics = get_statistics(creature)
    for attack in statistics.attacks:
        name = _normalize_reference(attack.name)
        event = Event(state, creature, tags={*attack.tags, attack.name})
        if key in (name, f"{name} attack") and attack.attack is not None:
            return _format_d20_test(event, "attack", evaluate_formula(attack.attack, statistics.variables))
        if key == f"{name} damage" and attack.damage:
            formulas = [(part.formula, statistics.variables) for part in attack.damage]
            return _format_sum([*formulas, *_list_bonuses(list_modifiers(event, "damage"))]).removeprefix("+") or "0"
    return None


def _format_d20_test(event: Event, kind: str, bonus: int) -> str:
    modifiers = list_modifiers(event, kind)
    kinds = {modifier.kind for modifier, _ in modifiers}
    die = {1: "2d20kh1", 0: "d20", -1: "2d20kl1"}[("advantage" in kinds) - ("disadvantage" in kinds)]
    return die + _format_sum([(str(bonus), {}), *_list_bonuses(modifiers)])


def _list_bonuses(modifiers: list[ActiveModifier]) -> list[tuple[str, Variables]]:
    return [(modifier.value, variables) for modifier, variables in modifiers if modifier.kind == "bonus"]


def _format_sum(formulas: Iterable[tuple[str, Variables]]) -> str:
    """Return the signed dice terms of `formulas`, followed by their constant if it is not 0."""
    dice, constant = "", 0
    for formula, variables in formulas:
        dice += "".join(f"{count:+}d{sides}" for count, sides in list_dice_terms(formula, variables) if count)
        constant += evaluate_formula(formula, variables)
    return f"{dice}{constant:+}" if constant else dice
