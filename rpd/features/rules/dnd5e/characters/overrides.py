"""The owner's replacements for derived values. Temporary effects still modify an overridden value."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.dnd5e.schema import Grant, Modifier, Resource
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES, SKILL_ABILITIES, Statistics

OVERRIDE = "Override"
MAX_OVERRIDE = 9_999
VALUE_KEYS = ("armor_class", "max_hit_points", "speed")
POSITIVE_GROUPS = ("max_hit_points", "abilities")


def flatten_overrides(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`{"saves": {"dex": 5}}` gives `("saves.dex", 5)`."""
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten_overrides(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def parse_overrides(values: Mapping[str, Any], statistics: Statistics, inherited: Mapping[str, int]) -> dict[str, int]:
    """Return `inherited`, updated with `values`. A value of None removes its key."""
    keys = [*VALUE_KEYS, "proficiency_bonus", "initiative", "spell_save_dc", "spell_attack_bonus", *inherited]
    keys += [f"{group}.{ability}" for group in ("abilities", "saves") for ability in ABILITY_NAMES]
    keys += [f"skills.{skill}" for skill in SKILL_ABILITIES] + [f"spell_slots.{level}" for level in range(1, 10)]
    keys += [f"attacks.{attack.name}" for attack in statistics.attacks]
    keys += [f"max_resources.{name}" for name in statistics.resources]
    overrides = dict(inherited)
    for name, value in flatten_overrides(values):
        key = match_name(name, keys, "override")
        minimum = 1 if key.startswith(POSITIVE_GROUPS) else -MAX_OVERRIDE
        if value is None:
            overrides.pop(key, None)
        elif type(value) is int and minimum <= value <= MAX_OVERRIDE:
            overrides[key] = value
        else:
            options = [f"an integer from {minimum} to {MAX_OVERRIDE}", "null"]
            raise IllegalAction("invalid_override", f"The override {key} cannot be {value!r}.", options)
    return overrides


def apply_overrides(statistics: Statistics, overrides: Mapping[str, int]) -> Statistics:
    """Scores come first, because other overrides are computed from them."""
    scores = {ability: overrides.get(f"abilities.{ability}", score) for ability, score in statistics.scores.items()}
    statistics = replace(statistics, scores=scores)
    for key, value in overrides.items():
        group, _, name = key.partition(".")
        statistics = _apply_override(statistics, group, name, value)
    return statistics


def _apply_override(statistics: Statistics, group: str, name: str, value: int) -> Statistics:
    fields: dict[str, Any] = {}
    if group in VALUE_KEYS:
        grants = (
            replace(grant, modifiers=tuple(m for m in grant.modifiers if m.on != group)) for grant in statistics.grants
        )
        fields = {group: value, "grants": tuple(grants)}
    elif group in ("spell_save_dc", "spell_attack_bonus"):
        update: dict[str, Any] = {group.removeprefix("spell_"): value}
        fields = {"spellcasting": tuple(replace(source, **update) for source in statistics.spellcasting)}
    elif group == "attacks":
        bonus = str(
            value - _sum_bonuses(statistics, "attack", next((a.tags for a in statistics.attacks if a.name == name), ()))
        )
        fields = {"attacks": tuple(replace(a, attack=bonus) if a.name == name else a for a in statistics.attacks)}
    elif group in ("spell_slots", "max_resources"):
        name = f"spell_slot_{name}" if group == "spell_slots" else name
        resource = replace(statistics.resources.get(name, Resource(name, "0")), maximum=str(value))
        return statistics.add_grants([Grant(OVERRIDE, resources=(resource,))])
    elif group in ("saves", "skills", "initiative"):
        return statistics.add_grants(
            [Grant(OVERRIDE, (_build_roll_modifier(statistics, group, name or group, value),))]
        )
    return replace(statistics, **fields)


def _build_roll_modifier(statistics: Statistics, group: str, name: str, value: int) -> Modifier:
    roll = "save" if group == "saves" else "check"
    ability = "dex" if group == "initiative" else SKILL_ABILITIES.get(name, name)
    proficiency = (statistics.save_proficiencies if group == "saves" else statistics.skill_proficiencies).get(name, 0)
    tags = (name, ability, *(["proficient"] if proficiency else []))
    derived = statistics.variables[ability.upper()] + proficiency + _sum_bonuses(statistics, roll, tags)
    return Modifier("bonus", roll, str(value - derived), (name,))


def _sum_bonuses(statistics: Statistics, roll: str, tags: tuple[str, ...]) -> int:
    """Sum the permanent bonuses on `roll` whose clauses `tags` satisfy."""

    def is_satisfied(clause: str) -> bool:
        return any((atom.removeprefix("!") in tags) != atom.startswith("!") for atom in clause.split("|"))

    modifiers = statistics.index.modifiers.get(roll, ())
    bonuses = (modifier for modifier in modifiers if modifier.kind == "bonus" and all(map(is_satisfied, modifier.when)))
    return sum(evaluate_formula(modifier.value, statistics.variables) for modifier in bonuses)
