"""Parses durations, and expires effects as turns and time pass."""

import re
from collections.abc import Callable

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.records import Boundary, Creature, Effect
from rpd.features.rules.core.state import GameState

ROUNDS_PER_UNIT = {"round": 1, "turn": 1, "minute": 10, "hour": 600, "day": 14_400}
_DURATION = re.compile(rf"([1-9][0-9]{{0,5}})\s*(?:({'|'.join(ROUNDS_PER_UNIT)})s?)?")


def parse_duration(duration: int | str | None) -> int | None:
    """Return `duration` in rounds. A bare number is a round count, and None is unlimited."""
    if duration is None:
        return None
    if match := _DURATION.fullmatch(str(duration).strip().lower()):
        return int(match[1]) * ROUNDS_PER_UNIT[match[2] or "round"]
    raise IllegalAction("invalid_duration", f"Invalid duration {duration!r}.", ["3 rounds", "1 minute", "8 hours"])


def advance_turn_clock(state: GameState, creature: Creature, boundary: Boundary) -> None:
    """Count down the effects that are timed by `boundary` of the turn of `creature`."""
    _count_down_effects(
        state, 1, lambda bearer, effect: effect.boundary == boundary and (effect.clock_owner or bearer) == creature.name
    )


def advance_time(state: GameState, rounds: int) -> None:
    """Count down every timed effect by `rounds`, as a rest does."""
    _count_down_effects(state, rounds, lambda _bearer, _effect: True)


def _count_down_effects(state: GameState, rounds: int, is_selected: Callable[[str, Effect], bool]) -> None:
    for bearer in [creature for creature in state.creatures.values() if creature.effects]:
        for effect in tuple(bearer.effects):
            if effect.rounds is not None and is_selected(bearer.name, effect) and effect in bearer.effects:
                effect.rounds -= rounds
                if effect.rounds <= 0:
                    state.ruleset.expire_effect(state, bearer, effect)
