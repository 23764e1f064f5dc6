"""Class and race tables."""

from functools import cache

from rpd.features.rules.dnd5e.sheet import CharacterSheet, ClassLevels
from rpd.features.rules.dnd5e.srd import Entry, load_table

MAX_LEVEL = 20
SUBCLASS_LEVELS = frozendict(cleric=1, sorcerer=1, warlock=1, druid=2, wizard=2)
DEFAULT_SUBCLASS_LEVEL = 3


def get_class(index: str) -> Entry:
    return load_table("classes")[index]


def get_level_row(entry: ClassLevels) -> Entry:
    return load_table("levels")[f"{entry.index}-{entry.level}"]


def get_subclass(index: str, level: int) -> str | None:
    """Return the only SRD subclass of the class `index`, or None if `level` is too low for one."""
    has_subclass = level >= SUBCLASS_LEVELS.get(index, DEFAULT_SUBCLASS_LEVEL)
    return get_class(index)["subclasses"][0]["index"] if has_subclass else None


@cache
def list_class_features(entry: ClassLevels) -> tuple[Entry, ...]:
    """Return the features that the class and subclass tables list up to `entry.level`, in level order."""
    levels, features = load_table("levels"), load_table("features")
    rows = (
        levels.get(f"{owner}-{level}") for level in range(1, entry.level + 1) for owner in (entry.index, entry.subclass)
    )
    return tuple(features[feature["index"]] for row in rows if row for feature in row["features"])


def count_improvements(sheet: CharacterSheet) -> int:
    """Return the number of ability score improvements that the class levels have earned."""
    features = (feature for entry in sheet.classes for feature in list_class_features(entry))
    return sum(feature["name"] == "Ability Score Improvement" for feature in features)


def list_race_entries(sheet: CharacterSheet) -> list[Entry]:
    """Return the race, followed by the subrace if there is one."""
    race = load_table("races")[sheet.race]
    return [race, load_table("subraces")[sheet.subrace]] if sheet.subrace else [race]


def list_traits(sheet: CharacterSheet) -> list[Entry]:
    references = (
        trait for entry in list_race_entries(sheet) for trait in entry.get("traits") or entry.get("racial_traits", ())
    )
    return [load_table("traits")[trait["index"]] for trait in references]


def compute_modifier(score: int) -> int:
    return (score - 10) // 2
