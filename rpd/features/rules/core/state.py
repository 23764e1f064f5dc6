"""The mutable working state of one atomic batch. A failed batch is rolled back by discarding it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import PARTY, Creature, Encounter
from rpd.features.rules.core.results import Line, Private, Result, Roll
from rpd.features.rules.core.ruleset import Ruleset
from rpd.game.names import normalize_name


class ReactionPending(Exception):
    """A player must accept or decline `reaction` before the batch can complete."""

    def __init__(self, creature_name: str, reaction: str, prompt: str, cause_name: str | None) -> None:
        super().__init__(prompt)
        self.creature_name = creature_name
        self.reaction = reaction
        self.prompt = prompt
        self.cause_name = cause_name


@dataclass(slots=True, eq=False)
class GameState:
    ruleset: Ruleset
    dice: Dice
    creatures: dict[str, Creature] = field(default_factory=dict)
    encounter: Encounter | None = None
    reaction_answers: Iterator[bool] = field(default_factory=lambda: iter(()))
    """The answers to the batch's reaction prompts, in order. `itertools.repeat(True)` never pauses."""
    results: list[Result] = field(default_factory=list)
    _attributed_die_count: int = 0

    def get_creature(self, name: str | None) -> Creature:
        return self.creatures.get(name or "") or self.creatures[match_name(name, self.creatures, "creature")]

    def get_actor(self, name: str | None) -> Creature:
        """Return the creature `name`, which defaults to the one whose turn it is."""
        return self.get_creature(name or (self.encounter.current if self.encounter else None))

    def add_creature(self, creature: Creature) -> Creature:
        if normalize_name(creature.name) in map(normalize_name, self.creatures):
            raise IllegalAction("duplicate_creature", f"A creature named {creature.name!r} already exists.")
        self.creatures[creature.name] = creature
        return creature

    def list_party(self) -> list[Creature]:
        return [creature for creature in self.creatures.values() if creature.side == PARTY]

    def list_enemies(self, creature: Creature) -> list[Creature]:
        """Return the active creatures of other sides."""
        return [other for other in self.creatures.values() if other.side != creature.side and other.is_active]

    def list_allies(self, creature: Creature) -> list[Creature]:
        """Return the other active creatures on the side of `creature`."""
        return [
            other
            for other in self.creatures.values()
            if other.side == creature.side and other is not creature and other.is_active
        ]

    def is_turn_of(self, creature: Creature) -> bool:
        return self.encounter is not None and self.encounter.current == creature.name

    @property
    def result(self) -> Result:
        """The result of the action in progress."""
        if not self.results:
            self.results.append(Result("update"))
        return self.results[-1]

    def report_line(self, *parts: str | Private) -> None:
        self.result.lines.append(Line(parts))

    def report_fact(self, kind: str, **fields: Any) -> None:
        self.result.facts.append({"kind": kind, **fields})

    def report_roll(self, creature: Creature, label: str, total: int) -> None:
        """Record a roll that consists of every die since the previous call."""
        dice = self.dice.history[self._attributed_die_count :]
        self._attributed_die_count += len(dice)
        if dice:
            is_private = creature.side != PARTY
            self.result.rolls.append(Roll(creature.name, label, dice, total, is_private, len(self.result.facts)))

    def confirm_reaction(self, creature: Creature, reaction: str, prompt: str, cause: Creature | None = None) -> bool:
        """Return whether `creature` uses `reaction`. Players read `prompt`. Raises `ReactionPending` if unanswered."""
        policy = creature.reactions.get(reaction) or creature.reactions.get("*", "ask")
        if policy != "ask" or not creature.is_player:
            return policy != "never"
        answer = next(self.reaction_answers, None)
        if answer is None:
            raise ReactionPending(creature.name, reaction, prompt, cause.name if cause else None)
        return answer
