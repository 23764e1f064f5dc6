"""Writes a home to one zip file. Reads the home's files directly, without a daemon."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from yarl import URL
lazy import tomlkit

from rpd.config.home import ADDRESS_FILE, DATABASE_FILE, LOCK_FILE, SECRETS_FILE, STYLE_FILE
from rpd.config.settings import CONFIG_FILE, Settings, read_config
from rpd.config.staging import STAGING_PREFIX
from rpd.errors import Conflict, NotFound
from rpd.formats.bundle import BACKUP_MANIFEST_FILE_NAME
from rpd.store.backup import create_snapshot

BACKUP_VERSION = 1
WORKSPACE, CACHE = "workspace", "cache"
TOP_LEVEL_FILES = (CONFIG_FILE, DATABASE_FILE, STYLE_FILE)
"""Any other top-level file of a home may contain keys, such as an editor's backup of the config file."""
RUNTIME_FILES = (SECRETS_FILE, LOCK_FILE, ADDRESS_FILE, f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm")
COMPRESSED_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".charx", ".zip")

# An MCP server's key may be in its command, environment or URL, so the whole `mcp` table is private.
_PRIVATE_SETTING = re.compile(r"(^|_)(key|token|secret|password)$|^(mcp|database_url)$")


def write_backup(settings: Settings, file: BinaryIO, staging_directory: Path) -> list[str]:
    """Writes the zip to `file`, and returns a description of each excluded item. This blocks.

    Temporary files go in `staging_directory`, so the home's disk may be full or read-only.
    """
    home = settings.home
    if settings.database_url:
        raise Conflict("external_database", "This home's sessions are in PostgreSQL. Save them with pg_dump.")
    if not (home / DATABASE_FILE).exists():
        raise NotFound("nothing_to_back_up", f"rpd has stored nothing in {home}. Check RPD_HOME.")
    exclusions = list(_describe_external_directories(settings))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as backup:
        backup.writestr(BACKUP_MANIFEST_FILE_NAME, json.dumps({"version": BACKUP_VERSION}))
        backup.writestr(CONFIG_FILE, _render_redacted_config(home, exclusions))
        _add_file(backup, home / STYLE_FILE, STYLE_FILE)
        # Order: sync manifests, directories, database. A file edit ingested during the backup is then never lost.
        for path, name in _iter_backup_files(settings, exclusions):
            _add_file(backup, path, name)
        backup.write(create_snapshot(home / DATABASE_FILE, staging_directory), DATABASE_FILE)
    return exclusions


def _describe_external_directories(settings: Settings) -> Iterator[str]:
    included_roots = (settings.home.resolve(), settings.workspace_directory.resolve())
    directories = {"card library": settings.cards_directory, "vault": settings.vault and settings.vault.path}
    for label, directory in directories.items():
        if directory and not any(map(directory.resolve().is_relative_to, included_roots)):
            yield f"{directory}: the {label} is outside the home and the workspace"


def is_backed_up_directory(path: Path) -> bool:
    """Whether a top-level `path` of a home is backed up. Hidden directories such as `.git` may contain old configs."""
    return path.is_dir() and path.name != CACHE and not path.name.startswith(".")


def _iter_backup_files(settings: Settings, exclusions: list[str]) -> Iterator[tuple[Path, str]]:
    """Yield (path, archive name) for the files in the home's directories, then for those in the workspace."""
    home, workspace = settings.home.resolve(), settings.workspace_directory.resolve()
    roots, skipped_paths = {}, {home, workspace}
    for path in sorted(home.iterdir()):
        if path.resolve() in skipped_paths or path.name.startswith(STAGING_PREFIX):
            continue
        if is_backed_up_directory(path) and path.name != WORKSPACE:
            roots[path.name] = path.resolve()
            continue
        skipped_paths.add(path)
        if path.name not in (*TOP_LEVEL_FILES, *RUNTIME_FILES, CACHE):
            exclusions.append(f"{path}: rpd does not use it, and it may contain a key")
    for prefix, root in (roots | {WORKSPACE: workspace}).items():
        for path in _walk_files(root, skipped_paths, exclusions):
            # The workspace may be the home itself, where a file containing keys can be created at any time.
            if path.parent != home:
                yield path, f"{prefix}/{path.relative_to(root).as_posix()}"


def _walk_files(directory: Path, skipped_paths: set[Path], exclusions: list[str]) -> Iterator[Path]:
    for path in sorted(directory.iterdir()) if directory.is_dir() else ():
        if path in skipped_paths or path.name.startswith(STAGING_PREFIX):
            continue
        if path.is_symlink():
            exclusions.append(f"{path}: links are not followed")
        elif path.name != path.name.encode(errors="replace").decode():
            exclusions.append(f"{str(path)!r}: its name is not UTF-8")
        elif path.is_dir():
            yield from _walk_files(path, skipped_paths, exclusions)
        elif path.is_file():
            yield path


def _add_file(backup: zipfile.ZipFile, path: Path, name: str) -> None:
    with suppress(FileNotFoundError):  # A running daemon may remove a file that was listed.
        backup.write(path, name, zipfile.ZIP_STORED if name.lower().endswith(COMPRESSED_SUFFIXES) else None)


def _render_redacted_config(home: Path, exclusions: list[str]) -> str:
    """Serialize the config without private settings and without comments, which often contain old keys."""

    public_values: dict[str, Any] = {}
    for name, value in read_config(home / CONFIG_FILE).items():
        if _PRIVATE_SETTING.search(name):
            exclusions.append(f"the setting {name}: it may contain a key")
        elif name.endswith("url") and _has_credentials(URL(value)):
            public_values[name] = str(URL(value).with_user(None).with_query(None))
            exclusions.append(f"the login and query of the setting {name}: they may contain a key")
        elif name != WORKSPACE:  # A restore puts the workspace inside the home.
            public_values[name] = value
    return tomlkit.dumps(public_values)


def _has_credentials(url: URL) -> bool:
    return bool(url.user or url.password or url.query)
