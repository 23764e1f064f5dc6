"""The effect of each tool on the working state. Every function is deterministic given the state and its dice."""

from collections.abc import Callable
from itertools import repeat

from rpd.errors import Forbidden
from rpd.features.rules.arguments import (
    CreateSheetArguments,
    EncounterArguments,
    ResolveArguments,
    UpdateSheetArguments,
)
from rpd.features.rules.core import encounters
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import TACTICS
from rpd.features.rules.core.resolver import resolve_actions
from rpd.features.rules.core.results import Private, Result
from rpd.features.rules.core.state import GameState
from rpd.features.rules.core.storage import dump_state, load_state
from rpd.features.rules.permissions import require_player_turn

_EXTREME_DICE: tuple[Callable[[int], int], ...] = (lambda _sides: 0, lambda sides: sides - 1)


def create_sheet(state: GameState, arguments: CreateSheetArguments) -> None:
    state.add_creature(state.ruleset.create_character(state, arguments.character, arguments.dump_fields("character")))
    _join_missing_characters(state)


def update_sheet(state: GameState, arguments: UpdateSheetArguments) -> None:
    creature = state.get_creature(arguments.character)
    creature.reactions |= arguments.reactions or {}
    if arguments.tactic is not None:
        creature.tactic = match_name(arguments.tactic, TACTICS, "tactic") if arguments.tactic else None
    if arguments.target is not None:
        creature.preferred_target = state.get_creature(arguments.target).name if arguments.target else None
    if fields := arguments.dump_fields("character", "reactions", "tactic", "target"):
        state.ruleset.update_sheet(state, creature, fields)


def update_encounter(state: GameState, arguments: EncounterArguments) -> None:
    state.results.append(Result(arguments.action))
    if arguments.action == "end":
        encounters.end_encounter(state)
        return
    if arguments.action == "add":
        encounters.require_encounter(state)
    encounters.add_foes(state, [monster.dump_fields() for monster in arguments.monsters])
    if arguments.action == "start":
        encounters.start_encounter(state, zones=arguments.zones, surprised=arguments.surprised)
    encounter = encounters.require_encounter(state)
    if arguments.monsters and (difficulty := state.ruleset.rate_encounter(state)):
        state.report_line(Private(f"Difficulty: {difficulty['rating']} ({difficulty['xp']} XP)."))
    if arguments.auto is not None:
        encounter.is_automatic = arguments.auto
    if arguments.action == "start" or arguments.auto:
        encounters.play_automatic_turns(state)


def resolve_batch(state: GameState, arguments: ResolveArguments) -> None:
    if arguments.player_character:
        check_batch(state, arguments)
    _join_missing_characters(state)
    state.results.clear()
    resolve_actions(state, arguments.actions)


def check_batch(state: GameState, arguments: ResolveArguments) -> None:
    """Require the batch to be legal with the lowest and with the highest dice. `state` is unchanged.

    Otherwise a batch that is legal only after a good roll would discard every bad one.
    """
    records = dump_state(state)
    for randbelow in _EXTREME_DICE:
        trial = load_state(state.ruleset, records, Dice(randbelow))
        trial.reaction_answers = repeat(False)
        if trial.encounter:
            trial.encounter.is_automatic = False
        if arguments.player_character:
            require_player_turn(trial, trial.get_creature(arguments.player_character), arguments.actions)
        resolve_actions(trial, arguments.actions)


def _join_missing_characters(state: GameState) -> None:
    """Add to the turn order each character that was created after initiative, or on another branch."""
    if encounter := state.encounter:
        party = (creature for creature in state.list_party() if creature.is_player and creature.is_present)
        if missing := [creature for creature in party if creature.name not in encounter.order]:
            encounters.join_encounter(state, missing)


def check_player_update(state: GameState, arguments: UpdateSheetArguments) -> None:
    """In an encounter, a player changes only their reaction policy, and on their own turn their equipment."""
    creature, fields = state.get_creature(arguments.character), arguments.dump_fields("character", "reactions")
    if state.encounter and fields.keys() - {"equip", "unequip"}:
        raise IllegalAction("encounter_in_progress", "Choices and prepared spells cannot change in an encounter.")
    if not creature.is_player:
        raise Forbidden("not_your_character", f"{creature.name} is not a player character.")
    if fields and state.encounter and not state.is_turn_of(creature):
        raise IllegalAction("not_your_turn", f"It is the turn of {state.encounter.current}, not of {creature.name}.")
