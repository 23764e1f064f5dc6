from pathlib import Path

import pytest

from rpd.features.rules.dnd5e.coverage import CoverageRow
from rpd.features.rules.dnd5e.coverage_page import render_coverage, replace_coverage_section, write_coverage_section


def test_manual_has_the_current_coverage():
    page = (Path(__file__).parents[4] / "docs/rules.md").read_text("utf-8")
    assert page == replace_coverage_section(page), "Run: python -m rpd.features.rules.dnd5e.coverage_page docs/rules.md"


def test_only_rows_that_are_not_enforced_are_named():
    rows = [CoverageRow("Bless", "enforced"), CoverageRow("Wish", "dm"), CoverageRow("Alarm", "dm")]
    lines = render_coverage({"Spells": rows}).splitlines()
    assert lines[2:] == ["| Spells | 1 | 0 | 2 |", "", "- **Spells, left to the DM:** Alarm, Wish."]


def test_command_replaces_only_the_marked_section(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("Before\n<!-- coverage:start -->stale<!-- coverage:end -->\nAfter")
    write_coverage_section(path)
    lines = path.read_text("utf-8").splitlines()
    assert (lines[0], lines[-1], "| Conditions | 15 | 0 | 0 |" in lines) == ("Before", "After", True)
    with pytest.raises(ValueError, match="must contain"):
        replace_coverage_section("No markers")
