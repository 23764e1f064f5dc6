"""The limits on a character that a player creates. `create_sheet` does not apply them to the DM or the host."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from rpd.features.rules.core.records import Creature
from rpd.features.rules.dnd5e.characters.inventory import parse_equipment
from rpd.features.rules.dnd5e.characters.items import COPPER_PER_COIN
from rpd.features.rules.dnd5e.characters.kits import STARTING_GOLD, list_kit_groups
from rpd.features.rules.dnd5e.characters.levels import EXPERIENCE_THRESHOLDS
from rpd.features.rules.dnd5e.characters.pools import Pool, assign_selections
from rpd.features.rules.dnd5e.characters.scores import POINT_BUDGET, POINT_COSTS
from rpd.features.rules.dnd5e.characters.spellcasting import list_known_pools
from rpd.features.rules.dnd5e.sheet import EXPERIENCE, CharacterSheet, parse_character_sheet


def iter_violations(creature: Creature, level: int, rolled_scores: Sequence[int]) -> Iterator[str]:
    """Yield each reason why `creature` is not a new character of `level`."""
    sheet = parse_character_sheet(creature.sheet)
    if sheet.level != level:
        yield f"level is {sheet.level}, and the party's level is {level}"
    if creature.counters[EXPERIENCE] > (experience := EXPERIENCE_THRESHOLDS[sheet.level - 1]):
        yield f"experience exceeds {experience}"
    if creature.money > STARTING_GOLD * COPPER_PER_COIN["gp"]:
        yield f"gold exceeds {STARTING_GOLD}"
    yield from (f"{field} is set" for field in ("overrides", "custom_items", "homebrew") if getattr(sheet, field))
    scores = sorted(sheet.abilities.values())
    if scores != sorted(rolled_scores) and not is_point_buy(scores):
        yield f"abilities are not the standard array, a {POINT_BUDGET}-point buy or this seat's rolled scores"
    if not _is_within_kit(creature.inventory, sheet):
        yield f"equipment is not a starting kit of a {sheet.classes[0].index}"
    if excess := assign_selections(sheet.known_spells, list_known_pools(sheet)).unassigned:
        yield f"spells exceeds the limit by {len(excess)}"


def is_point_buy(scores: Sequence[int]) -> bool:
    """The standard array is a valid point buy."""
    return all(score in POINT_COSTS for score in scores) and sum(map(POINT_COSTS.__getitem__, scores)) <= POINT_BUDGET


def _is_within_kit(inventory: Mapping[str, int], sheet: CharacterSheet) -> bool:
    for options in product(*list_kit_groups(sheet)):
        remainder = Counter(inventory) - sum((parse_equipment(option.items, {}) for option in options), Counter[str]())
        pools = [
            Pool("Kit", sheet.classes[0].index, 1, tuple(parse_equipment(names, {})))
            for option in options
            for names in option.picks
        ]
        if remainder.total() <= len(pools) and not assign_selections(remainder.elements(), pools).unassigned:
            return True
    return False
