"""Reports how much of each rule the code enforces."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rpd.features.rules.dnd5e.conditions import CONDITIONS
from rpd.features.rules.dnd5e.registry import COVERAGE_PROVIDERS
lazy from rpd.features.rules.dnd5e.combat.standard_actions import STANDARD_ACTIONS

type CoverageLevel = Literal["enforced", "counted", "dm"]

PARTIAL_PREFIX = "Left to the DM: "
"""Starts the note of an `enforced` row that is enforced only in part."""

ENFORCED_COMBAT_RULES = (
    "Initiative",
    "Surprise",
    "Action economy",
    "Advantage",
    "Cover",
    "Critical hits",
    "Range",
    "Resistance, immunity and vulnerability",
    "Temporary hit points",
    "Concentration",
    "Opportunity attacks",
    "Two-weapon fighting",
    "Standing up",
    "Nonlethal damage",
    "Death saves",
    "Massive damage",
)
DM_COMBAT_RULES = (
    "Difficult terrain",
    "Dragging a grappled creature",
    "Free hands",
    "Light and special senses",
    "Mounted combat",
    "Ready",
    "Search",
    "Underwater combat",
    "Whether cover or hiding is possible",
)


@dataclass(frozen=True, slots=True)
class CoverageRow:
    name: str
    level: CoverageLevel
    """`counted` tracks only uses and duration. `dm` is left to the DM."""
    note: str = ""


def list_coverage() -> dict[str, list[CoverageRow]]:
    """Return the rows of each category. Requires a prior call of `load_ruleset`."""
    return {category: list(provider()) for category, provider in sorted(COVERAGE_PROVIDERS.items())}


@COVERAGE_PROVIDERS.register("Conditions")
def list_condition_coverage() -> Iterator[CoverageRow]:
    return (CoverageRow(name.title(), "enforced") for name in CONDITIONS)


@COVERAGE_PROVIDERS.register("Combat")
def list_combat_coverage() -> Iterator[CoverageRow]:
    yield from (CoverageRow(name.title(), "enforced") for name in STANDARD_ACTIONS)
    yield from (CoverageRow(name, "enforced") for name in ENFORCED_COMBAT_RULES)
    yield from (CoverageRow(name, "dm") for name in DM_COMBAT_RULES)
