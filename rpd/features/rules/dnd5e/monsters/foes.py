"""Creates and updates foes, and cleans up after an encounter."""

from collections.abc import Mapping
from statistics import median_low
from typing import Any

from pydantic import ValidationError

from rpd.features.rules.core.durations import advance_time
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import PARTY, TACTICS, Creature, Sheet, freeze_json
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.conditions import list_condition_effects
from rpd.features.rules.dnd5e.effects import clamp_hit_points, release_dependent_effects, remove_effect
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.monsters.custom import MonsterOverrides
from rpd.features.rules.dnd5e.monsters.experience import award_experience
from rpd.features.rules.dnd5e.monsters.tactics import FLEE_PERCENT
from rpd.features.rules.dnd5e.srd import Entry, find_entry, get_entry, load_table
from rpd.features.rules.dnd5e.statistics import derive_statistics
from rpd.features.rules.dnd5e.triggers import fire_hook

CUSTOM_BASE = "commoner"
"""The stat block that supplies the values that a custom monster omits."""
_DEFAULT_FORMS = ("{0}, {0} Form", "{0}, Hybrid Form")
_BEHAVIOR_FIELDS = ("tactic", "target", FLEE_PERCENT)
_ENTRY_FIELDS = ("name", "monster", "count", "zone")
_COMPARED_MONSTER_COUNT = 9


def create_foe(state: GameState, arguments: Mapping[str, Any]) -> Creature:
    """`monster` selects the stat block of a renamed foe. A `name` that is not in the SRD needs `hit_points`."""
    name = str(arguments.get("name") or "").strip()
    overrides = _extract_overrides(arguments, _ENTRY_FIELDS)
    base_name = str(arguments.get("monster") or name)
    entry = _find_monster(base_name)
    if entry is None and name and base_name == name and "hit_points" in overrides:
        sheet = _build_sheet(CUSTOM_BASE, overrides)
        if "xp" not in overrides:
            rating = _estimate_challenge_rating(derive_statistics(sheet).max_hit_points)
            sheet = _build_sheet(CUSTOM_BASE, {"challenge_rating": rating} | overrides)
    else:
        entry = entry or get_entry("monsters", base_name, "monster")
        sheet = _build_sheet(entry["index"], overrides)
        if base_name == name or not name:
            name = entry["name"].partition(", ")[0] if "forms" in entry else entry["name"]
    foe = Creature(name, sheet, hit_points=derive_statistics(sheet).max_hit_points)
    _set_behavior(state, foe, arguments)
    return foe


def update_foe(state: GameState, foe: Creature, arguments: Mapping[str, Any]) -> None:
    """Set the behaviour and the overrides of `foe`. A change of `hit_points` keeps the damage taken."""
    previous_maximum = derive_statistics(foe.sheet).max_hit_points
    overrides = {**foe.sheet.get("overrides", {}), **_extract_overrides(arguments, ())}
    foe.sheet = _build_sheet(foe.sheet["monster"], overrides)
    if foe.is_active and foe.hit_points and not foe.form:
        foe.hit_points = max(1, foe.hit_points + derive_statistics(foe.sheet).max_hit_points - previous_maximum)
        clamp_hit_points(state, foe)
    _set_behavior(state, foe, arguments)


def finish_encounter(state: GameState) -> None:
    """End what foes sustain and the indefinite charms of defeated ones, let one round pass, and award experience."""
    for creature in tuple(state.creatures.values()):
        if creature.side != PARTY:
            release_dependent_effects(state, creature)
    for member in state.list_party():
        for effect in list_condition_effects(member, "charmed"):
            source = state.creatures.get(effect.source or "")
            if effect.rounds is None and source and not source.is_present:
                remove_effect(state, member, effect)
        fire_hook("encounter_end", Event(state, member))
    award_experience(state)
    advance_time(state, 1)


def _find_monster(name: str) -> Entry | None:
    """A shapechanger's name selects its main form, and a regular plural its singular."""
    names = (name, *(pattern.format(name) for pattern in _DEFAULT_FORMS), name.removesuffix("s"))
    entries = (find_entry("monsters", candidate) for candidate in names)
    return next(filter(None, entries), None)


def _extract_overrides(arguments: Mapping[str, Any], other_fields: tuple[str, ...]) -> dict[str, Any]:
    fields = [*other_fields, *_BEHAVIOR_FIELDS, *MonsterOverrides.model_fields]
    values = {match_name(key, fields, "field"): value for key, value in arguments.items() if value is not None}
    return {key: value for key, value in values.items() if key in MonsterOverrides.model_fields}


def _build_sheet(index: str, overrides: Mapping[str, Any]) -> Sheet:
    sheet: Sheet = freeze_json({"monster": index, **({"overrides": overrides} if overrides else {})})
    try:
        derive_statistics(sheet)
    except ValidationError as error:
        details = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:3])
        raise IllegalAction("invalid_monster", f"Invalid monster: {details}.") from error
    return sheet


def _estimate_challenge_rating(hit_points: int) -> float:
    """Return the median rating of the SRD monsters with the nearest hit points."""
    entries = sorted(load_table("monsters").values(), key=lambda entry: abs(entry["hit_points"] - hit_points))
    return float(median_low(entry["challenge_rating"] for entry in entries[:_COMPARED_MONSTER_COUNT]))


def _set_behavior(state: GameState, foe: Creature, arguments: Mapping[str, Any]) -> None:
    if tactic := arguments.get("tactic"):
        foe.tactic = match_name(str(tactic), TACTICS, "tactic")
    if target := arguments.get("target"):
        foe.preferred_target = state.get_creature(str(target)).name
    if (percent := arguments.get(FLEE_PERCENT)) is not None:
        if not isinstance(percent, int) or not 0 <= percent <= 100:
            raise IllegalAction("invalid_monster", f"{FLEE_PERCENT} must be an integer from 0 to 100, not {percent!r}.")
        foe.counters[FLEE_PERCENT] = percent
