"""The 5e rules engine in the benchmark's own process, by the number of simulated encounters."""

import time
from itertools import repeat
from statistics import median

from rpd.features.rules.core.encounters import advance_turn, start_encounter
from rpd.features.rules.core.resolver import run_transaction
from rpd.features.rules.core.storage import dump_state
from rpd.features.rules.dnd5e.ruleset import load_ruleset
from rpd.features.rules.simulation import build_initial_state, copy_state, play_current_turn, simulate_encounter

BASE_SIZE = 100
LANGUAGES = ["English"]
PARTY = {name.title(): {"class": name, "level": 5} for name in ("fighter", "cleric", "rogue", "wizard")}
TWELVE_FOES = [{"name": name, "count": 3} for name in ("Orc", "Hobgoblin", "Thug", "Dire Wolf")]
FOUR_FOES = [{"name": name} for name in ("Ogre", "Owlbear", "Bugbear", "Bandit Captain")]


def play_first_round(state):
    while state.encounter.round == 1:
        play_current_turn(state)
        advance_turn(state)


def measure_first_round(initial):
    """Return the CPU time, in ms, to load the records, play every creature's turn and list the changes."""
    state = copy_state(initial)
    start_encounter(state)
    records = dump_state(state)
    started_at = time.thread_time()
    run_transaction(state.ruleset, records, state.dice.randbelow, play_first_round, repeat(True))
    return (time.thread_time() - started_at) * 1000


async def run_benchmark(bench):
    initial = build_initial_state(load_ruleset(), PARTY, TWELVE_FOES, bench.seed)
    round_ms = median(measure_first_round(initial) for _ in range(bench.size))
    bench.record_value("A round of 4 players and 12 foes", round_ms, "ms", at_most=5)
    initial = build_initial_state(load_ruleset(), PARTY, FOUR_FOES, bench.seed)
    started_at = time.thread_time()
    simulate_encounter(initial, bench.size)
    seconds = (time.thread_time() - started_at) * 1000 / bench.size
    bench.record_value("Simulate 4 against 4, per 1,000 encounters", seconds, "s", at_most=10)
