"""The stored sheet of a 5e character. A monster's sheet is `{"monster": INDEX}`, plus any custom fields."""

from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from rpd.features.rules.core.records import Sheet, freeze_json, thaw_json

EXPERIENCE = "experience"
"""The key in `Creature.counters` for experience points."""


class ClassLevels(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    index: str
    level: int
    subclass: str | None = None


class CharacterSheet(BaseModel):
    """Choices only. Races, classes, skills and spells are SRD indexes; items and choices are display names."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    race: str
    subrace: str | None = None
    background: str = "acolyte"
    classes: tuple[ClassLevels, ...]
    """The starting class is first."""
    abilities: dict[str, int]
    """The scores `str` to `cha`, before racial bonuses and improvements."""
    racial_abilities: tuple[str, ...] = ()
    """The abilities that a half-elf raises by 1."""
    improvements: tuple[dict[str, int], ...] = ()
    skills: tuple[str, ...] = ()
    expertise: tuple[str, ...] = ()
    choices: dict[str, tuple[str, ...]] = {}
    """The selected options by feature name, such as `{"Fighting Style": ["Dueling"]}`."""
    equipped: tuple[str, ...] = ()
    """Keys of `Creature.inventory`."""
    attuned: tuple[str, ...] = ()
    known_spells: tuple[str, ...] = ()
    prepared_spells: tuple[str, ...] = ()
    leveling: Literal["xp", "milestone"] = "xp"
    custom_items: dict[str, dict[str, JsonValue]] = {}
    """The `Item` fields by name."""
    homebrew: bool = False
    """Whether the limits on skills, spells, choices and multiclassing are lifted."""
    overrides: dict[str, int] = {}
    """The owner's replacements for derived values, such as `armor_class` and `max_hit_points`."""

    @property
    def level(self) -> int:
        return sum(entry.level for entry in self.classes)

    def get_class_level(self, index: str) -> int:
        return sum(entry.level for entry in self.classes if entry.index == index)

    def to_sheet(self) -> Sheet:
        sheet: Sheet = freeze_json(self.model_dump(exclude_defaults=True))
        return sheet


def is_monster_sheet(sheet: Sheet) -> bool:
    return "monster" in sheet


@lru_cache(maxsize=512)
def parse_character_sheet(sheet: Sheet) -> CharacterSheet:
    return CharacterSheet.model_validate(thaw_json(sheet))
