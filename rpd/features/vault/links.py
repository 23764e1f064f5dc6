"""Finds the wiki links that Obsidian would not resolve."""

import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rpd.errors import RpdError
from rpd.features.vault.directory import VaultDirectory, is_note
from rpd.features.vault.notes import VaultNote, WikiLink, normalize_anchor
from rpd.text import fold_text
from rpd.workspace.file_records import decode_text


@dataclass(frozen=True)
class BrokenLink:
    path: str
    line: int
    target: str
    problem: Literal["no_note", "no_heading", "no_block", "alias"]
    note: str = ""
    """If `problem` is "alias", the path of the note that declares the alias."""


@dataclass(frozen=True)
class LinkReport:
    note_count: int
    link_count: int
    broken_links: list[BrokenLink]
    skip_reasons: list[str]


def check_links(directory: VaultDirectory) -> LinkReport:
    """Check every wiki link in `directory`. Blocks."""
    contents = directory.list_files()
    notes, skip_reasons = {}, list(contents.skip_reasons)
    for path in filter(is_note, contents.sizes):
        try:
            notes[path] = VaultNote.from_markdown(decode_text(path, directory.read_listed_file(path)))
        except RpdError as error:
            skip_reasons.append(error.message)
    resolver = WikiLinkResolver(contents.sizes, notes)
    results = [resolver.check_link(path, link) for path, note in notes.items() for link in note.links]
    return LinkReport(len(notes), len(results), list(filter(None, results)), skip_reasons)


class WikiLinkResolver:
    def __init__(self, paths: Iterable[str], notes: Mapping[str, VaultNote]) -> None:
        self._notes = notes
        # Index each file by every path suffix, and by its full path with a leading "/". The shallowest path wins.
        self._files: dict[str, str] = {}
        for path in sorted(paths, key=lambda path: path.count("/")):
            parts = ["", *fold_text(path).split("/")]
            for start in range(len(parts)):
                self._files.setdefault("/".join(parts[start:]), path)

    def check_link(self, source: str, link: WikiLink) -> BrokenLink | None:
        name, *fragments = (part.strip() for part in link.target.split("#"))
        path = self._resolve_file(source, fold_text(name)) if name else source
        if path is None:
            alias_note = self._aliases.get(fold_text(name), "")
            return BrokenLink(source, link.line, link.target, "alias" if alias_note else "no_note", alias_note)
        # In a link to an attachment, the text after "#" is a page or a size, not an anchor.
        for fragment in filter(None, fragments if path in self._notes else ()):
            if normalize_anchor(fragment) not in self._notes[path].anchors:
                return BrokenLink(source, link.line, link.target, "no_block" if fragment[0] == "^" else "no_heading")
        return None

    def _resolve_file(self, source: str, name: str) -> str | None:
        relative_key = posixpath.normpath(posixpath.join("/", fold_text(posixpath.dirname(source)), name))
        keys = (key + extension for key in (f"/{name}", relative_key, name) for extension in (".md", ""))
        return next((self._files[key] for key in keys if key in self._files), None)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Note paths by alias. Obsidian suggests notes by alias, but does not resolve a link to an alias."""
        return {fold_text(alias): path for path, note in self._notes.items() for alias in note.parse_aliases()}
