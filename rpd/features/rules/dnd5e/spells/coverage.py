"""Reports how much of each spell the code enforces."""

from collections.abc import Iterator

from rpd.features.rules.dnd5e.coverage import PARTIAL_PREFIX, CoverageRow
from rpd.features.rules.dnd5e.registry import COVERAGE_PROVIDERS
from rpd.features.rules.dnd5e.spells.catalog import get_spell
from rpd.features.rules.dnd5e.srd import load_table


@COVERAGE_PROVIDERS.register("Spells")
def list_spell_coverage() -> Iterator[CoverageRow]:
    """A spell with no mechanics is `counted`: its slot, concentration and duration are tracked."""
    for spell in map(get_spell, load_table("spells")):
        note = PARTIAL_PREFIX + spell.mechanics.note if spell.mechanics.note else ""
        yield CoverageRow(spell.name, "enforced" if spell.is_enforced else "counted", note)
