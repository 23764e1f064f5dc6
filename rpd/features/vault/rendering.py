"""Render the vault index as text, reducing detail until it fits a byte budget."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from rpd.features.vault.directory import VAULT
from rpd.features.vault.git import GitStatus
from rpd.features.vault.index import VaultArea, VaultIndex


class DetailLevel(NamedTuple):
    """Maximum number of names to list in each category."""

    areas: int
    inner_areas: int
    drafts: int
    changes: int


DETAIL_LEVELS = (
    DetailLevel(50, 8, 40, 20),
    DetailLevel(50, 0, 15, 5),
    DetailLevel(12, 0, 5, 0),
    DetailLevel(4, 0, 0, 0),
)


def render_index(index: VaultIndex, max_bytes: int) -> tuple[str, bool]:
    """Return `index` as text of at most `max_bytes`, and whether detail was dropped to fit."""
    for detail in DETAIL_LEVELS:
        text = _escape_tags("\n".join([_format_summary(index), *_format_details(index, detail)]))
        if len(text.encode()) <= max_bytes:
            return text, detail != DETAIL_LEVELS[0]
    return _escape_tags(_format_summary(index)).encode()[:max_bytes].decode(errors="ignore"), True


def _format_summary(index: VaultIndex) -> str:
    if index.error:
        return f"{VAULT}/ cannot be used now. {index.error.message}"
    contract = f"{VAULT}/{index.contract}"
    rule = f"Read {contract} before writing elsewhere." if index.has_contract else "Write nowhere else."
    return (
        f"The owner's notes ({index.note_count:,}) are under {VAULT}/; use search and read. "
        f"Put drafts in {VAULT}/{index.draft_directory}/. {rule}"
    )


def _format_details(index: VaultIndex, detail: DetailLevel) -> Iterable[str]:
    if index.areas:
        areas = (_format_area(area, detail.inner_areas) for area in index.areas)
        yield f"Areas: {_format_truncated_list(areas, len(index.areas), detail.areas)}"
    if index.drafts:
        yield _format_counted_list("Drafts", index.drafts, detail.drafts)
    if index.git:
        yield _format_git_status(index.git, detail.changes)


def _format_area(area: VaultArea, max_count: int) -> str:
    inner = (
        _format_truncated_list((_format_area(subarea, 0) for subarea in area.areas), len(area.areas), max_count)
        if max_count
        else ""
    )
    return f"{area.name}/ {area.note_count:,}" + (f" ({inner})" if inner else "")


def _format_git_status(git: GitStatus, max_count: int) -> str:
    if git.error_message:
        return f"Git: unknown ({git.error_message})"
    return f"Git: {git.branch}. " + (
        _format_counted_list("Uncommitted", git.changed_paths, max_count) if git.changed_paths else "Clean."
    )


def _format_counted_list(label: str, names: tuple[str, ...], max_count: int) -> str:
    return f"{label} ({len(names):,})" + (
        f": {_format_truncated_list(names, len(names), max_count)}" if max_count else ""
    )


def _format_truncated_list(names: Iterable[str], total: int, max_count: int) -> str:
    return ", ".join([*islice(names, max_count), *([f"and {total - max_count:,} more"] if total > max_count else [])])


def _escape_tags(text: str) -> str:
    """Escape "<" so that a file name cannot close the tag that encloses the index."""
    return text.replace("<", "&lt;")
