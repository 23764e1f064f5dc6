"""The encounter life cycle: initiative, turn order and automatic play."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from rpd.features.rules.core.durations import advance_turn_clock
from rpd.features.rules.core.errors import IllegalAction, match_name
from rpd.features.rules.core.records import DEFAULT_ZONE, FOES, PARTY, Creature, Encounter
from rpd.features.rules.core.state import GameState
from rpd.game.names import normalize_name

MAX_AUTOMATIC_ROUNDS = 10
"""Bounds automatic play while no player character can act."""
MAX_CREATURES = 100


def require_encounter(state: GameState) -> Encounter:
    if state.encounter is None:
        raise IllegalAction("no_encounter", "No encounter is in progress. Start one with update_encounter.")
    return state.encounter


def add_foes(state: GameState, entries: Iterable[Mapping[str, Any]]) -> list[Creature]:
    """Create `count` foes for each of `entries`. During an encounter they also join the turn order."""
    foes: list[Creature] = []
    for entry in entries:
        foe_count = entry.get("count", 1)
        if not 1 <= foe_count <= MAX_CREATURES - len(state.creatures) - len(foes):
            raise IllegalAction("invalid_count", f"count must be at least 1, with at most {MAX_CREATURES} creatures.")
        for _ in range(foe_count):
            foes.append(foe := state.ruleset.create_foe(state, entry))
            foe.zone, foe.tactic = entry.get("zone") or foe.zone, foe.tactic or entry.get("tactic")
    base_keys = [normalize_name(foe.name) for foe in foes]
    for foe, key in zip(foes, base_keys, strict=True):
        used_keys = set(map(normalize_name, state.creatures))
        if base_keys.count(key) > 1 or key in used_keys or f"{key} 1" in used_keys:
            numbers = count(2 if key in used_keys else 1)
            foe.name = f"{foe.name} {next(number for number in numbers if f'{key} {number}' not in used_keys)}"
        state.add_creature(foe)
    if state.encounter:
        join_encounter(state, foes)
    return foes


def join_encounter(state: GameState, creatures: Iterable[Creature]) -> None:
    """Roll initiative for `creatures` and insert them in the order, without changing whose turn it is."""
    encounter = require_encounter(state)
    current = encounter.current if encounter.order else None
    for creature in creatures:
        if creature.zone == DEFAULT_ZONE and DEFAULT_ZONE not in encounter.zones:
            creature.zone = next(iter(encounter.zones))
        creature.zone = match_name(creature.zone, encounter.zones, "zone")
        encounter.initiative[creature.name] = state.ruleset.roll_initiative(state, creature)
        encounter.order.append(creature.name)
    encounter.order.sort(key=lambda name: -encounter.initiative[name])
    encounter.turn_index = encounter.order.index(current) if current else 0


def start_encounter(
    state: GameState, *, zones: Sequence[str] = (), is_automatic: bool = True, surprised: Sequence[str] = ()
) -> None:
    """Start an encounter among all present creatures. Consecutive `zones` are adjacent, and the first is the default.

    `surprised` holds the names of creatures or sides (`party`, `foes`).
    Call `play_automatic_turns` afterwards to reach the first player character.
    """
    if state.encounter:
        raise IllegalAction("encounter_in_progress", "An encounter is in progress.", ["add", "get", "end"])
    participants = [creature for creature in state.creatures.values() if creature.is_present]
    if not participants:
        raise IllegalAction("no_creatures", "An encounter needs at least one creature.")
    names = list(dict.fromkeys(zones)) or [DEFAULT_ZONE]
    adjacency = {
        name: names[max(index - 1, 0) : index] + names[index + 1 : index + 2] for index, name in enumerate(names)
    }
    state.encounter = Encounter(zones=adjacency, is_automatic=is_automatic)
    subjects = {match_name(name, [PARTY, FOES, *state.creatures], "creature") for name in surprised}
    for creature in participants:
        if subjects & {creature.name, creature.side}:
            state.encounter.surprised.append(creature.name)
            state.report_line(f"{creature.name} is surprised.")
            state.report_fact("effect", target=creature.name, name="surprised", conditions=[])
    join_encounter(state, participants)
    _start_turn(state, state.encounter)


def end_encounter(state: GameState) -> None:
    """End the encounter and remove every creature that is not in the party."""
    require_encounter(state)
    state.ruleset.finish_encounter(state)
    state.encounter = None
    state.creatures = {name: creature for name, creature in state.creatures.items() if creature.side == PARTY}
    for creature in state.creatures.values():
        creature.zone = DEFAULT_ZONE
        creature.turn_usage.clear()
        for effect in creature.effects:
            if effect.clock_owner not in state.creatures:
                effect.clock_owner = None


def is_decided(state: GameState) -> bool:
    """Return whether at most one side has an active creature."""
    return len({creature.side for creature in state.creatures.values() if creature.is_active}) <= 1


def advance_turn(state: GameState) -> Creature:
    """End the current turn, start that of the next present creature, and return that creature."""
    encounter = require_encounter(state)
    creature = state.creatures[encounter.current]
    for _ in encounter.order:
        if creature.is_present:
            state.ruleset.finish_turn(state, creature)
        advance_turn_clock(state, creature, "end")
        if creature.name in encounter.surprised:
            encounter.surprised.remove(creature.name)
        encounter.turn_index = (encounter.turn_index + 1) % len(encounter.order)
        encounter.round += encounter.turn_index == 0
        creature = _start_turn(state, encounter)
        if creature.is_present:
            break
    return creature


def play_automatic_turns(state: GameState) -> None:
    """Play turns until a manually controlled creature can act or the encounter is decided."""
    encounter = require_encounter(state)
    creature = state.creatures[encounter.current]
    last_round = encounter.round + MAX_AUTOMATIC_ROUNDS
    while encounter.is_automatic and encounter.round < last_round and not is_decided(state):
        if creature.name not in encounter.surprised and state.ruleset.can_act(state, creature):
            if creature.is_player or creature.tactic == "manual":
                break
            state.ruleset.play_turn(state, creature)
        creature = advance_turn(state)
    if is_decided(state):
        state.report_line("At most one side can still fight.")
    state.report_line(f"Round {encounter.round}: it is {creature.name}'s turn.")


def _start_turn(state: GameState, encounter: Encounter) -> Creature:
    creature = state.creatures[encounter.current]
    encounter.turn_flags.clear()
    creature.turn_usage.clear()
    advance_turn_clock(state, creature, "start")
    if creature.is_present:
        state.ruleset.start_turn(state, creature)
    return creature
