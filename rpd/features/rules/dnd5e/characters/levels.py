"""Class levels, experience and the prerequisites of multiclassing."""

from bisect import bisect_right
from collections.abc import Mapping

from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.dnd5e.characters.arguments import SheetArguments
from rpd.features.rules.dnd5e.characters.classes import MAX_LEVEL, get_class, get_subclass
from rpd.features.rules.dnd5e.characters.derivation import compute_natural_scores
from rpd.features.rules.dnd5e.sheet import CharacterSheet, ClassLevels
from rpd.features.rules.dnd5e.srd import get_entry, load_table

EXPERIENCE_THRESHOLDS = (
    0, 300, 900, 2_700, 6_500, 14_000, 23_000, 34_000, 48_000, 64_000,
    85_000, 100_000, 120_000, 140_000, 165_000, 195_000, 225_000, 265_000, 305_000, 355_000,
)  # fmt: skip
MULTICLASS_SCORE = 13


def compute_earned_level(experience: int) -> int:
    return bisect_right(EXPERIENCE_THRESHOLDS, experience)


def parse_class(name: str) -> str:
    return str(get_entry("classes", name, "class")["index"])


def parse_classes(arguments: SheetArguments) -> tuple[ClassLevels, ...]:
    level = compute_earned_level(arguments.experience or 0) if arguments.level is None else arguments.level
    given = arguments.classes or {arguments.class_name or "fighter": level}
    levels = {parse_class(name): class_level for name, class_level in given.items()}
    total = sum(levels.values())
    if min(levels.values()) < 1 or total > MAX_LEVEL:
        message = f"Each class needs a level of at least 1, and the total is at most {MAX_LEVEL}; received {levels}."
        raise IllegalAction("invalid_level", message, [f"1 to {MAX_LEVEL}"])
    if arguments.level not in (None, total):
        raise IllegalAction("invalid_level", f"level is {arguments.level}, but classes total {total}.", [str(total)])
    if arguments.class_name:
        match_name(parse_class(arguments.class_name), list(levels)[:1], "starting_class")
    if arguments.subclass:
        _validate_subclass(arguments.subclass, levels)
    return tuple(
        ClassLevels(index=index, level=level, subclass=get_subclass(index, level)) for index, level in levels.items()
    )


def _validate_subclass(name: str, levels: Mapping[str, int]) -> None:
    """A longer title, such as `Life Domain`, matches the subclass that it contains."""
    names = [get_class(index)["subclasses"][0]["name"] for index in levels]
    if not any(subclass.casefold() in name.casefold().replace("-", " ") for subclass in names):
        match_name(name, names, "subclass")


def find_unmet_prerequisite(class_index: str, scores: Mapping[str, int]) -> str | None:
    rule = get_class(class_index)["multi_classing"]
    entries = rule.get("prerequisites") or rule["prerequisite_options"]["from"]["options"]
    abilities = [entry["ability_score"]["index"] for entry in entries]
    combine, conjunction = (all, " and ") if "prerequisites" in rule else (any, " or ")
    if combine(scores[ability] >= MULTICLASS_SCORE for ability in abilities):
        return None
    return conjunction.join(f"{ability} {MULTICLASS_SCORE}" for ability in abilities)


def list_level_up_classes(sheet: CharacterSheet) -> list[str]:
    """Return the classes in which the character can gain a level. A new one needs every class's prerequisites."""
    scores, held = compute_natural_scores(sheet), [entry.index for entry in sheet.classes]
    eligible = [
        index for index in load_table("classes") if sheet.homebrew or not find_unmet_prerequisite(index, scores)
    ]
    return list(dict.fromkeys([*held, *eligible])) if set(held) <= set(eligible) else held


def validate_multiclassing(sheet: CharacterSheet) -> None:
    if len(sheet.classes) == 1 or sheet.homebrew:
        return
    scores = compute_natural_scores(sheet)
    for entry in sheet.classes:
        if prerequisite := find_unmet_prerequisite(entry.index, scores):
            options = list_level_up_classes(sheet.model_copy(update={"classes": sheet.classes[:1]}))
            message = f"Multiclassing with {entry.index} needs {prerequisite}."
            raise IllegalAction("multiclass_prerequisite", message, options)
