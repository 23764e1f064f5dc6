"""Distributes a flat list of selections, such as skills or spells, over the sources that offer them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, eq=False)
class Pool:
    """`source` lets a character select `count` of `options`, which are in order of preference."""

    name: str
    source: str
    count: int
    options: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Assignment:
    selected: dict[Pool, list[str]]
    unassigned: list[str]


def assign_selections(selections: Iterable[str], pools: Sequence[Pool]) -> Assignment:
    """Return a maximum bipartite matching that prefers earlier selections and earlier pools."""
    selected: dict[Pool, list[str]] = {pool: [] for pool in pools}

    def insert_selection(selection: str, visited: set[Pool]) -> bool:
        candidates = [pool for pool in pools if pool not in visited and selection in pool.options]
        visited.update(candidates)
        for pool in candidates:
            if len(selected[pool]) < pool.count:
                selected[pool].append(selection)
                return True
        for pool in candidates:
            for index, other in enumerate(selected[pool]):
                if insert_selection(other, visited):
                    selected[pool][index] = selection
                    return True
        return False

    return Assignment(selected, [selection for selection in selections if not insert_selection(selection, set())])


def fill_pools(selections: Sequence[str], pools: Sequence[Pool]) -> tuple[str, ...]:
    """Return `selections`, extended with the first unselected options until every pool is full."""
    filled = list(selections)
    for pool, selected in assign_selections(selections, pools).selected.items():
        filled += [option for option in pool.options if option not in filled][: pool.count - len(selected)]
    return tuple(filled)
