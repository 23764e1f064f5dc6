"""The schemas of the engine's records, and how they follow a regenerate or an undo."""

from dataclasses import replace
from typing import Any

from rpd.features.rules.core.storage import CREATURES, ENCOUNTERS, SHEETS
from rpd.loop.records import Change, Records
from rpd.sessions.collection import ATOMIC_PATCHES, Collection, Count, validate_strictly
lazy from rpd.features.rules.core.records import Creature, Encounter

BATCH_COUNTERS = "rules_batches"
"""Counts the batches on a branch.

A batch depends on records that it does not write. With this counter, a user's batch conflicts with any batch of a
turn that regenerate discards, so it is omitted as a whole.
"""

# Undo works record by record, so it could revert a part of a batch.
_BATCH_PATCHES = replace(ATOMIC_PATCHES, is_undoable=False)


def build_batch_counter_change(records: Records) -> Change:
    return Change(BATCH_COUNTERS, "count", records[BATCH_COUNTERS].get("count", 0) + 1)


def _validate_creature(_key: str, record: dict[str, Any]) -> None:
    validate_strictly(Creature, {**record, "sheet": {}})


RULES_COLLECTIONS = (
    Collection(
        SHEETS,
        dict[str, Any],
        patch_policy=_BATCH_PATCHES,
        label_private_record=lambda _state, key, _record: ("sheet", key),
    ),
    Collection(
        CREATURES,
        dict[str, Any],
        validate=_validate_creature,
        patch_policy=_BATCH_PATCHES,
        label_private_record=lambda _state, key, _record: ("sheet", key),
    ),
    Collection(
        ENCOUNTERS, validate=lambda _key, record: validate_strictly(Encounter, record), patch_policy=_BATCH_PATCHES
    ),
    Collection(BATCH_COUNTERS, Count, patch_policy=_BATCH_PATCHES),
)
