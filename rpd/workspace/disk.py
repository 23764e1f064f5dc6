"""Read and write a directory that other programs also modify. Every function blocks."""

import os
import secrets
import stat
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rpd.errors import Forbidden, RpdError, TooLarge
from rpd.workspace.file_records import MAX_FILE_BYTES, validate_file_size
from rpd.workspace.paths import is_ignored

MAX_ENTRIES = 10_000
SECOND_NS = 10**9
# Many editors save by truncating a file and then writing it.
MAX_SAVE_DURATION_NS = 2 * SECOND_NS
# Timestamp resolution of file systems. Some, including FAT, store only whole seconds.
_FINE_RESOLUTION_NS = SECOND_NS // 20
_COARSE_RESOLUTION_NS = 2 * SECOND_NS
_WINDOWS_JUNCTION = 0xA0000003


class FileSignature(NamedTuple):
    """File metadata that changes whenever the content does, provided that `is_stable` returns True."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int

    @classmethod
    def from_stat(cls, stat_result: os.stat_result) -> FileSignature:
        return cls(stat_result.st_size, stat_result.st_mtime_ns, stat_result.st_ctime_ns, stat_result.st_ino)

    def is_stable(self) -> bool:
        """False while a second write could still get the same timestamps."""
        return not self.is_newer_than(_FINE_RESOLUTION_NS if self.mtime_ns % SECOND_NS else _COARSE_RESOLUTION_NS)

    def is_newer_than(self, nanoseconds: int) -> bool:
        now = time.time_ns()
        return min(abs(now - self.mtime_ns), abs(now - self.ctime_ns)) < nanoseconds


@dataclass
class ScanResult:
    files: dict[str, FileSignature] = field(default_factory=dict)
    errors_by_path: dict[str, RpdError] = field(default_factory=dict)


def scan_directory(root: Path, max_entries: int | None = None) -> ScanResult:
    """List the regular files under `root` breadth-first, without opening them. `root` need not exist."""
    if root.is_symlink():
        raise _build_file_type_error(root.name)
    max_entries = remaining_count = max_entries or MAX_ENTRIES
    result, pending_directories = ScanResult(), deque([""])
    while pending_directories and remaining_count > 0:
        directory = pending_directories.popleft()
        try:
            with os.scandir(f"{root}/{directory}") as entries:
                for entry in islice(entries, remaining_count):
                    remaining_count -= 1
                    if not is_ignored(entry.name):
                        _add_entry(entry, directory + entry.name, result, pending_directories)
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError as error:
            result.errors_by_path[directory] = build_read_error(directory or root.name, error)
    if remaining_count == 0:
        message = f"{root.name} reaches the scan limit of {max_entries:,} entries; the rest are skipped. Move some out."
        result.errors_by_path[""] = TooLarge("too_many_files", message)
    return result


def _add_entry(entry: os.DirEntry[str], path: str, result: ScanResult, pending_directories: deque[str]) -> None:
    with suppress(FileNotFoundError):
        # Unlike `entry.stat`, this gives the inode on Windows too.
        stat_result = os.lstat(entry.path)
        if stat.S_ISREG(stat_result.st_mode):
            result.files[path] = FileSignature.from_stat(stat_result)
        elif stat.S_ISDIR(stat_result.st_mode) and getattr(stat_result, "st_reparse_tag", 0) != _WINDOWS_JUNCTION:
            pending_directories.append(path + "/")
        else:
            result.errors_by_path[path] = _build_file_type_error(path)


def locate_path(root: Path, path: str) -> Path:
    """Join `root` and a validated relative `path`. Raise if `root` or any component below it is a symlink."""
    file_path = Path(os.path.realpath(root.parent), f"{root.name}/{path}")
    if Path(os.path.realpath(file_path)) != file_path:
        raise _build_file_type_error(path or root.name)
    return file_path


def read_signature(root: Path, path: str) -> FileSignature | None:
    """Return the signature of `path` under `root`, or None if it does not exist."""
    try:
        stat_result = locate_path(root, path).lstat()
    except FileNotFoundError, NotADirectoryError:
        return None
    if not stat.S_ISREG(stat_result.st_mode):
        raise _build_file_type_error(path)
    return FileSignature.from_stat(stat_result)


def read_relative_file(root: Path, path: str) -> bytes:
    return read_bounded_file(locate_path(root, path), path)


def read_bounded_file(file_path: Path, display_name: str) -> bytes:
    with file_path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    validate_file_size(display_name, len(data))
    return data


def read_optional_file(root: Path, path: str, root_name: str) -> bytes | None:
    """Return the content of `path` under `root`, or None if it does not exist."""
    try:
        return read_relative_file(root, path) if read_signature(root, path) else None
    except OSError as error:
        raise build_read_error(f"{root_name}/{path}", error) from error


def replace_file(
    file_path: Path, data: bytes, mode: int = 0o666, before_rename: Callable[[Path], None] | None = None
) -> None:
    """Atomically replace `file_path` with `data`.

    `before_rename` receives the temporary file's path and may raise to abort.
    """
    temporary_path = file_path.with_name(f".rpd-{secrets.token_hex(4)}.tmp")
    try:
        write_durably(temporary_path, data, mode)
        if before_rename:
            before_rename(temporary_path)
        move_durably(temporary_path, file_path)
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def write_durably(file_path: Path, data: bytes, mode: int = 0o666) -> None:
    """Write and fsync `data` as a new file, so that a symlink at `file_path` is not followed."""
    file_path.unlink(missing_ok=True)
    with open(file_path, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def move_durably(source: Path, target: Path) -> None:
    source.replace(target)
    # Windows and some network drives cannot fsync a directory.
    with suppress(OSError):
        directory_fd = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(directory_fd)
        finally:
            os.close(directory_fd)


def remove_file(root: Path, path: str) -> None:
    """Delete `path` under `root`, and any parent directories that become empty."""
    locate_path(root, path).unlink(missing_ok=True)
    with suppress(OSError):
        for directory in Path(path).parents[:-1]:
            (root / directory).rmdir()


def build_read_error(path: str, error: OSError) -> RpdError:
    return Forbidden("unreadable", f"{path!r} cannot be read ({error.strerror}). Check its permissions.")


def _build_file_type_error(path: str) -> RpdError:
    message = f"{path!r} is not a plain file, or lies behind a link. rpd follows no links, so use a copy."
    return Forbidden("not_a_file", message)
