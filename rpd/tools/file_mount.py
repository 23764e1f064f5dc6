"""The interface of a directory outside the event log that the file tools access under a path prefix."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from rpd.loop.tools import Outcome
from rpd.text import fold_text


@dataclass(frozen=True)
class FileListing:
    sizes: dict[str, int]
    skip_reasons: list[str]


class MountedDirectory(Protocol):
    """Paths are relative to the mount's root. Every method may block."""

    def list_files(self, path_prefix: str) -> FileListing: ...

    def read_file(self, path: str) -> bytes | None: ...

    def is_searchable(self, path: str) -> bool: ...

    def read_listed_file(self, path: str) -> bytes:
        """Read a `path` that `list_files` returned, which needs no validation."""

    def validate_writable(self, path: str) -> None: ...

    def write_file(self, path: str, old: bytes, new: bytes, tool_path: str) -> Outcome:
        """Replace `old` with `new`. `tool_path` is the tool's argument. The outcome's value extends the tool's."""


def to_mount_path(mount_name: str, path: str) -> str | None:
    """Convert "NAME/a/../b.md" to "b.md". Return "" for the mount's root and None for a path outside it."""
    first_part, _, relative_path = posixpath.normpath(path).partition("/")
    return relative_path if fold_text(first_part) == mount_name else None


def filter_by_prefix(directory: str, sizes: Mapping[str, int]) -> dict[str, int]:
    prefix = f"{directory}/" if directory else ""
    return {path: size for path, size in sizes.items() if f"{path}/".startswith(prefix)}
