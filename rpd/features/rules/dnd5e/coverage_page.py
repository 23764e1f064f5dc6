"""Writes the coverage section of the manual: `python -m rpd.features.rules.dnd5e.coverage_page docs/rules.md`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

lazy import typer

from rpd.features.rules.dnd5e.coverage import PARTIAL_PREFIX, CoverageRow, list_coverage
lazy from rpd.features.rules.dnd5e.ruleset import load_ruleset

START_MARKER = "<!-- coverage:start -->"
END_MARKER = "<!-- coverage:end -->"
LEVEL_LABELS = frozendict(enforced="Enforced", counted="Counted", dm="Left to the DM")


def render_coverage(coverage: Mapping[str, Sequence[CoverageRow]]) -> str:
    """Return a Markdown table of counts by area, followed by the names of the rows that are not fully enforced."""
    table = [f"| Area | {' | '.join(LEVEL_LABELS.values())} |", "|---|--:|--:|--:|"]
    name_lists = []
    for area, rows in coverage.items():
        counts = Counter[str](row.level for row in rows)
        table.append(f"| {area} | {' | '.join(str(counts[level]) for level in LEVEL_LABELS)} |")
        for level, label in LEVEL_LABELS.items():
            if level != "enforced" and counts[level]:
                names = sorted({row.name for row in rows if row.level == level})
                name_lists.append(f"- **{area}, {label[0].lower()}{label[1:]}:** {', '.join(names)}.")
        if names := sorted(
            {row.name for row in rows if row.level == "enforced" and row.note.startswith(PARTIAL_PREFIX)}
        ):
            name_lists.append(f"- **{area}, enforced in part:** {', '.join(names)}.")
    return "\n".join([*table, "", *name_lists]).strip()


def replace_coverage_section(page: str) -> str:
    """Return `page` with the current coverage between its markers."""
    prefix, _, remainder = page.partition(START_MARKER)
    _, end_marker, suffix = remainder.partition(END_MARKER)
    if not end_marker:
        raise ValueError(f"The page must contain {START_MARKER} and then {END_MARKER}.")
    load_ruleset()
    return f"{prefix}{START_MARKER}\n\n{render_coverage(list_coverage())}\n\n{END_MARKER}{suffix}"


def write_coverage_section(path: Path) -> None:
    """Rewrite the coverage section of the Markdown file `path`."""
    path.write_text(replace_coverage_section(path.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    typer.run(write_coverage_section)
