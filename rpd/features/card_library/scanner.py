"""Finds and reads the files of the card library. Every function blocks."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from rpd.errors import NotFound
from rpd.formats.card_files import validate_file_size
from rpd.game.lore.entry import replace_surrogates

# A JPEG may embed a CHARX archive. A WebP is listed only to report why it is unreadable.
CARD_SUFFIXES = (".png", ".json", ".charx", ".jpg", ".jpeg", ".webp")
EXTERNAL_LINK_MESSAGE = "It is a symbolic link to a path outside the library. Copy the target in, or change cards_root."
INVALID_NAME_MESSAGE = "Its name is not valid UTF-8. Rename it."

type CardFileSignature = tuple[int, int]
"""A file's size and modification time in nanoseconds."""


@dataclass(frozen=True, slots=True)
class UnreadableFile:
    path: str
    code: str
    message: str


@dataclass
class LibraryScan:
    """Paths are relative to the root, with forward slashes."""

    signatures: dict[str, CardFileSignature] = field(default_factory=dict)
    unreadable_files: list[UnreadableFile] = field(default_factory=list)

    def add_open_error(self, path: str, error: OSError) -> None:
        self.unreadable_files.append(UnreadableFile(path, "unreadable", _format_open_error(error)))


def scan_library(root: Path) -> LibraryScan:
    """`root` must have its symlinks resolved. A missing `root` is an empty library."""
    result, directories = LibraryScan(), [""]
    while directories:
        directory = directories.pop()
        try:
            with os.scandir(root / directory) as entries:
                directories += [
                    f"{directory}{entry.name}/" for entry in entries if _visit_entry(root, directory, entry, result)
                ]
        except FileNotFoundError:
            continue
        except OSError as error:
            result.add_open_error(directory or ".", error)
    return result


def resolve_card_path(root: Path, path: str) -> Path:
    """Resolve the untrusted `path` under `root`. Raises `NotFound` unless it is a file that the library may serve."""
    try:
        file = (root / path).resolve(strict=True)
        if _is_in_library(root, file) and file.is_file():
            return file
    except OSError, ValueError, RuntimeError:  # Missing file, NUL in the path, or symlink loop.
        pass
    raise NotFound("card_not_found", "The library has no such card.")


def read_card_bytes(file: Path) -> bytes:
    try:
        validate_file_size(file.stat().st_size)
        return file.read_bytes()
    except OSError as error:
        raise NotFound("card_not_found", _format_open_error(error)) from error


def get_file_signature(stat_result: os.stat_result) -> CardFileSignature:
    return stat_result.st_size, stat_result.st_mtime_ns


def _format_open_error(error: OSError) -> str:
    return f"It cannot be opened: {error.strerror}."


def _visit_entry(root: Path, directory: str, entry: os.DirEntry[str], result: LibraryScan) -> bool:
    """Record a card file in `result`, and return whether `entry` is a directory to descend into."""
    name, path = entry.name, directory + entry.name
    if name.startswith("."):
        return False
    try:
        is_directory = entry.is_dir()
        if not (is_directory or name.lower().endswith(CARD_SUFFIXES)):
            return False
        if replace_surrogates(name) != name:
            result.unreadable_files.append(
                UnreadableFile(replace_surrogates(path), "name_not_utf8", INVALID_NAME_MESSAGE)
            )
        elif entry.is_symlink() and not _is_in_library(root, Path(os.path.realpath(entry)), is_directory):
            result.unreadable_files.append(UnreadableFile(path, "link_leads_outside", EXTERNAL_LINK_MESSAGE))
        elif is_directory:
            # The target of a symlink inside the root is listed under its own path.
            return not entry.is_symlink()
        elif entry.is_file():
            result.signatures[path] = get_file_signature(entry.stat())
    except OSError as error:
        result.add_open_error(path, error)
    return False


def _is_in_library(root: Path, target: Path, is_directory: bool = False) -> bool:
    if not target.is_relative_to(root):
        return False
    is_hidden = any(part.startswith(".") for part in target.relative_to(root).parts)
    return not is_hidden and (is_directory or target.name.lower().endswith(CARD_SUFFIXES))
