"""Facts, the game state that consists of them, and their conversion to and from records."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from rpd.game.characters import Roster
from rpd.game.names import normalize_name

STATE = "state"
DERIVED_STATE = "derived_state"
"""Facts that a feature computes from its own records. They are read with `STATE`, and take precedence."""
MAX_FACTS = 5_000
MAX_TEXT_LENGTH = 4_000

FactKind = Literal[
    "scene",
    "time",
    "location",
    "present",
    "initiative",
    "clue",
    "flag",
    "party",
    "status",
    "conditions",
    "goal",
    "abilities",
    "item",
    "counter",
    "placeholder",  # Stores `owner_hidden` for a hidden character when no other fact does. Never displayed.
]
SCENE_TEXT_KINDS: tuple[FactKind, ...] = ("scene", "time", "location")
SHEET_TEXT_KINDS: tuple[FactKind, ...] = ("status", "conditions", "goal", "abilities")
SHEET_KINDS: tuple[FactKind, ...] = ("party", *SHEET_TEXT_KINDS, "item", "counter")
PRESENCE_KINDS: tuple[FactKind, ...] = ("initiative", "present")

type StateRecords = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Fact:
    what: FactKind
    value: Any = True
    """A text, a flag's value, an item's quantity, a counter's value or an initiative index."""
    name: str = ""
    """The name of a clue, flag, item or counter."""
    whose: str = ""
    character_id: str = ""
    min: float | None = None
    max: float | None = None
    hidden: bool = False
    owner_hidden: bool = False
    """Set on a fact written while its character is hidden, and cleared when the character is revealed."""

    @property
    def key(self) -> str:
        return f"{self.what}/{self.character_id}/{normalize_name(self.name)}"

    def to_record(self) -> dict[str, Any]:
        stored = {name: getattr(self, name) for name in self.__dataclass_fields__}
        stored["owner_hidden"] = self.owner_hidden or None
        return {name: value for name, value in stored.items() if value not in (None, "")}


class GameState:
    """Immutable. Facts reference characters by id, and have their current names from `roster`."""

    def __init__(self, facts: Mapping[str, Fact], roster: Roster) -> None:
        self.facts = facts
        """By `Fact.key`."""
        self.roster = roster

    @staticmethod
    def from_records(records: StateRecords, roster: Roster) -> GameState:
        return GameState({key: Fact(**record) for key, record in records.items()}, roster).apply_roster(roster)

    def apply_roster(self, roster: Roster) -> GameState:
        """Merge the facts that were recorded under names that `roster` resolves to one character."""
        stored_owners = {(fact.character_id, fact.whose) for fact in self.facts.values() if fact.character_id}
        owners = {(id, name): roster.resolve_name(id if id in roster.by_id else name) for id, name in stored_owners}
        changed_owners = {old: new for old, new in owners.items() if old != new}
        merged_ids = {id for old, new in changed_owners.items() if old[0] != new[0] for id in (old[0], new[0])}
        merged_facts: dict[str, Fact] = {}
        for key, fact in self.facts.items():
            if fact.character_id in merged_ids and fact.character_id in self.hidden_character_ids:
                fact = replace(fact, owner_hidden=True)
            if owner := changed_owners.get((fact.character_id, fact.whose)):
                fact = replace(fact, character_id=owner[0], whose=owner[1])
                key = fact.key
            merged_facts[key] = _merge_facts(merged_facts[key], fact) if key in merged_facts else fact
        return GameState(merged_facts, roster)

    def diff_records(self, records: StateRecords) -> dict[str, dict[str, Any] | None]:
        """Return the changes that convert `records` to this state."""
        changes: dict[str, dict[str, Any] | None] = {key: None for key in records if key not in self.facts}
        for key, fact in self.facts.items():
            stored = records.get(key, {})
            # The card stores the name, so a rename changes no fact and rebases none onto another branch.
            ignored = {"whose": ""} if fact.character_id in self.roster.by_id else {}
            if {**stored, **ignored} != (record := fact.to_record()) | ignored:
                changes[key] = record
        return changes

    def list_facts(self, kind: FactKind) -> list[Fact]:
        facts = [fact for fact in self.facts.values() if fact.what == kind]
        return sorted(facts, key=lambda fact: fact.value) if kind == "initiative" else facts

    def is_hidden(self, fact: Fact) -> bool:
        return fact.hidden or fact.owner_hidden or fact.character_id in self.hidden_character_ids

    def resolve_facts(self) -> dict[str, Fact]:
        """The facts to display, by key, with `hidden` set to the result of `is_hidden`."""
        return {
            key: replace(fact, hidden=True, owner_hidden=False) if self.is_hidden(fact) else fact
            for key, fact in self.facts.items()
            if fact.what != "placeholder"
        }

    def is_player(self, character_id: str) -> bool:
        card = self.roster.by_id.get(character_id)
        return card is not None and card.player

    @cached_property
    def hidden_character_ids(self) -> set[str]:
        """The characters all of whose facts are hidden.

        For a party member, the `party` fact decides. Any other character is hidden by `owner_hidden` on any
        fact or, unless a player's, by a hidden `present` fact or, without one, a hidden `initiative` fact.
        """
        presence = (fact for kind in PRESENCE_KINDS for fact in self.list_facts(kind))
        hidden = {fact.character_id: fact.hidden for fact in presence if not self.is_player(fact.character_id)}
        hidden |= {fact.character_id: True for fact in self.facts.values() if fact.owner_hidden}
        hidden |= {fact.character_id: fact.hidden for fact in self.list_facts("party")}
        return {id for id in hidden if hidden[id]}


def _merge_facts(earlier: Fact, later: Fact) -> Fact:
    value = earlier.value + later.value if later.what == "item" else later.value
    owner_hidden = earlier.owner_hidden or later.owner_hidden
    return replace(later, value=value, hidden=earlier.hidden or later.hidden, owner_hidden=owner_hidden)
