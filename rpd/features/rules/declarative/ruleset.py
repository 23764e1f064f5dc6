"""The core's `Ruleset` protocol, implemented by a parsed TOML file."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from rpd.features.rules.core.actions import Action, ActionParameter, LegalAction, UnavailableAction
from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.ruleset import RuleEntry
from rpd.features.rules.core.state import GameState
from rpd.features.rules.declarative import checks, combat, descriptions, sheets, steps, upkeep
from rpd.features.rules.declarative.schema import Definition
from rpd.features.rules.declarative.statistics import Statistics

_HANDLERS: dict[str, Callable[[GameState, Definition, Action], None]] = {
    "check": checks.resolve_check,
    "save": checks.resolve_check,
    "push": checks.resolve_push,
    "spend": checks.resolve_spend,
    "attack": combat.resolve_attack,
    "move": combat.resolve_move,
    "damage": upkeep.resolve_amount,
    "heal": upkeep.resolve_amount,
    "add_condition": upkeep.resolve_add_condition,
    "remove_condition": upkeep.resolve_remove_condition,
    "rest": upkeep.resolve_rest,
    "buy": upkeep.resolve_trade,
    "sell": upkeep.resolve_trade,
    "use": upkeep.resolve_use,
}


@dataclass(frozen=True, eq=False)
class DeclarativeRuleset:
    name: str
    definition: Definition

    @property
    def action_types(self) -> Collection[str]:
        roll = self.definition.roll
        is_enabled = {"push": roll.push is not None, "spend": roll.adjustment_resource is not None}
        return [action_type for action_type in _HANDLERS if is_enabled.get(action_type, True)]

    def create_character(self, state: GameState, name: str, arguments: Mapping[str, Any]) -> Creature:
        return sheets.create_character(self.definition, name, arguments)

    def create_foe(self, state: GameState, arguments: Mapping[str, Any]) -> Creature:
        return sheets.create_foe(self.definition, arguments)

    def update_sheet(self, state: GameState, creature: Creature, arguments: Mapping[str, Any]) -> None:
        sheets.update_sheet(self.definition, creature, arguments)

    def describe_sheet(self, state: GameState, creature: Creature) -> dict[str, Any]:
        return descriptions.describe_sheet(Statistics(self.definition, creature))

    def resolve_action(self, state: GameState, action: Action) -> None:
        _HANDLERS[action.type](state, self.definition, action)

    def should_skip_target(self, action: Action, target: Creature) -> bool:
        return action.type == "attack" or not target.is_present

    def list_legal_actions(self, state: GameState, creature: Creature) -> list[LegalAction]:
        return list(descriptions.iter_legal_actions(state, Statistics(self.definition, creature)))

    @property
    def translations(self) -> Mapping[str, Mapping[str, str]]:
        return self.definition.translations

    def list_action_parameters(self, creature: Creature, action: Action) -> list[ActionParameter]:
        return []

    def list_unavailable_actions(self, state: GameState, creature: Creature) -> list[UnavailableAction]:
        return descriptions.list_unavailable_actions(state, Statistics(self.definition, creature))

    def roll_initiative(self, state: GameState, creature: Creature) -> float:
        """Player characters win ties."""
        variables = Statistics(self.definition, creature).variables
        total = steps.roll_amount(state, creature, "initiative", self.definition.combat.initiative, variables)
        return total + creature.is_player / 2

    def start_turn(self, state: GameState, creature: Creature) -> None:
        steps.run_steps(state, Statistics(self.definition, creature), self.definition.combat.on_turn)

    def finish_turn(self, state: GameState, creature: Creature) -> None:
        checks.forget_failed_check(creature)

    def can_act(self, state: GameState, creature: Creature) -> bool:
        return Statistics(self.definition, creature).can_act

    def play_turn(self, state: GameState, creature: Creature) -> None:
        combat.play_tactic(state, Statistics(self.definition, creature))

    def expire_effect(self, state: GameState, creature: Creature, effect: Effect) -> None:
        steps.remove_condition(state, creature, effect)

    def rate_encounter(self, state: GameState) -> None:
        return None

    def finish_encounter(self, state: GameState) -> None:
        for creature in state.list_party():
            checks.forget_failed_check(creature)

    def resolve_reference(self, state: GameState, creature: Creature, reference: str) -> str | None:
        return descriptions.resolve_reference(Statistics(self.definition, creature), reference)

    def lookup_rule(self, query: str) -> list[RuleEntry]:
        return descriptions.lookup_rule(self.definition, query)
