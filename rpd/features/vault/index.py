"""Statistics about a vault's contents."""

import asyncio
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from rpd.errors import RpdError
from rpd.features.vault.directory import VaultDirectory, is_note
from rpd.features.vault.git import GitStatus, read_git_status
from rpd.loop.events import ErrorInfo
from rpd.text import fold_text


@dataclass(frozen=True)
class VaultArea:
    name: str
    note_count: int
    areas: tuple[VaultArea, ...] = ()


@dataclass(frozen=True)
class VaultIndex:
    contract: str
    draft_directory: str
    has_contract: bool = False
    note_count: int = 0
    other_file_count: int = 0
    areas: tuple[VaultArea, ...] = ()
    """Top-level directories, largest first, each with its immediate subdirectories."""
    drafts: tuple[str, ...] = ()
    skip_reasons: tuple[str, ...] = ()
    git: GitStatus | None = None
    error: ErrorInfo | None = None
    """Set if the vault directory is unusable."""


async def build_index(directory: VaultDirectory) -> VaultIndex:
    try:
        index = await asyncio.to_thread(_scan_vault, directory)
    except RpdError as error:
        return VaultIndex(directory.contract, directory.drafts, error=ErrorInfo.from_error(error))
    return replace(index, git=await read_git_status(directory.path))


def _scan_vault(directory: VaultDirectory) -> VaultIndex:
    contents, prefix = directory.list_files(), directory.get_draft_prefix()
    notes = list(filter(is_note, contents.sizes))
    counts_by_area: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for area_name, *rest in (note.split("/", 2) for note in notes):
        if rest:
            counts_by_area[area_name][rest[0] if len(rest) > 1 else ""] += 1
    areas = (
        VaultArea(area_name, counts.total(), tuple(VaultArea(*pair) for pair in counts.most_common() if pair[0]))
        for area_name, counts in counts_by_area.items()
    )
    return VaultIndex(
        directory.contract,
        directory.drafts,
        has_contract=directory.read_contract() is not None,
        note_count=len(notes),
        other_file_count=len(contents.sizes) - len(notes),
        areas=tuple(sorted(areas, key=lambda area: -area.note_count)),
        drafts=tuple(note.split("/", prefix.count("/"))[-1] for note in notes if fold_text(note).startswith(prefix)),
        skip_reasons=tuple(contents.skip_reasons),
    )
