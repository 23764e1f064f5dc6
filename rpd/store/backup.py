"""Copy a live SQLite database, and prepare a restored copy for use. All functions block."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, select

from rpd.errors import RpdError
from rpd.store import dice_secrets
from rpd.store.tables import sessions

# The row is kept with an empty secret, so that its rolls are not attributed to the next secret.
_REDACT_ACTIVE_SECRETS = """
    UPDATE dice_secrets
    SET secret = x'', closed_after = (SELECT head FROM sessions WHERE sessions.id = dice_secrets.session)
    WHERE closed_after IS NULL
"""
# The primary result codes for a WAL index (the `-shm` file) that cannot be created or extended.
_WAL_INDEX_ERRORS = (
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
)


def create_snapshot(source: Path, output_directory: Path) -> Path:
    """Copy `source` consistently into `output_directory`, without its active dice secrets, and return the path."""
    raw_path, snapshot_path = output_directory / "raw.sqlite3", output_directory / "snapshot.sqlite3"
    try:
        _copy_database(source.resolve(), raw_path)
        with closing(sqlite3.connect(raw_path)) as copy:
            # The system's temporary directory may be on the same full disk as `source`.
            copy.execute("PRAGMA temp_store=MEMORY")
            copy.execute("PRAGMA locking_mode=EXCLUSIVE")  # Network drives have no shared-memory WAL index.
            copy.execute("PRAGMA journal_mode=OFF")
            with copy:
                copy.execute(_REDACT_ACTIVE_SECRETS)
            # Free pages still contain the overwritten secrets until the file is rebuilt.
            copy.execute("VACUUM INTO ?", [str(snapshot_path)])
    except sqlite3.Error as error:
        message = f"The database {source} cannot be copied to the backup's directory: {error}."
        raise RpdError("storage_failed", message) from error
    raw_path.unlink()
    return snapshot_path


def _copy_database(source: Path, target: Path) -> None:
    with closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as source_connection:
        try:
            source_connection.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in _WAL_INDEX_ERRORS:
                raise
            # A running daemon would already have created the WAL index, so the files have no writer.
            _copy_idle_database(source, target)
        else:
            with closing(sqlite3.connect(target)) as copy:
                source_connection.backup(copy)


def _copy_idle_database(source: Path, target: Path) -> None:
    """Copies the database file and its WAL, which SQLite recovers when it opens `target`."""
    versions = _get_file_versions(source)
    for suffix in versions:
        shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")
    if _get_file_versions(source) != versions:
        raise RpdError("storage_failed", f"The database {source} changed during the copy. Retry the backup.")


def _get_file_versions(database_path: Path) -> dict[str, tuple[int, int]]:
    """Returns the size and mtime of the database file and of its WAL, if present, by filename suffix."""
    paths = {suffix: Path(f"{database_path}{suffix}") for suffix in ("", "-wal")}
    statuses = {suffix: path.stat() for suffix, path in paths.items() if path.exists()}
    return {suffix: (status.st_size, status.st_mtime_ns) for suffix, status in statuses.items()}


def rotate_all_dice_secrets(connection: Connection) -> None:
    for session_id, head in connection.execute(select(sessions.c.id, sessions.c.head)).all():
        dice_secrets.rotate_secret(connection, session_id, head)
