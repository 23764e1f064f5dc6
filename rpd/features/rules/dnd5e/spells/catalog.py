"""Builds the ability of each spell from its SRD entry and its mechanics."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.dnd5e.coverage import PARTIAL_PREFIX
from rpd.features.rules.dnd5e.schema import Ability, ActionCost
from rpd.features.rules.dnd5e.spells.mechanics import Mechanics, load_mechanics
from rpd.features.rules.dnd5e.srd import Entry, get_attribution, get_entry, load_table

type Fields = dict[str, Any]

ACTION_COSTS: dict[str, ActionCost] = {"1 action": "action", "1 bonus action": "bonus_action", "1 reaction": "reaction"}
ACTIVE_SUFFIX = " (active)"
"""Appended to a spell's name for the caster's effect that grants its repeats and holds its zone."""
FEET_PER_MILE = 5280
UNLIMITED_TARGETS = "100"

_END_AT_NEXT_ENCOUNTER = {"hook": "initiative", "name": "Zone", "when": ["has_spell_zone"], "handler": "spell_end"}
_ABILITY_ADAPTER = TypeAdapter(Ability)


@dataclass(frozen=True, slots=True, eq=False)
class Spell:
    index: str
    name: str
    level: int
    action_cost: ActionCost
    casting_rounds: int
    """0 unless the casting time exceeds one action."""
    mechanics: Mechanics
    is_enforced: bool

    @property
    def choices(self) -> tuple[str, ...]:
        return self.mechanics.choices or tuple(self.mechanics.variants)


@cache
def get_spell(index: str) -> Spell:
    entry = load_table("spells")[index]
    mechanics = Mechanics.model_validate(load_mechanics().get(index, {}))
    casting_time = entry["casting_time"]
    casting_rounds = 0 if casting_time in ACTION_COSTS else parse_duration(casting_time) or 0
    action_cost = ACTION_COSTS.get(casting_time, "action")
    return Spell(
        index, entry["name"], entry["level"], action_cost, casting_rounds, mechanics, index in load_mechanics()
    )


@cache
def get_spell_ability(index: str, choice: str = "", level: int = 0) -> Ability:
    """Return the ability of the spell `index`. Its cost holds no slot. `level` selects only the duration."""
    spell, entry = get_spell(index), load_table("spells")[index]
    mechanics, rounds = spell.mechanics, _compute_duration_rounds(spell, level)
    choice = choice or next(iter(spell.choices), "")
    fields = (mechanics.model_extra or {}) | mechanics.variants.get(choice, {})
    if not spell.is_enforced:
        fields = _build_untracked_fields(entry)
    fields = _complete_fields(entry, _parse_range(entry) | fields, rounds)
    if mechanics.repeat or mechanics.zone_hooks:
        fields = _add_active_effect(spell, fields, rounds)
    fields["cost"] = {"action": spell.action_cost}
    if entry["concentration"] and level <= mechanics.last_concentration_level:
        fields["concentration_rounds"] = rounds
    if mechanics.note:
        fields["text"] = f"{PARTIAL_PREFIX}{mechanics.note}."
    return _ABILITY_ADAPTER.validate_json(json.dumps(fields).replace("$CHOICE", choice))


@cache
def get_spell_part(index: str, name: str, level: int) -> Ability:
    """Return the entry `name` of `Mechanics.parts`."""
    spell = get_spell(index)
    rounds = _compute_duration_rounds(spell, level)
    fields = _complete_fields(load_table("spells")[index], spell.mechanics.parts[name], rounds)
    return _ABILITY_ADAPTER.validate_python(fields)


def get_spell_by_name(name: str) -> Spell:
    """`name` is that of a spell, or of one of its effects, which can have a suffix in parentheses."""
    return get_spell(get_entry("spells", name.partition(" (")[0], "spell")["index"])


def _format_rule_text(entry: Entry) -> str:
    return "\n".join([*entry["desc"], *entry.get("higher_level", ()), get_attribution()])


def _build_untracked_fields(entry: Entry) -> Fields:
    """Return the fields of a spell with no mechanics: any targets, a marker effect and the rule text."""
    fields = {"range": "ranged", "affects": "any", "max_targets": UNLIMITED_TARGETS, "text": _format_rule_text(entry)}
    marker: Fields = {} if entry["duration"] == "Instantaneous" else {"effect": {}}
    return fields | marker | {"tags": ["revive"], "range_feet": None}


def _compute_duration_rounds(spell: Spell, level: int) -> int | None:
    durations = {0: load_table("spells")[spell.index]["duration"], **spell.mechanics.durations}
    duration = durations[max(minimum for minimum in durations if minimum <= level)].removeprefix("Up to ")
    return parse_duration(duration) if duration[0].isdigit() else None


def _parse_range(entry: Entry) -> Fields:
    if match := re.fullmatch(r"(\d+) (feet|mile)s?", entry["range"]):
        return {"range": "ranged", "range_feet": int(match[1]) * (FEET_PER_MILE if match[2] == "mile" else 1)}
    return {"range": {"Self": "self", "Touch": "melee"}.get(entry["range"], "ranged")}


def _complete_fields(entry: Entry, fields: Fields, rounds: int | None) -> Fields:
    """Add the default name, tags and effect duration to `fields` and to every ability nested in it.

    `attack` is `melee` or `ranged`, which becomes a tag.
    """
    tags = ["spell", "magical", entry["school"]["index"], "leveled" if entry["level"] else "cantrip"]
    tags += ["verbal"] if "V" in entry["components"] else []
    fields = {"name": entry["name"], **fields, "tags": [*tags, *fields.get("tags", ())]}
    if attack := fields.get("attack"):
        fields |= {"attack": "SPELL_ATTACK", "tags": [*fields["tags"], attack]}
    fields["riders"] = [_complete_fields(entry, rider, rounds) for rider in fields.get("riders", ())]
    for key in ("effect", "self_effect"):
        if key in fields:
            fields[key] = _complete_effect(entry, fields[key], rounds)
    return fields


def _complete_effect(entry: Entry, effect: Fields, rounds: int | None) -> Fields:
    """`rounds = false` never expires."""
    effect = {"name": entry["name"], "rounds": rounds, **effect}
    effect["rounds"] = None if effect["rounds"] is False else effect["rounds"]
    effect["abilities"] = [_complete_fields(entry, ability, rounds) for ability in effect.get("abilities", ())]
    effect["triggers"] = [{"name": entry["name"], **trigger} for trigger in effect.get("triggers", ())]
    for trigger in effect["triggers"]:
        if "ability" in trigger:
            trigger["ability"] = _complete_fields(entry, trigger["ability"], rounds)
    return effect


def _add_active_effect(spell: Spell, fields: Fields, rounds: int | None) -> Fields:
    """Give the caster an effect that grants the repeats of `fields`, and applies it in the zone of the spell."""
    mechanics = spell.mechanics
    effect = fields.pop("self_effect", {"abilities": [], "triggers": []})
    later = {key: value for key, value in (fields | mechanics.later).items() if value is not False}
    later["tags"] = [*later["tags"], "repeated"]
    effect |= {"name": spell.name + ACTIVE_SUFFIX, "rounds": rounds}
    if mechanics.repeat:
        effect["abilities"].append(later | {"cost": {"action": mechanics.repeat}})
    zone_clause = "in_caster_zone" if mechanics.follows_caster else "in_spell_zone"
    zone_trigger = {"scope": "enemy", "when": [zone_clause], "is_once_per_turn": True}
    zone_trigger["ability"] = later | {"range": "ranged"}
    effect["triggers"] += [
        {"hook": hook, "name": f"{spell.name} {hook}", **zone_trigger} for hook in mechanics.zone_hooks
    ]
    if mechanics.zone_hooks and not mechanics.follows_caster:
        effect["triggers"].append(_END_AT_NEXT_ENCOUNTER)
    if mechanics.is_deferred:
        fields = {key: fields[key] for key in ("name", "tags", "range", "range_feet", "is_area") if key in fields}
        fields |= {} if mechanics.zone_hooks else {"affects": "any", "is_area": False}
    return fields | {"self_effect": effect}
