"""The fuzz targets still match the parsers' interfaces. These tests do not need atheris."""

import random
from contextlib import suppress
from importlib import import_module

import pytest

from fuzz.targets import NAMES
from rpd.errors import RpdError

MUTATION_COUNT = 30


@pytest.mark.parametrize("name", NAMES)
def test_seeds_are_accepted_and_mutated_seeds_raise_only_rpd_errors(name):
    def drop_random_byte(data):
        index = rng.randrange(len(data) or 1)
        return data[:index] + data[index + 1 :]

    target, rng = import_module(f"fuzz.targets.{name}"), random.Random(1)
    seeds = list(target.build_seeds())
    for seed in seeds:
        target.feed(seed)
    for seed in rng.choices(seeds, k=MUTATION_COUNT):
        with suppress(RpdError):
            target.feed(
                target.mutate_json(seed, rng, drop_random_byte)
                if hasattr(target, "mutate_json")
                else drop_random_byte(seed)
            )
