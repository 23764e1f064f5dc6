"""Checks the formulas and cross-references of a parsed ruleset, so that errors surface at load time."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from rpd.errors import Invalid
from rpd.features.rules.core.dice import parse_formula
from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.declarative.predicates import parse_predicate
from rpd.features.rules.declarative.schema import Attack, Definition, RatingGroup, Step, format_variable

STATUS_VARIABLES = ("DYING", "STABLE")
_ROLL_VARIABLES = ("RATING", "DC", "ROLL", "TOTAL", "ONES", "DICE")
_DAMAGE_VARIABLES = ("DAMAGE", "MAX_DAMAGE")
_RESERVED_VARIABLES = (*STATUS_VARIABLES, *_ROLL_VARIABLES, *_DAMAGE_VARIABLES, "ARMOR", "AMOUNT")


@contextmanager
def _attribute_errors(key: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, Invalid) as error:
        raise ValueError(f"{key}: {error}") from error


def _require(is_valid: object, key: str, cause: str) -> None:
    if not is_valid:
        raise ValueError(f"{key}: {cause}")


def _check_reference(key: str, name: str | None, names: Collection[str]) -> None:
    _require(name is None or name in names, key, f"{name!r} is not one of: {', '.join(names)}")


def _check_formula(key: str, formula: str | None, variables: Collection[str], *, allow_dice: bool = False) -> None:
    if formula is None:
        return
    with _attribute_errors(key):
        terms = parse_formula(formula)
    _require(allow_dice or all(sides is None for _, _, sides in terms), key, "dice are not allowed here")
    for variable in re.findall(r"[A-Z][A-Z_]*", formula.replace(" ", "")):
        _check_reference(key, variable, variables)


def _check_predicate(key: str, predicate: str | None, variables: Collection[str]) -> None:
    with _attribute_errors(key):
        conjunctions = () if predicate is None else parse_predicate(predicate)
    for conjunction in conjunctions:
        for left, _, right in conjunction:
            _check_formula(key, left, variables)
            _check_formula(key, right, variables)


class Validator:
    """Each method raises `ValueError` with the message `KEY: CAUSE`."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._ratings = [*definition.default_ratings, *definition.rollable_resources]
        self._rating_variables = list(map(format_variable, definition.default_ratings))
        names = [*definition.resources, *(f"MAX_{name}" for name in definition.resources), *definition.conditions]
        self._state_variables = list(map(format_variable, names))
        self._variables = [*self._rating_variables, *self._state_variables, *STATUS_VARIABLES, "ARMOR"]

    def check_definition(self) -> None:
        self._check_names()
        self._check_resources()
        self._check_roll()
        self._check_combat()
        self._check_content()

    def check_attack(self, key: str, attack: Attack | None) -> None:
        if attack:
            _check_reference(f"{key}.rating", attack.rating, self._ratings)
            _check_formula(f"{key}.damage", attack.damage, self._variables, allow_dice=True)

    def _check_names(self) -> None:
        groups = self._definition.rating_groups
        ratings = [format_variable(name) for group in groups.values() for name in group.defaults]
        for variable, count in Counter([*ratings, *self._state_variables, *_RESERVED_VARIABLES]).items():
            _require(count == 1, variable, "the name is reserved, or used by two ratings, resources or conditions")
        for key, group in groups.items():
            self._check_group(key, group)
        for name, condition in self._definition.conditions.items():
            _require(name == name.lower(), f"conditions.{name}", "the name must be lower-case")
            for rating in condition.applies_to:
                _check_reference(f"conditions.{name}.applies_to", rating, self._ratings)

    @staticmethod
    def _check_group(key: str, group: RatingGroup) -> None:
        _require(group.defaults, f"{key}.defaults", "at least one rating is required")
        _require((group.budget or 0) >= 0, f"{key}.budget", "must not be negative")
        _require(key == "skills" or group.unlisted is None, f"{key}.unlisted", "only skills can be unlisted")
        values = {f"defaults.{name}": value for name, value in group.defaults.items()}
        for name, value in (values | {f"picks.{index}": value for index, value in enumerate(group.picks)}).items():
            _require(group.min <= value <= group.max, f"{key}.{name}", f"must be from {group.min} to {group.max}")

    def _check_resources(self) -> None:
        _check_reference("hit_points", self._definition.hit_points, self._definition.resources)
        for name, resource in self._definition.resources.items():
            _check_formula(f"resources.{name}.max", resource.max, self._rating_variables)
            _check_formula(f"resources.{name}.start", resource.start, self._rating_variables)
            self._check_steps(f"resources.{name}.on_loss", resource.on_loss, "AMOUNT")
            self._check_steps(f"resources.{name}.on_gain", resource.on_gain, "AMOUNT")

    def _check_roll(self) -> None:
        roll, resources = self._definition.roll, self._definition.resources
        inputs = [*self._variables, "RATING", *(() if roll.dc is None else ("DC",))]
        outputs = [*inputs, "ROLL", "ONES", "DICE"]
        _check_formula("roll.count", roll.count, inputs)
        _check_formula("roll.total", roll.total, outputs)
        _check_reference("roll.advantage_resource", roll.advantage_resource, resources)
        _check_reference("roll.adjustment_resource", roll.adjustment_resource, resources)
        is_single_d100 = (roll.count, roll.sides) == ("1", 100)
        _require(roll.advantage != "tens_die" or is_single_d100, "roll.advantage", "needs count = 1 and sides = 100")
        _require(not roll.difficulties or roll.dc in roll.difficulties.values(), "roll.dc", "must be a difficulty")
        for index, outcome in enumerate(roll.outcomes):
            key, is_last = f"roll.outcomes.{index}", index == len(roll.outcomes) - 1
            _require((outcome.when is None) == is_last, f"{key}.when", "the last outcome, and no other, must omit it")
            _check_predicate(f"{key}.when", outcome.when, [*outputs, "TOTAL"])
            for field, formula in (("damage", outcome.damage), ("damage_taken", outcome.damage_taken)):
                _check_formula(f"{key}.{field}", formula, [*outputs, "TOTAL", *_DAMAGE_VARIABLES], allow_dice=True)
            self._check_steps(f"{key}.steps", outcome.steps)

    def _check_combat(self) -> None:
        combat = self._definition.combat
        _check_formula("combat.initiative", combat.initiative, self._variables, allow_dice=True)
        _check_formula("combat.dc", combat.dc, self._variables)
        _check_reference("combat.defense", combat.defense, self._ratings)
        _require(combat.foes_roll or combat.defense, "combat.defense", "is required when foes_roll is false")
        self.check_attack("combat.unarmed", combat.unarmed)
        self._check_steps("combat.on_turn", combat.on_turn)

    def _check_content(self) -> None:
        definition = self._definition
        for name, item in definition.items.items():
            self.check_attack(f"items.{name}.attack", item.attack)
            self._check_steps(f"items.{name}.on_use", item.on_use)
        for name, foe in definition.foes.items():
            self.check_attack(f"foes.{name}.attack", foe.attack)
            for rating in foe.ratings:
                _check_reference(f"foes.{name}.ratings", rating, definition.default_ratings)
        for name, rest in definition.rests.items():
            with _attribute_errors(f"rests.{name}.duration"):
                parse_duration(rest.duration)
            self._check_steps(f"rests.{name}.steps", rest.steps)

    def _check_steps(self, list_key: str, steps: tuple[Step, ...], *extra_variables: str) -> None:
        definition, variables = self._definition, [*self._variables, *extra_variables]
        for index, step in enumerate(steps):
            key = f"{list_key}.{index}"
            _check_predicate(f"{key}.when", step.when, variables)
            _check_reference(f"{key}.unless", step.unless, self._ratings)
            _check_reference(f"{key}.resource", step.resource, definition.resources)
            _require(step.resource or step.change == "0", f"{key}.change", "requires resource")
            _check_formula(f"{key}.change", step.change, variables, allow_dice=True)
            _check_reference(f"{key}.add_condition", step.add_condition, definition.conditions)
            _check_reference(f"{key}.remove_condition", step.remove_condition, definition.conditions)
            with _attribute_errors(f"{key}.duration"):
                parse_duration(step.duration)
