"""File access for commands: atomic output, and errors that name the path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from rpd.config.staging import STAGING_PREFIX, create_staging_directory
lazy from rpd.errors import Conflict, RpdError
lazy from rpd.workspace.disk import move_durably


@contextmanager
def create_file_atomically(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yields a file in a staging directory, and renames it to `path` once it is complete and synced.

    Raises Conflict if `path` exists.
    """
    _require_absent(path)
    with translate_file_errors(path), create_staging_directory(path.parent) as staging_directory:
        staged_path = staging_directory / "output"
        with open(staged_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        # os.link would check atomically, but FAT and exFAT drives have no hard links.
        _require_absent(path)
        move_durably(staged_path, path)


def _require_absent(path: Path) -> None:
    if os.path.lexists(path):
        raise Conflict("file_exists", f"{path} exists. Move it, or name a new file.")


@contextmanager
def translate_file_errors(output_path: Path | None = None) -> Iterator[None]:
    """Converts OSError to RpdError. An error with no filename, or a staged one, names `output_path`."""
    try:
        yield
    except OSError as error:
        path = error.filename if error.filename and STAGING_PREFIX not in str(error.filename) else output_path
        raise RpdError("file_failed", f"{path or 'A file failed'}: {error.strerror}.") from error
