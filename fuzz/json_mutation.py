"""Mutate one value in a JSON document, because most byte-level mutations only break the syntax."""

import json
import random
from copy import deepcopy

EDGE_CASE_VALUES = [None, True, 0, -1, 1.5, 2**31, 2**63, 1e308, float("nan"), "", " ", "\0", "\ud800", [], {}]


def mutate_json(data, rng: random.Random, mutate_bytes):
    try:
        document = json.loads(data)
    except ValueError, RecursionError:
        return mutate_bytes(data)
    slots = list(_iter_slots(document))
    if not slots or rng.random() < 0.1:
        return mutate_bytes(data)
    (container, key), (source, source_key) = rng.choices(slots, k=2)
    match rng.choice(["drop", "odd", "swap", "graft", "edit", "edit"]), container[key]:
        case "drop", _:
            del container[key]
        case "edit", str(text):
            container[key] = mutate_bytes(text.encode(errors="replace")).decode(errors="replace")
        case "edit", int(number):
            container[key] = number + rng.choice([-1, 1])
        case "graft", dict(fields):
            fields[str(source_key)] = deepcopy(source[source_key])
        case "swap", _:
            container[key] = deepcopy(source[source_key])
        case _:
            container[key] = rng.choice(EDGE_CASE_VALUES)
    return json.dumps(document).encode()


def _iter_slots(value):
    """Yield (container, key) for every item of every list and dict in `value`."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _iter_slots(value[key])
