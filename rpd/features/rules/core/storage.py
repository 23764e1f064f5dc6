"""Converts between JSON records and the working state.

A sheet is stored apart from its creature's mutable fields, so a change of hit points does not rewrite it.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter

lazy from rpd.features.rules.core.dice import Dice
lazy from rpd.features.rules.core.records import Creature, Encounter
lazy from rpd.features.rules.core.ruleset import Ruleset
lazy from rpd.features.rules.core.state import GameState

SHEETS = "rules_sheets"
CREATURES = "rules_creatures"
ENCOUNTERS = "rules_encounter"
ENCOUNTER_KEY = "current"
COLLECTIONS = (SHEETS, CREATURES, ENCOUNTERS)

type StoredRecords = Mapping[str, Mapping[str, Any]]
"""JSON records by collection and key."""
type RecordChange = tuple[str, str, Any]
"""(collection, key, the new record or None for a deletion)."""


@cache
def _get_adapter[T](record_type: type[T]) -> TypeAdapter[T]:
    return TypeAdapter(record_type)


def load_state(ruleset: Ruleset, records: StoredRecords, dice: Dice) -> GameState:
    """Return a working copy of `records`. Creatures are sorted by name, so results do not depend on key order."""
    creatures = {
        name: _get_adapter(Creature).validate_python({**record, "sheet": records[SHEETS][name]})
        for name, record in sorted(records.get(CREATURES, {}).items())
    }
    encounter = records.get(ENCOUNTERS, {}).get(ENCOUNTER_KEY)
    return GameState(
        ruleset, dice, creatures, _get_adapter(Encounter).validate_python(encounter) if encounter else None
    )


def dump_state(state: GameState) -> StoredRecords:
    creatures = {name: _get_adapter(Creature).dump_python(creature) for name, creature in state.creatures.items()}
    return {
        SHEETS: {name: record.pop("sheet") for name, record in creatures.items()},
        CREATURES: creatures,
        ENCOUNTERS: {ENCOUNTER_KEY: _get_adapter(Encounter).dump_python(state.encounter)} if state.encounter else {},
    }


def list_changes(records: StoredRecords, state: GameState) -> list[RecordChange]:
    """Return the records of `state` that differ from `records`."""
    changes: list[RecordChange] = []
    for collection, current in dump_state(state).items():
        previous = records.get(collection, {})
        changes += [(collection, key, record) for key, record in current.items() if previous.get(key) != record]
        changes += [(collection, key, None) for key in previous if key not in current]
    return changes
