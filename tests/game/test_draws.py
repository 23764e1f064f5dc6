from collections import Counter

import pytest

from rpd.errors import Invalid
from rpd.game.deterministic_random import DeterministicRandom
from rpd.game.sampling import sample_choice, sample_number


def test_an_integer_range_includes_both_bounds():
    rng = DeterministicRandom(b"")
    assert {sample_number(-1, 2, rng) for _ in range(100)} == {-1, 0, 1, 2}


def test_a_range_with_a_float_bound_gives_floats():
    rng = DeterministicRandom(b"")
    numbers = {sample_number(1, 1.5, rng) for _ in range(100)}
    assert len(numbers) == 100
    assert 1 <= min(numbers) < 1.1 and 1.4 < max(numbers) <= 1.5


def test_a_reversed_range_is_rejected():
    with pytest.raises(Invalid, match="Swap them"):
        sample_number(6, 1, DeterministicRandom(b""))


def test_choices_are_distributed_by_weight():
    rng = DeterministicRandom(b"")
    counts = Counter(sample_choice(["snow", "sun", "rain", "hail"], [0, 3, 1, 0], rng) for _ in range(1000))
    assert set(counts) == {"sun", "rain"}
    assert 700 < counts["sun"] < 800


@pytest.mark.parametrize("weights", [[1], [1, 1, 1], [2, -1], [0, 0]])
def test_invalid_weights_are_rejected(weights):
    with pytest.raises(Invalid, match="Give 2 weights"):
        sample_choice(["sun", "rain"], weights, DeterministicRandom(b""))
