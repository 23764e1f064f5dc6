"""The `use` action, for the abilities that features and effects grant."""

from collections.abc import Iterator

from rpd.features.rules.core.actions import Action, LegalAction
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature, Effect
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.conditions import compile_effect
from rpd.features.rules.dnd5e.economy import find_cost_error, find_turn_error, list_legal_labels
from rpd.features.rules.dnd5e.events import Event, evaluate_clauses
from rpd.features.rules.dnd5e.registry import ACTION_HANDLERS, FEATURE_HANDLERS, LEGAL_ACTION_PROVIDERS
from rpd.features.rules.dnd5e.schema import Ability
from rpd.features.rules.dnd5e.statistics import get_statistics
from rpd.features.rules.dnd5e.targeting import build_legal_action, find_no_target_error
lazy from rpd.features.rules.dnd5e.class_features.names import normalize_feature_name, report_passive_feature

ITEM_HANDLER = "item"
"""The key in `FEATURE_HANDLERS` for a `use` action that names an item."""


def index_abilities(creature: Creature) -> dict[str, tuple[Ability, Effect | None]]:
    """Return each usable ability by name, with the effect that grants it."""
    abilities: dict[str, tuple[Ability, Effect | None]] = {
        name: (ability, None) for name, ability in get_statistics(creature).abilities.items()
    }
    for effect in creature.effects:
        abilities |= {entry.name: (entry, effect) for entry in compile_effect(effect.definition).definition.abilities}
    return abilities


def find_use_error(state: GameState, creature: Creature, ability: Ability) -> tuple[str, str] | None:
    return _find_timing_error(state, creature, ability) or find_cost_error(state, creature, ability.cost)


def _find_timing_error(state: GameState, creature: Creature, ability: Ability) -> tuple[str, str] | None:
    """An ability that costs no action is still limited to the turn of `creature`."""
    if error := find_turn_error(state, creature, is_reaction=ability.cost.action in ("reaction", "legendary")):
        return error
    for clause, description in ability.preconditions:
        if not evaluate_clauses((clause,), Event(state, creature, tags=(ability.name,))):
            return "precondition_failed", f"{ability.name} requires {description}."
    return None


@ACTION_HANDLERS.register("use")
def resolve_use(state: GameState, action: Action) -> None:
    actor = state.get_actor(action.actor)
    if action.item and not action.feature and ITEM_HANDLER in FEATURE_HANDLERS:
        FEATURE_HANDLERS[ITEM_HANDLER](state, action)
        return
    abilities = index_abilities(actor)
    action = normalize_feature_name(action, abilities)
    if action.feature not in abilities and report_passive_feature(state, actor, action.feature or ""):
        return
    ability, effect = abilities[match_name(action.feature, abilities, "feature")]
    if error := _find_timing_error(state, actor, ability):
        raise IllegalAction(*error, list_legal_labels(state, actor))
    if handler := FEATURE_HANDLERS.get(ability.name):
        handler(state, action.model_copy(update={"actor": actor.name, "feature": ability.name}))
    else:
        use_ability(state, actor, ability, action, variables=effect.variables if effect else None)


@LEGAL_ACTION_PROVIDERS.register("use")
def list_feature_actions(state: GameState, creature: Creature) -> Iterator[LegalAction]:
    for name, (ability, _) in index_abilities(creature).items():
        if not (find_use_error(state, creature, ability) or find_no_target_error(state, creature, ability)):
            yield build_legal_action(state, creature, ability, Action(type="use", actor=creature.name, feature=name))
