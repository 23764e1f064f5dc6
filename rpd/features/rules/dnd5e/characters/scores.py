"""Ability scores: the generation methods, and ability score improvements."""

from collections import Counter
from collections.abc import Mapping, Sequence

from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.dnd5e.characters.classes import count_improvements
from rpd.features.rules.dnd5e.characters.derivation import compute_natural_scores
from rpd.features.rules.dnd5e.sheet import CharacterSheet
from rpd.features.rules.dnd5e.statistics import ABILITY_NAMES

MAX_SCORE = 20
STANDARD_ARRAY = (15, 14, 13, 12, 10, 8)
POINT_BUDGET = 27
POINT_COSTS = frozendict({8: 0, 9: 1, 10: 2, 11: 3, 12: 4, 13: 5, 14: 7, 15: 9})
SCORE_RANGES = frozendict(manual=(1, MAX_SCORE), rolled=(3, 18), point_buy=(8, 15), standard_array=(8, 15))
ABILITY_PRIORITIES = frozendict(
    barbarian="str con dex wis cha int",
    bard="cha dex con wis int str",
    cleric="wis con str dex cha int",
    druid="wis con dex int cha str",
    fighter="str con dex wis cha int",
    monk="dex wis con str int cha",
    paladin="str cha con wis dex int",
    ranger="dex wis con str int cha",
    rogue="dex con int wis cha str",
    sorcerer="cha con dex wis int str",
    warlock="cha con dex wis int str",
    wizard="int con dex wis cha str",
)


def list_priorities(*class_indexes: str) -> list[str]:
    """Return the abilities from most to least important, alternating between the classes."""
    columns = zip(*(ABILITY_PRIORITIES[index].split() for index in class_indexes), strict=True)
    return list(dict.fromkeys(ability for column in columns for ability in column))


def parse_ability(name: str) -> str:
    indexes = {full_name.casefold(): index for index, full_name in ABILITY_NAMES.items()}
    return indexes.get(name.casefold()) or match_name(name, ABILITY_NAMES, "ability")


def parse_scores(values: Mapping[str, int]) -> dict[str, int]:
    return {parse_ability(name): value for name, value in values.items()}


def roll_score(dice: Dice) -> int:
    return sum(sorted(dice.roll_die(6) for _ in range(4))[1:])


def complete_scores(given: Mapping[str, int], method: str, priorities: Sequence[str]) -> dict[str, int]:
    """Fill the omitted scores from the standard array, or with 8 in a partial point buy, and validate `method`."""
    unused = (Counter(STANDARD_ARRAY) - Counter(given.values())).elements()
    omitted = [ability for ability in priorities if ability not in given]
    values = [8] * len(omitted) if method == "point_buy" and given else list(unused)[-len(omitted) :]
    scores = {**dict(zip(omitted, values, strict=False)), **given}
    _validate_scores(scores, method)
    return {ability: scores[ability] for ability in ABILITY_NAMES}


def _validate_scores(scores: Mapping[str, int], method: str) -> None:
    minimum, maximum = SCORE_RANGES[method]
    for ability, score in scores.items():
        if not minimum <= score <= maximum:
            message = f"abilities.{ability} is {score}, outside the range of the {method} method."
            raise IllegalAction("invalid_abilities", message, [f"{minimum} to {maximum}"])
    if method == "standard_array" and Counter(scores.values()) != Counter(STANDARD_ARRAY):
        message = "abilities must use each value of the standard array once."
        raise IllegalAction("invalid_abilities", message, map(str, STANDARD_ARRAY))
    if method == "point_buy" and (cost := sum(POINT_COSTS[score] for score in scores.values())) > POINT_BUDGET:
        options = (f"{score} for {points}" for score, points in POINT_COSTS.items())
        raise IllegalAction(
            "invalid_abilities", f"abilities cost {cost} points, and the budget is {POINT_BUDGET}.", options
        )


def list_improvable_abilities(sheet: CharacterSheet) -> list[str]:
    scores = compute_natural_scores(sheet)
    return [ability for ability in list_priorities(sheet.classes[0].index) if scores[ability] < MAX_SCORE]


def apply_improvements(sheet: CharacterSheet, improvements: Sequence[Mapping[str, int]]) -> CharacterSheet:
    if len(improvements) > (count := count_improvements(sheet)):
        message = f"improvements has {len(improvements)} entries, and these class levels have earned {count}."
        raise IllegalAction("invalid_improvement", message)
    for improvement in map(parse_scores, improvements):
        scores = compute_natural_scores(sheet)
        is_capped = any(scores[ability] + increase > MAX_SCORE for ability, increase in improvement.items())
        if is_capped or sorted(improvement.values()) not in ([2], [1, 1]):
            message = (
                f"An improvement adds 2 to one score or 1 to two, up to {MAX_SCORE}, which {improvement} does not."
            )
            raise IllegalAction("invalid_improvement", message, list_improvable_abilities(sheet))
        sheet = sheet.model_copy(update={"improvements": (*sheet.improvements, improvement)})
    return sheet


def fill_improvements(sheet: CharacterSheet) -> CharacterSheet:
    """Spend each pending improvement on the most important scores below the maximum."""
    for _ in range(count_improvements(sheet) - len(sheet.improvements)):
        scores = compute_natural_scores(sheet)
        points = [ability for ability in list_improvable_abilities(sheet) for _ in range(MAX_SCORE - scores[ability])]
        if len(points) >= 2:
            sheet = sheet.model_copy(update={"improvements": (*sheet.improvements, dict(Counter(points[:2])))})
    return sheet
