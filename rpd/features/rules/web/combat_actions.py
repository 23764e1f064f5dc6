"""The action picker's options, given the actions that the player has planned but not sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from rpd.features.rules.core.actions import Action, ActionParameter, UnavailableAction
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.resolver import END_TURN, resolve_actions
from rpd.features.rules.core.state import GameState
from rpd.features.rules.core.storage import dump_state, load_state

_GROUPS = frozendict(attack="attacks", cast="spells", use="features", move="movement", stand="movement")
_OTHER_GROUP = "other"


@dataclass(frozen=True)
class ActionOption:
    label: str
    action: dict[str, Any]
    cost: str
    target_field: str
    """The field of `action` that the chosen `targets` fill: `targets`, or `zone` for an area."""
    targets: tuple[str, ...]
    max_targets: int
    parameters: list[ActionParameter]


@dataclass(frozen=True)
class ActionPicker:
    actor: str
    groups: dict[str, list[ActionOption]]
    unavailable: list[UnavailableAction]
    planned_count: int
    """The length of the plan's longest prefix that is legal."""


def build_picker(state: GameState, actor: str, plan: Sequence[Action]) -> ActionPicker:
    """`state` must have placeholder dice, so that a plan neither consumes nor discloses the session's."""
    planned_count = 0
    for action in plan:
        try:
            state = _preview_action(state, action)
        except IllegalAction:
            break
        planned_count += 1
    creature = state.creatures[actor]
    groups: dict[str, list[ActionOption]] = {name: [] for name in (*_GROUPS.values(), _OTHER_GROUP)}
    for option in _iter_options(state, creature):
        groups[_GROUPS.get(option.action["type"], _OTHER_GROUP)].append(option)
    unavailable = state.ruleset.list_unavailable_actions(state, creature)
    return ActionPicker(actor, groups, [action for action in unavailable if action.code != "not_prone"], planned_count)


def _preview_action(state: GameState, action: Action) -> GameState:
    """Return a copy of `state` after `action`. Foes are unchanged, because a death would disclose hit points."""
    trial = load_state(state.ruleset, dump_state(state), state.dice)
    trial.reaction_answers = repeat(False)
    resolve_actions(trial, [action])
    trial.creatures |= {name: creature for name, creature in state.creatures.items() if creature.side != PARTY}
    return trial


def _iter_options(state: GameState, creature: Creature) -> Iterator[ActionOption]:
    for legal in state.ruleset.list_legal_actions(state, creature):
        if legal.action.type == END_TURN:
            continue
        action = legal.action.model_dump(mode="json", exclude_defaults=True)
        parameters = state.ruleset.list_action_parameters(creature, legal.action)
        if legal.is_area:
            zones = tuple(dict.fromkeys(state.creatures[name].zone for name in legal.target_names))
            yield ActionOption(legal.label, action, legal.cost, "zone", zones, 1, parameters)
        else:
            yield ActionOption(
                legal.label, action, legal.cost, "targets", legal.target_names, legal.max_targets, parameters
            )
