"""The interface between the core and a game system."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from rpd.features.rules.core.actions import Action, ActionParameter, LegalAction, UnavailableAction
from rpd.features.rules.core.records import Creature, Effect
lazy from rpd.features.rules.core.state import GameState


@dataclass(frozen=True, slots=True)
class RuleEntry:
    kind: str
    name: str
    text: str
    attribution: str = ""


class Ruleset(Protocol):
    """Methods mutate only their arguments, roll only with `state.dice`, and raise `IllegalAction` for bad input."""

    @property
    def name(self) -> str: ...

    @property
    def action_types(self) -> Collection[str]:
        """The values of `Action.type` that `resolve_action` accepts. The core handles `end_turn`."""

    @property
    def translations(self) -> Mapping[str, Mapping[str, str]]:
        """The ruleset's own translations, by language code and English text."""

    def create_character(self, state: GameState, name: str, arguments: Mapping[str, Any]) -> Creature:
        """Return a player character in the party. The caller adds it to `state`."""

    def create_foe(self, state: GameState, arguments: Mapping[str, Any]) -> Creature:
        """Return a foe for one entry of `monsters`. The caller numbers its name and adds it to `state`."""

    def update_sheet(self, state: GameState, creature: Creature, arguments: Mapping[str, Any]) -> None: ...

    def describe_sheet(self, state: GameState, creature: Creature) -> dict[str, Any]:
        """Return the sheet with derived values, including `hit_points` (`current`, `max`) and `conditions`."""

    def resolve_action(self, state: GameState, action: Action) -> None: ...

    def should_skip_target(self, action: Action, target: Creature) -> bool:
        """Return whether `action` omits `target`, which fell earlier in the batch."""

    def list_legal_actions(self, state: GameState, creature: Creature) -> list[LegalAction]: ...

    def list_action_parameters(self, creature: Creature, action: Action) -> list[ActionParameter]: ...

    def list_unavailable_actions(self, state: GameState, creature: Creature) -> list[UnavailableAction]: ...

    def roll_initiative(self, state: GameState, creature: Creature) -> float:
        """Return the sort key of the turn order, highest first. A fraction breaks ties."""

    def start_turn(self, state: GameState, creature: Creature) -> None: ...

    def finish_turn(self, state: GameState, creature: Creature) -> None: ...

    def can_act(self, state: GameState, creature: Creature) -> bool:
        """Return False if automatic play must skip the turn of `creature`."""

    def play_turn(self, state: GameState, creature: Creature) -> None:
        """Resolve the actions that the tactic of `creature` selects, without ending its turn."""

    def expire_effect(self, state: GameState, creature: Creature, effect: Effect) -> None:
        """Remove `effect`, whose duration has elapsed."""

    def rate_encounter(self, state: GameState) -> dict[str, Any] | None:
        """Return the difficulty of the foes for the party, with `rating` and `xp`, or None if it is undefined."""

    def finish_encounter(self, state: GameState) -> None:
        """Award experience and clean up, before the foes are removed."""

    def resolve_reference(self, state: GameState, creature: Creature, reference: str) -> str | None:
        """Return dice notation for `reference` (`STR` gives `3`, `stealth` gives `d20+5`), or None if unknown."""

    def lookup_rule(self, query: str) -> list[RuleEntry]: ...
