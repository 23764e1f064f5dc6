"""Restores a home from the zip that `rpd.admin.backup` writes. Every public function blocks."""

import asyncio
import json
import os
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

from rpd.admin.backup import BACKUP_VERSION, TOP_LEVEL_FILES, is_backed_up_directory
from rpd.config.home import DATABASE_FILE, LOCK_FILE, lock_home
from rpd.config.staging import STAGING_PREFIX, create_staging_directory
from rpd.errors import Conflict, Invalid
from rpd.formats.archive import ZipArchive
from rpd.formats.bundle import BACKUP_MANIFEST_FILE_NAME, MANIFEST_FILE_NAME, MAX_MEMBER_BYTES, is_backup
from rpd.formats.bundle_manifest import build_bundle_error, validate_version
from rpd.store.backup import rotate_all_dice_secrets
from rpd.store.database import Database
from rpd.workspace.disk import move_durably, write_durably

MAX_FILES = 2_000_000
JOURNAL_FILE = ".rpd-restore.json"
"""Lists the entries that a restore moves into the home before the database, whose rename commits it."""


def is_home_backup(path: Path) -> bool:
    """Whether a file is a backup of a home rather than a session's bundle. This blocks."""
    with path.open("rb") as file:
        if zipfile.is_zipfile(file):
            archive = ZipArchive(file, max_bytes=2**63, max_files=MAX_FILES)
            if is_backup(archive):
                return True
            if archive.find_directory(MANIFEST_FILE_NAME) is not None:
                return False
    raise Invalid("not_a_backup", f"{path} is not a complete backup or session bundle that rpd made.")


def restore_backup(home: Path, path: Path) -> None:
    """Restores the backup at `path`. Raises Conflict unless `home` is absent or empty."""
    home = home.resolve()
    if home.exists():
        # It may be a mount point, which a rename cannot replace.
        _restore_into_directory(home, path)
        return
    home.parent.mkdir(parents=True, exist_ok=True)
    with create_staging_directory(home.parent) as staging_directory:
        _restore_into_directory(staging_directory / "home", path)
        move_durably(staging_directory / "home", home)


def _restore_into_directory(home: Path, path: Path) -> None:
    lock = lock_home(home)
    try:
        _require_empty(home)
        _roll_back_restore(home)
        with create_staging_directory(home) as staging_directory:
            unpacked_directory = _unpack_backup(path, staging_directory)
            asyncio.run(_prepare_database(unpacked_directory / DATABASE_FILE))
            _sync_files(unpacked_directory)
            _commit_restore(unpacked_directory, home)
    finally:
        lock.release()


def _read_journal(home: Path) -> list[str]:
    with suppress(FileNotFoundError):
        return list(json.loads((home / JOURNAL_FILE).read_bytes()))
    return []


def _require_empty(home: Path) -> None:
    """Ignores the entries of an uncommitted restore."""
    ignored_names = {LOCK_FILE, JOURNAL_FILE, *_read_journal(home)}
    if any(not (path.name in ignored_names or path.name.startswith(STAGING_PREFIX)) for path in home.iterdir()):
        message = f"{home} is not empty, and a restore overwrites nothing. Set RPD_HOME to a new directory."
        raise Conflict("home_not_empty", message)


def _roll_back_restore(home: Path) -> None:
    with create_staging_directory(home) as discard_directory:
        for name in set(_read_journal(home)) & {path.name for path in home.iterdir()}:
            (home / name).rename(discard_directory / name)
    (home / JOURNAL_FILE).unlink(missing_ok=True)


def _unpack_backup(path: Path, output_directory: Path) -> Path:
    with path.open("rb") as file:
        # The constructor rejects names that escape the directory, and content larger than the free disk space.
        archive = ZipArchive(file, max_bytes=shutil.disk_usage(output_directory).free, max_files=MAX_FILES)
        root_prefix = archive.find_directory(BACKUP_MANIFEST_FILE_NAME) or ""
        validate_version(archive.read_member(root_prefix + BACKUP_MANIFEST_FILE_NAME, MAX_MEMBER_BYTES), BACKUP_VERSION)
        if root_prefix + DATABASE_FILE not in archive.names:
            raise build_bundle_error("it holds no database")
        try:
            zipfile.ZipFile(file).extractall(output_directory)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise build_bundle_error("its files cannot be unpacked") from error
    return output_directory / root_prefix


async def _prepare_database(path: Path) -> None:
    """Open the database, which migrates an older schema and rejects a newer one, and rotate its dice secrets."""
    database = await asyncio.to_thread(Database, path)
    try:
        await database.run_write(rotate_all_dice_secrets)
    finally:
        await database.close()


def _sync_files(directory: Path) -> None:
    for parent, _, names in directory.walk():
        for name in names:
            with (parent / name).open("r+b") as file:
                os.fsync(file.fileno())


def _commit_restore(unpacked_directory: Path, home: Path) -> None:
    names = [
        path.name
        for path in unpacked_directory.iterdir()
        if path.name in TOP_LEVEL_FILES or is_backed_up_directory(path)
    ]
    names.remove(DATABASE_FILE)
    write_durably(unpacked_directory / JOURNAL_FILE, json.dumps(names).encode())
    for name in (JOURNAL_FILE, *sorted(names), DATABASE_FILE):
        move_durably(unpacked_directory / name, home / name)
    (home / JOURNAL_FILE).unlink()
