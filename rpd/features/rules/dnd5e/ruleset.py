"""The 5e implementation of `Ruleset`, which delegates to the module that owns each rule."""

import pkgutil
from collections.abc import Collection, Mapping
from functools import cache
from importlib import import_module
from typing import Any

from rpd.features.rules import dnd5e
from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.ruleset import Ruleset
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.characters.builder import create_character
from rpd.features.rules.dnd5e.characters.description import describe_sheet
from rpd.features.rules.dnd5e.characters.updates import update_sheet
from rpd.features.rules.dnd5e.combat.action_parameters import list_action_parameters
from rpd.features.rules.dnd5e.combat.availability import list_unavailable_actions
from rpd.features.rules.dnd5e.combat.turns import can_act, finish_turn, roll_initiative, start_turn
from rpd.features.rules.dnd5e.effects import remove_effect
from rpd.features.rules.dnd5e.lookup import lookup_rule
from rpd.features.rules.dnd5e.monsters.experience import rate_encounter
from rpd.features.rules.dnd5e.monsters.foes import create_foe, finish_encounter, update_foe
from rpd.features.rules.dnd5e.monsters.tactics import play_turn
from rpd.features.rules.dnd5e.references import resolve_reference
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS, LEGAL_ACTION_PROVIDERS
from rpd.features.rules.dnd5e.sheet import is_monster_sheet


class Dnd5e:
    name = "5e"
    translations: Mapping[str, Mapping[str, str]] = frozendict()

    create_character = staticmethod(create_character)
    create_foe = staticmethod(create_foe)
    describe_sheet = staticmethod(describe_sheet)
    list_action_parameters = staticmethod(list_action_parameters)
    list_unavailable_actions = staticmethod(list_unavailable_actions)
    roll_initiative = staticmethod(roll_initiative)
    start_turn = staticmethod(start_turn)
    finish_turn = staticmethod(finish_turn)
    can_act = staticmethod(can_act)
    play_turn = staticmethod(play_turn)
    expire_effect = staticmethod(remove_effect)
    rate_encounter = staticmethod(rate_encounter)
    finish_encounter = staticmethod(finish_encounter)
    resolve_reference = staticmethod(resolve_reference)
    lookup_rule = staticmethod(lookup_rule)

    @property
    def action_types(self) -> Collection[str]:
        return sorted(ACTION_HANDLERS)

    def update_sheet(self, state: GameState, creature: Creature, arguments: Mapping[str, Any]) -> None:
        (update_foe if is_monster_sheet(creature.sheet) else update_sheet)(state, creature, arguments)

    def resolve_action(self, state: GameState, action: Action) -> None:
        ACTION_HANDLERS[action.type](state, action)

    def should_skip_target(self, action: Action, target: Creature) -> bool:
        """A fallen party member can still be healed, revived or damaged by the DM."""
        return action.type == "attack" or target.side != PARTY

    def list_legal_actions(self, state: GameState, creature: Creature) -> list[LegalAction]:
        providers = (provider for _, provider in sorted(LEGAL_ACTION_PROVIDERS.items()))
        return [legal_action for provider in providers for legal_action in provider(state, creature)]


@cache
def load_ruleset() -> Ruleset:
    """Import every module of this package, which fills the registries, and return the ruleset."""
    for module in pkgutil.walk_packages(dnd5e.__path__, f"{dnd5e.__name__}."):
        import_module(module.name)
    return Dnd5e()
