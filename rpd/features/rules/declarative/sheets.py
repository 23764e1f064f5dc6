"""Creates and updates player characters and foes."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from rpd.features.rules.core.arguments import parse_arguments
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import PARTY, Creature, freeze_json
from rpd.features.rules.declarative.schema import (
    MAX_NUMBER,
    MAX_TABLE_ENTRIES,
    Count,
    Definition,
    Foe,
    Formula,
    Name,
    Number,
    RatingGroup,
    StrictModel,
    Table,
    Tactic,
)
from rpd.features.rules.declarative.statistics import Statistics
from rpd.features.rules.declarative.validation import Validator
from rpd.game.names import normalize_name


class _SheetArguments(StrictModel):
    concept: Name | None = Field(default=None, alias="class")
    abilities: Table[Number] | list[Name] = Field(default_factory=dict)
    skills: Table[Number] | list[Name] = Field(default_factory=dict)
    equipment: list[Name] | None = Field(default=None, max_length=MAX_TABLE_ENTRIES)
    gold: Count | None = None


class _Override(StrictModel):
    hit_points: Count | None = None
    max_hit_points: int | None = Field(default=None, ge=1, le=MAX_NUMBER)
    armor: Count | None = None
    resources: Table[Count] = Field(default_factory=dict)
    status: Literal["active"] | None = None


class _UpdateArguments(_SheetArguments):
    override: _Override = _Override()


class _FoeArguments(StrictModel):
    name: Name
    count: int = 1
    zone: str | None = None
    tactic: Tactic | None = None
    hit_points: int | None = Field(default=None, ge=1, le=MAX_NUMBER)
    abilities: Table[Number] = Field(default_factory=dict)
    skills: Table[Number] = Field(default_factory=dict)
    armor: Count | None = None
    weapon: Name | None = None
    rating: Name | None = None
    damage: Formula | None = None
    range: Count | None = None


def create_character(definition: Definition, name: str, raw_arguments: Mapping[str, Any]) -> Creature:
    arguments, equipment = parse_arguments(_SheetArguments, raw_arguments), definition.equipment
    creature = Creature(name, freeze_json({"ratings": definition.default_ratings}), PARTY, is_player=True)
    creature.inventory, creature.money = _build_inventory(definition, equipment.items), equipment.money
    _apply_arguments(definition, creature, arguments)
    statistics = Statistics(definition, creature)
    for key, group in definition.rating_groups.items():
        names = list_group_names(statistics, key)
        points = sum(statistics.ratings[name] - group.defaults.get(name, group.unlisted or 0) for name in names)
        if group.budget is not None and points > group.budget:
            message = f"{key} total {points} points above their defaults, and a new character may have {group.budget}."
            raise IllegalAction("budget_exceeded", message)
    _initialize_resources(statistics)
    return creature


def list_group_names(statistics: Statistics, key: str) -> list[str]:
    """Return the rating names in the group `key`. The last group also holds those that the file does not define."""
    definition = statistics.definition
    unlisted = [name for name in statistics.ratings if name not in definition.default_ratings]
    is_last = key == list(definition.rating_groups)[-1]
    return [*definition.rating_groups[key].defaults, *(unlisted if is_last else ())]


def update_sheet(definition: Definition, creature: Creature, raw_arguments: Mapping[str, Any]) -> None:
    """Apply `raw_arguments`. The creation budget does not apply, and no trigger runs."""
    arguments = parse_arguments(_UpdateArguments, raw_arguments)
    _apply_arguments(definition, creature, arguments)
    override = arguments.override
    _update_fields(creature, max_hit_points=override.max_hit_points, armor=override.armor)
    creature.status = override.status or creature.status
    statistics = Statistics(definition, creature)
    values = {definition.hit_points: creature.hit_points if override.hit_points is None else override.hit_points}
    values |= {match_name(name, definition.resources, "resource"): value for name, value in override.resources.items()}
    for name, value in values.items():
        statistics.set_current(name, value)


def create_foe(definition: Definition, raw_arguments: Mapping[str, Any]) -> Creature:
    """Return a listed foe with any overrides, or a custom foe. Its sheet is a copy that outlives file edits."""
    arguments = parse_arguments(_FoeArguments, raw_arguments)
    name = _canonicalize_name(arguments.name, definition.foes)
    if not (foe := definition.foes.get(name)):
        if arguments.hit_points is None:
            message = f"Unknown foe {name!r}. For a custom foe, add hit_points and damage."
            raise IllegalAction("unknown_monster", message, definition.foes)
        foe = Foe(hit_points=arguments.hit_points)
    creature = Creature(name, freeze_json({"ratings": foe.ratings}), tactic=arguments.tactic or foe.tactic)
    statistics = Statistics(definition, creature)
    ratings = {statistics.match_rating(name): value for name, value in arguments.abilities.items()}
    ratings |= {statistics.match_rating(name, allow_unlisted=True): value for name, value in arguments.skills.items()}
    attack_fields = {
        "name": arguments.weapon or (None if foe.attack or not arguments.damage else "Attack"),
        "rating": arguments.rating and statistics.match_rating(arguments.rating),
        "damage": arguments.damage,
        "range": arguments.range,
    }
    attack = (foe.attack or definition.combat.unarmed).model_copy(update=_omit_none(attack_fields))
    try:
        Validator(definition).check_attack(name, attack)
    except ValueError as error:
        raise IllegalAction("invalid_arguments", str(error)) from error
    _update_fields(
        creature,
        ratings=foe.ratings | ratings,
        attack=attack.model_dump(),
        max_hit_points=arguments.hit_points or foe.hit_points,
        armor=foe.armor if arguments.armor is None else arguments.armor,
    )
    _initialize_resources(Statistics(definition, creature))
    return creature


def _initialize_resources(statistics: Statistics) -> None:
    for name in statistics.definition.resources:
        statistics.set_current(name, statistics.compute_start(name))


def _apply_arguments(definition: Definition, creature: Creature, arguments: _SheetArguments) -> None:
    statistics, ratings = Statistics(definition, creature), dict(creature.sheet["ratings"])
    for key, values in (("abilities", arguments.abilities), ("skills", arguments.skills)):
        if group := definition.rating_groups.get(key):
            ratings |= _parse_ratings(statistics, key, group, values)
        elif values:
            raise IllegalAction("invalid_arguments", f"This ruleset has no {key}.", definition.rating_groups)
    if len(ratings) > 3 * MAX_TABLE_ENTRIES:
        raise IllegalAction("invalid_arguments", f"A sheet holds at most {3 * MAX_TABLE_ENTRIES} ratings.")
    _update_fields(creature, ratings=ratings, concept=arguments.concept)
    if arguments.equipment is not None:
        creature.inventory = _build_inventory(definition, arguments.equipment)
    if arguments.gold is not None:
        creature.money = arguments.gold


def _parse_ratings(
    statistics: Statistics, key: str, group: RatingGroup, values: dict[str, int] | list[str]
) -> dict[str, int]:
    if isinstance(values, list):
        if len(values) > len(group.picks):
            message = f"A list of {key} takes at most {len(group.picks)} names. Pass an object of ratings instead."
            raise IllegalAction("invalid_arguments", message)
        values = dict(zip(values, group.picks, strict=False))
    ratings, group_names = {}, list_group_names(statistics, key)
    for raw_name, value in values.items():
        name = statistics.match_rating(raw_name, allow_unlisted=key == "skills")
        if name in statistics.rollable_names and name not in group_names:
            raise IllegalAction("unknown_rating", f"{name} is not one of the {key}.", group_names)
        if not group.min <= value <= group.max:
            raise IllegalAction("invalid_rating", f"{name} must be from {group.min} to {group.max}, and is {value}.")
        ratings[name] = value
    return ratings


def _update_fields(creature: Creature, **fields: Any) -> None:
    creature.sheet = freeze_json({**creature.sheet, **_omit_none(fields)})


def _omit_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}


def _build_inventory(definition: Definition, names: list[str] | tuple[str, ...]) -> dict[str, int]:
    return dict(Counter(_canonicalize_name(name, definition.items) for name in names))


def _canonicalize_name(name: str, table: Mapping[str, object]) -> str:
    """Return the key of `table` that matches `name`, or `name` itself."""
    return next((key for key in table if normalize_name(key) == normalize_name(name)), name)
