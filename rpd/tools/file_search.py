"""List files and search their lines, with a timeout and an output limit."""

import asyncio
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from rpd.errors import RpdError
from rpd.loop.tools import ToolValue
from rpd.text import truncate_text
from rpd.tools.file_mount import FileListing, MountedDirectory
from rpd.tools.file_text import PAGE_BYTES, select_page, split_into_pages
from rpd.tools.file_view import FileView

SEARCH_TIMEOUT_SECONDS = 2.0
MAX_MATCHES = 200
EXCERPT_CHARACTERS = 200
MAX_NOTE_TOKENS = 100
NARROW_QUERY_HINT = "Add a word, or give a path."


async def search_files(view: FileView, query: str, path_prefix: str, page: int) -> ToolValue:
    listing, mount_listings = await view.list_files(path_prefix)
    if patterns := [re.compile(re.escape(pattern), re.IGNORECASE) for pattern in query.split()]:
        kind, (rows, notes) = "matches", await _find_matches(view, listing, mount_listings, patterns)
    else:
        kind, notes = "files", []
        rows = [{"path": path, "size": size} for path, size in listing.sizes.items()]
        for name, mount_listing in mount_listings.items():
            rows += [{"path": f"{name}/{path}", "size": size} for path, size in mount_listing.sizes.items()]
    if skip_reasons := [reason for source in (listing, *mount_listings.values()) for reason in source.skip_reasons]:
        notes.append(truncate_text(" ".join(skip_reasons), MAX_NOTE_TOKENS))
    pages = _paginate_rows(rows)
    return {kind: select_page(pages, page), "page": page, "pages": len(pages), "notes": notes}


def render_search(value: ToolValue) -> str:
    rows = value["files"] if "files" in value else value["matches"]
    lines = [*map(_format_row, rows)] or ["No files." if "files" in value else "No line holds all those words."]
    if value["pages"] > 1:
        lines.append(f"(page {value['page']} of {value['pages']})")
    return "\n".join([*lines, *value["notes"]])


async def _find_matches(
    view: FileView, listing: FileListing, mount_listings: Mapping[str, FileListing], patterns: Sequence[re.Pattern[str]]
) -> tuple[list[ToolValue], list[str]]:
    searcher = _LineSearcher(patterns, time.monotonic() + SEARCH_TIMEOUT_SECONDS)
    for path in listing.sizes:
        if searcher.stop_path:
            break
        with searcher.track_file(path):
            await asyncio.to_thread(searcher.search_file, path, await view.read_file(path))
    for name, mount_listing in mount_listings.items():
        await asyncio.to_thread(searcher.search_mount, name, view.mounts[name], mount_listing.sizes)
    notes = [f"The search stopped early, in {searcher.stop_path}. {NARROW_QUERY_HINT}"] if searcher.stop_path else []
    if skipped := searcher.skipped_paths:
        notes.append(truncate_text(f"Not readable as text ({len(skipped)}): {', '.join(skipped)}", MAX_NOTE_TOKENS))
    return searcher.matches, notes


@dataclass
class _LineSearcher:
    patterns: Sequence[re.Pattern[str]]
    deadline: float
    matches: list[ToolValue] = field(default_factory=list)
    skipped_paths: list[str] = field(default_factory=list)
    stop_path: str = ""

    @contextmanager
    def track_file(self, path: str) -> Iterator[None]:
        try:
            yield
        except RpdError:
            self.skipped_paths.append(path)
        if len(self.matches) == MAX_MATCHES or time.monotonic() > self.deadline:
            self.stop_path = path

    def search_file(self, path: str, data: bytes) -> None:
        matches = _iter_matches(path, data, self.patterns, self.deadline)
        self.matches += islice(matches, MAX_MATCHES - len(self.matches))

    def search_mount(self, name: str, mount: MountedDirectory, paths: Iterable[str]) -> None:
        """Search all `paths` in one thread: a thread switch for each small file costs more than reading it."""
        for relative_path in filter(mount.is_searchable, paths):
            if self.stop_path:
                break
            with self.track_file(path := f"{name}/{relative_path}"):
                self.search_file(path, mount.read_listed_file(relative_path))


def _iter_matches(path: str, data: bytes, patterns: Sequence[re.Pattern[str]], deadline: float) -> Iterator[ToolValue]:
    for page_number, page in enumerate(split_into_pages(path, data), 1):
        if time.monotonic() > deadline:
            return
        if not all(pattern.search(page) for pattern in patterns):
            continue
        for line in page.split("\n"):
            if (first_match := patterns[0].search(line)) and all(pattern.search(line) for pattern in patterns[1:]):
                yield {"path": path, "page": page_number, "text": _format_excerpt(line, first_match.start())}


def _format_excerpt(line: str, match_offset: int) -> str:
    start = max(0, min(match_offset - EXCERPT_CHARACTERS // 3, len(line) - EXCERPT_CHARACTERS))
    end = start + EXCERPT_CHARACTERS
    return ("…" if start else "") + line[start:end].strip() + ("…" if end < len(line) else "")


def _paginate_rows(rows: Sequence[ToolValue]) -> list[list[ToolValue]]:
    pages: list[list[ToolValue]] = [[]]
    used_bytes = 0
    for row in rows:
        size = len(_format_row(row).encode()) + 1
        if used_bytes + size > PAGE_BYTES:
            pages.append([])
            used_bytes = 0
        pages[-1].append(row)
        used_bytes += size
    return pages


def _format_row(row: ToolValue) -> str:
    if "size" in row:
        return f"{row['path']} ({row['size']:,} bytes)"
    return f"{row['path']} (page {row['page']}): {row['text']}"
