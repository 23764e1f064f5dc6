"""Temporary directories on the file system of an output path, for output that is published by a rename."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

STAGING_PREFIX = ".rpd-partial-"
LOCK_NAME = "lock"


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yields an empty, owner-only directory under `parent`, and removes it on exit. This blocks.

    It first removes the staging directories that killed processes left in `parent`.
    """
    for stale_directory in parent.glob(f"{STAGING_PREFIX}*"):
        _remove_if_unlocked(stale_directory)
    directory = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=parent))
    try:
        with FileLock(directory / LOCK_NAME):
            (directory / "content").mkdir()
            yield directory / "content"
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def _remove_if_unlocked(directory: Path) -> None:
    # A process creates `content` only after it has acquired the lock. filelock.Timeout is an OSError.
    with suppress(OSError):
        if not directory.is_symlink() and (directory / "content").exists():
            with FileLock(directory / LOCK_NAME, blocking=False):
                shutil.rmtree(directory / "content")
            shutil.rmtree(directory)
