"""Resolves a batch of actions atomically."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.dice import Dice, Die
from rpd.features.rules.core.encounters import advance_turn, play_automatic_turns, require_encounter
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import Creature
from rpd.features.rules.core.results import Result
from rpd.features.rules.core.ruleset import Ruleset
from rpd.features.rules.core.state import GameState, ReactionPending
from rpd.features.rules.core.storage import RecordChange, StoredRecords, list_changes, load_state

END_TURN = "end_turn"
MAX_BATCH_ACTIONS = 50
MAX_ACTION_CHARS = 4000


@dataclass(frozen=True, slots=True)
class Resolution:
    state: GameState
    results: list[Result]
    changes: list[RecordChange]
    """Empty while `pending_reaction` is set."""
    dice: list[Die]
    pending_reaction: ReactionPending | None = None


def run_transaction(
    ruleset: Ruleset,
    records: StoredRecords,
    randbelow: Callable[[int], int],
    operation: Callable[[GameState], object],
    reaction_answers: Sequence[bool] = (),
) -> Resolution:
    """Run `operation` on a working copy of `records`. An `IllegalAction` propagates and changes nothing.

    To resume after `pending_reaction`, call again with the same records, an identically seeded `randbelow` and one
    more entry in `reaction_answers`.
    """
    state = load_state(ruleset, records, Dice(randbelow))
    state.reaction_answers = iter(reaction_answers)
    try:
        operation(state)
    except ReactionPending as pending_reaction:
        return Resolution(state, state.results, [], state.dice.history, pending_reaction)
    return Resolution(state, state.results, list_changes(records, state), state.dice.history)


def resolve_actions(state: GameState, actions: Sequence[Action]) -> list[Result]:
    """Resolve `actions` in order, and return one result for each."""
    validate_batch_size(actions)
    first_index = len(state.results)
    initial_statuses = {creature: creature.status for creature in state.creatures.values()}
    for action in actions:
        action_type = match_name(action.type, [*state.ruleset.action_types, END_TURN], "action_type")
        actor_name = state.get_creature(action.actor).name if action.actor else None
        state.results.append(Result(action_type, actor_name))
        if action_type == END_TURN:
            if actor_name and actor_name != (current := require_encounter(state).current):
                raise IllegalAction("not_your_turn", f"It is the turn of {current}, not of {actor_name}.")
            advance_turn(state)
            play_automatic_turns(state)
            continue
        fallen = [other for other, status in initial_statuses.items() if not other.is_active and other.status != status]
        normalized = action.model_copy(update={"type": action_type, "actor": actor_name})
        if remaining := _omit_fallen_creatures(state, normalized, fallen):
            state.ruleset.resolve_action(state, remaining)
        else:
            state.result.is_skipped = True
    return state.results[first_index:]


def validate_batch_size(actions: Sequence[Action]) -> None:
    if len(actions) > MAX_BATCH_ACTIONS:
        raise IllegalAction("too_many_actions", f"actions has {len(actions)} items. The limit is {MAX_BATCH_ACTIONS}.")
    for index, action in enumerate(actions):
        if len(action.model_dump_json()) > MAX_ACTION_CHARS:
            raise IllegalAction("action_too_large", f"actions[{index}] exceeds {MAX_ACTION_CHARS} characters of JSON.")


def _omit_fallen_creatures(state: GameState, action: Action, fallen: list[Creature]) -> Action | None:
    """Return `action` without its targets in `fallen`, or None if its actor or all of its targets fell."""
    if not fallen:
        return action
    if any(creature.name == action.actor for creature in fallen):
        state.report_line(f"Skipped: {action.actor} is out of the fight.")
        return None
    targets = [state.get_creature(name) for name in action.target_names]
    omitted = [target for target in targets if target in fallen and state.ruleset.should_skip_target(action, target)]
    if not omitted:
        return action
    for target in dict.fromkeys(omitted):
        state.report_line(f"Skipped: {target.name} is already out of the fight.")
    names = tuple(target.name for target in targets if target not in omitted)
    return action.model_copy(update={"target": None, "targets": names}) if names else None
