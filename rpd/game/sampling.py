"""Random sampling without dice: a number in a range, or a weighted choice."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from rpd.errors import Invalid
from rpd.game.deterministic_random import DeterministicRandom


def sample_number(low: float, high: float, rng: DeterministicRandom) -> float:
    """Return an integer in [`low`, `high`] if both are `int`, and otherwise a float."""
    if low > high:
        raise Invalid("invalid_range", f"min ({low}) is above max ({high}). Swap them.")
    if isinstance(low, int) and isinstance(high, int):
        return low + rng.randbelow(high - low + 1)
    return low + (high - low) * rng.generate_float()


def sample_choice(choices: Sequence[str], weights: Sequence[float] | None, rng: DeterministicRandom) -> str:
    if not weights:
        return choices[rng.randbelow(len(choices))]
    if len(weights) != len(choices) or min(weights) < 0 or not any(weights):
        raise Invalid(
            "invalid_weights",
            f"Give {len(choices)} weights, one for each choice. None may be negative, and not all may be 0.",
        )
    max_weight = max(weights)
    cumulative_weights = list(accumulate(weight / max_weight for weight in weights))
    return choices[bisect_right(cumulative_weights, cumulative_weights[-1] * rng.generate_float())]
