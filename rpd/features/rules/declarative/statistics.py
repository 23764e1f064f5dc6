"""Derives a creature's numbers from its stored sheet and the current ruleset file.

The file may have been edited since the sheet was stored. Names that it no longer defines are retained and inert.
"""

from dataclasses import dataclass
from functools import cached_property

from rpd.features.rules.core.dice import evaluate_formula
from rpd.features.rules.core.errors import match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.declarative.schema import MAX_NAME_CHARS, Attack, Condition, Definition, format_variable
from rpd.features.rules.declarative.validation import STATUS_VARIABLES
from rpd.game.names import normalize_name

RESOURCE_PREFIX = "resource:"


@dataclass(frozen=True)
class Statistics:
    """A view of `creature`. Create a new one after replacing `creature.sheet`.

    Sheet keys: `ratings`, and optionally `concept`, `max_hit_points`, `armor` and `attack`.
    """

    definition: Definition
    creature: Creature

    @cached_property
    def ratings(self) -> dict[str, int]:
        return self.definition.default_ratings | dict(self.creature.sheet["ratings"])

    @cached_property
    def rating_variables(self) -> dict[str, int]:
        return {format_variable(name): self.ratings[name] for name in self.definition.default_ratings}

    @property
    def variables(self) -> dict[str, int]:
        variables = self.rating_variables | {"ARMOR": self.armor}
        for name in self.definition.resources:
            variables[format_variable(name)] = self.get_current(name)
            variables[format_variable(f"MAX_{name}")] = self.get_maximum(name)
        for name in self.definition.conditions:
            variables[format_variable(name)] = int(self.creature.find_effect(name) is not None)
        return variables | {name: int(self.creature.status == name.lower()) for name in STATUS_VARIABLES}

    @property
    def conditions(self) -> list[Condition]:
        known = self.definition.conditions
        return [known[effect.name] for effect in self.creature.effects if effect.name in known]

    @property
    def can_act(self) -> bool:
        return self.creature.is_active and not any(condition.is_incapacitating for condition in self.conditions)

    @property
    def armor(self) -> int:
        """The highest of the sheet's armour and that of each carried item."""
        items = self.definition.items
        values = [items[name].armor for name in self.creature.inventory if name in items]
        return max([int(self.creature.sheet.get("armor", 0)), *values])

    @property
    def attacks(self) -> dict[str, Attack]:
        """The attacks by name: carried weapons, and either the sheet's own attack or the unarmed one."""
        attacks = {}
        if stored_attack := self.creature.sheet.get("attack"):
            attacks[stored_attack["name"]] = Attack.model_validate(dict(stored_attack))
        for name in sorted(self.creature.inventory):
            if (item := self.definition.items.get(name)) and item.attack:
                attacks[name] = item.attack.model_copy(update={"name": name})
        if not stored_attack:
            attacks.setdefault(self.definition.combat.unarmed.name, self.definition.combat.unarmed)
        return attacks

    @property
    def rollable_names(self) -> list[str]:
        return [*self.ratings, *self.definition.rollable_resources]

    def match_rating(self, name: str | None, *, allow_unlisted: bool = False) -> str:
        """Return the canonical form of `name`, which may also be a translated label."""
        key = normalize_name(name or "")
        for candidate in self.rollable_names:
            if key in map(normalize_name, self.definition.translate_text(candidate).values()):
                return candidate
        skills = self.definition.skills
        if allow_unlisted and name and key and len(name) <= MAX_NAME_CHARS and skills and skills.unlisted is not None:
            return name.strip()
        return match_name(name, self.rollable_names, "rating")

    def get_rating(self, name: str) -> int:
        if name in self.definition.rollable_resources:
            return self.get_current(name)
        skills = self.definition.skills
        return self.ratings.get(name, (skills and skills.unlisted) or 0)

    def get_maximum(self, resource: str) -> int:
        is_hit_points = resource == self.definition.hit_points
        if is_hit_points and (override := self.creature.sheet.get("max_hit_points")):
            return int(override)
        return max(evaluate_formula(self.definition.resources[resource].max, self.rating_variables), int(is_hit_points))

    def compute_start(self, resource: str) -> int:
        start = self.definition.resources[resource].start
        return self.get_maximum(resource) if start is None else evaluate_formula(start, self.rating_variables)

    def get_current(self, resource: str) -> int:
        if resource == self.definition.hit_points:
            return self._clamp_value(resource, self.creature.hit_points)
        value = self.creature.counters.get(RESOURCE_PREFIX + resource)
        return self._clamp_value(resource, self.compute_start(resource) if value is None else value)

    def set_current(self, resource: str, value: int) -> None:
        """Store `value`, clamped to the bounds of `resource`. Hit points also update the status."""
        value, creature = self._clamp_value(resource, value), self.creature
        if resource != self.definition.hit_points:
            creature.counters[RESOURCE_PREFIX + resource] = value
            return
        creature.hit_points = value
        if value == 0 and creature.is_active:
            creature.status = "stable" if creature.is_player else "dead"
        elif value > 0 and creature.status in ("dying", "stable"):
            creature.status = "active"

    def _clamp_value(self, resource: str, value: int) -> int:
        return max(0, min(value, self.get_maximum(resource)))
