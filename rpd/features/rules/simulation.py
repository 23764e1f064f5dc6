"""Plays one encounter many times, with the ruleset's tactics on both sides."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from itertools import repeat
from typing import Any

from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.encounters import add_foes, advance_turn, is_decided, require_encounter, start_encounter
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import PARTY, Creature
from rpd.features.rules.core.ruleset import Ruleset
from rpd.features.rules.core.state import GameState

MAX_ROUNDS = 50
"""A run that is undecided after this many rounds is a draw."""


@dataclass(frozen=True, slots=True)
class SimulationReport:
    runs: int
    win_rate: float
    loss_rate: float
    draw_rate: float
    mean_rounds: float
    mean_deaths: float
    """The mean number of characters who are dead when a run is decided."""
    death_rates: dict[str, float]
    down_rates: dict[str, float]
    """The share of runs that each character ends dead or at 0 hit points."""
    difficulty: dict[str, Any] | None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def build_initial_state(
    ruleset: Ruleset, party: Mapping[str, Mapping[str, Any]], foes: Sequence[Mapping[str, Any]], seed: int | None
) -> GameState:
    """`party` holds the `create_sheet` arguments by name, and `foes` the `monsters` entries of `update_encounter`."""
    if not party or not foes:
        raise IllegalAction("no_creatures", "A simulation needs at least one character and one foe.")
    state = GameState(ruleset, Dice(random.Random(seed).randrange), reaction_answers=repeat(True))
    for name, arguments in party.items():
        state.add_creature(ruleset.create_character(state, name, arguments))
    add_foes(state, foes)
    return state


def simulate_encounter(initial: GameState, run_count: int, zones: Sequence[str] = ()) -> SimulationReport:
    outcomes: Counter[str] = Counter()
    deaths: Counter[str] = Counter()
    downs: Counter[str] = Counter()
    round_count = 0
    for _ in range(run_count):
        state = play_encounter(initial, zones)
        party = state.list_party()
        is_won = any(member.is_active for member in party)
        outcomes["draw" if not is_decided(state) else "win" if is_won else "loss"] += 1
        round_count += min(MAX_ROUNDS, require_encounter(state).round)
        deaths.update(member.name for member in party if member.status == "dead")
        downs.update(member.name for member in party if not member.is_active)
    names = [member.name for member in initial.list_party()]
    return SimulationReport(
        runs=run_count,
        win_rate=outcomes["win"] / run_count,
        loss_rate=outcomes["loss"] / run_count,
        draw_rate=outcomes["draw"] / run_count,
        mean_rounds=round_count / run_count,
        mean_deaths=deaths.total() / run_count,
        death_rates={name: deaths[name] / run_count for name in names},
        down_rates={name: downs[name] / run_count for name in names},
        difficulty=initial.ruleset.rate_encounter(initial),
    )


def play_encounter(initial: GameState, zones: Sequence[str] = ()) -> GameState:
    """Play a copy of `initial` to its end. The party starts in the first of `zones`, and foes in the last."""
    state = copy_state(initial)
    for foe in state.creatures.values() if zones else ():
        if foe.side != PARTY and foe.zone not in zones:
            foe.zone = zones[-1]
    start_encounter(state, zones=zones)
    encounter = require_encounter(state)
    while encounter.round <= MAX_ROUNDS and not is_decided(state):
        play_current_turn(state)
        if not is_decided(state):
            advance_turn(state)
    return state


def play_current_turn(state: GameState) -> None:
    creature, encounter = state.get_actor(None), require_encounter(state)
    if creature.name not in encounter.surprised and state.ruleset.can_act(state, creature):
        state.ruleset.play_turn(state, creature)


def copy_state(initial: GameState) -> GameState:
    """Return an independent copy of `initial`, which has no encounter. The copy shares the random generator."""
    creatures = {name: _copy_creature(creature) for name, creature in initial.creatures.items()}
    return GameState(initial.ruleset, Dice(initial.dice.randbelow), creatures, reaction_answers=repeat(True))


def _copy_creature(creature: Creature) -> Creature:
    """Unlike `deepcopy`, this keeps the identity of the immutable sheet, which is a cache key."""
    return replace(
        creature,
        spent=copy(creature.spent),
        turn_usage=copy(creature.turn_usage),
        counters=copy(creature.counters),
        inventory=copy(creature.inventory),
        effects=[replace(effect, variables=copy(effect.variables)) for effect in creature.effects],
    )
