"""The core record collections."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rpd.game.characters import CHARACTERS, Character
from rpd.game.deterministic_random import ROLL_COUNTERS
from rpd.game.images import IMAGES, PORTRAITS
from rpd.game.lore import fields as lore_fields
from rpd.game.lore.book import LORE
from rpd.game.lore.text_merge import merge_text
from rpd.game.macros import MACROS
from rpd.game.setting import PINS, SETTING
from rpd.game.state.facts import DERIVED_STATE, SCENE_TEXT_KINDS, SHEET_TEXT_KINDS, STATE, Fact
from rpd.game.tables import TABLES, RandomTable, validate_table
from rpd.loop.patches import PatchPolicy
from rpd.loop.private_records import REVEALS
from rpd.sessions.collection import ATOMIC_PATCHES, Collection, Count, validate_strictly
from rpd.workspace import FILES


@dataclass
class _FileRecord:
    blob: str
    size: int


@dataclass
class _LoreRecord:
    source: str
    place: float


@dataclass
class _RollCountRecord:
    turn: Count
    rolls: Count


_FACT_VALUE_TYPES: Mapping[str, Any] = {
    **dict.fromkeys((*SCENE_TEXT_KINDS, *SHEET_TEXT_KINDS), str),
    **dict.fromkeys(("present", "clue", "party", "placeholder"), bool),
    **dict.fromkeys(("initiative", "item"), int),
    "counter": float,
    "flag": bool | float | str,
}
_LORE_PATCHES = PatchPolicy(
    split_record=lore_fields.split_record,
    join_fields=lore_fields.join_fields,
    identity_fields=("title", "place"),
    required_fields=("text",),
    get_natural_key=lore_fields.get_title_key,
    text_mergers=frozendict(text=merge_text),
)
# These records refer to the asset library, which is outside the log.
_IMAGE_PATCHES = replace(ATOMIC_PATCHES, is_undoable=False)


def _validate_fact(_key: str, fact: Fact) -> None:
    validate_strictly(_FACT_VALUE_TYPES[fact.what], fact.value)


CORE_COLLECTIONS = [
    *(Collection(name, str, keep_user_edits_on_rewind=True) for name in (SETTING, PINS, MACROS)),
    *(
        Collection(name, str, keep_user_edits_on_rewind=True, patch_policy=_IMAGE_PATCHES)
        for name in (IMAGES, PORTRAITS)
    ),
    Collection(FILES, _FileRecord, keep_user_edits_on_rewind=True),
    Collection(LORE, _LoreRecord, keep_user_edits_on_rewind=True, patch_policy=_LORE_PATCHES),
    Collection(TABLES, RandomTable, keep_user_edits_on_rewind=True, validate=lambda _key, table: validate_table(table)),
    Collection(
        CHARACTERS,
        dict[str, Any],
        keep_user_edits_on_rewind=True,
        validate=lambda key, record: validate_strictly(Character, {**record, "id": key}),
        patch_policy=PatchPolicy(identity_fields=("name",)),
    ),
    Collection(STATE, Fact, validate=_validate_fact),
    Collection(DERIVED_STATE, Fact, validate=_validate_fact, patch_policy=replace(ATOMIC_PATCHES, is_undoable=False)),
    # Players have already seen a revealed fact. A rewind makes it private again.
    Collection(REVEALS, patch_policy=PatchPolicy(is_undoable=False)),
    Collection(ROLL_COUNTERS, _RollCountRecord, patch_policy=PatchPolicy("no_move", is_undoable=False)),
]
