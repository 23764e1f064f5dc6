"""Checks that need no daemon, and therefore run even when it cannot start. All of them block."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from rpd.config.home import DATABASE_FILE, SECRETS_FILE, read_secrets
from rpd.config.presets import Preset, PresetLoader
from rpd.config.settings import CONFIG_FILE, Settings, get_fixed_values, load_settings, validate_settings
from rpd.errors import RpdError
from rpd.sessions.health_checks import DoctorFinding, report_failure, report_note, report_ok
from rpd.sizes import MEGABYTE

MIN_FREE_BYTES = 200 * MEGABYTE
RESTORE_HINT = "Keep a copy of the file. Then run `rpd restore BACKUP` with RPD_HOME set to an empty directory."
FIXES_BY_ERROR_CODE = {
    "invalid_settings": ("Settings", f"Correct it in {CONFIG_FILE} in the home, or in its RPD_ variable."),
    "damaged_secrets": ("Home", "Without the file, rpd makes a new token and asks for your keys again."),
    "newer_database": ("Database", "Upgrade rpd, or set RPD_HOME to another directory."),
    "storage_failed": (
        "Database",
        "Check its permissions, or for PostgreSQL the server and RPD_DATABASE_URL.",
    ),
}


def explain_startup_error(error: RpdError) -> DoctorFinding:
    """Convert an `error` that prevents the daemon from starting into a finding."""
    area, fix = FIXES_BY_ERROR_CODE.get(error.code, ("Daemon", "Fix the error, then run `rpd doctor` again."))
    return report_failure(area, error.message, fix)


def check_startup() -> tuple[Settings | None, list[DoctorFinding]]:
    """Check the settings and the home. If the config file is invalid, continue with only the environment's settings."""
    try:
        settings = load_settings()
    except RpdError as error:
        settings_finding = explain_startup_error(error)
    else:
        return settings, list(_check_home(settings))
    try:
        settings = validate_settings(get_fixed_values({}))
    except RpdError:
        return None, [settings_finding]
    return settings, [settings_finding, *_check_home(settings)]


def _check_home(settings: Settings) -> Iterator[DoctorFinding]:
    home_finding = _check_directory("Home", settings.home, "RPD_HOME")
    yield home_finding
    if home_finding.state != "failed":
        yield _check_directory("Workspace", settings.workspace_directory, "RPD_WORKSPACE")
        yield from _check_secrets(settings.home)
    if not settings.database_url:
        yield from _check_database_file(settings.home / DATABASE_FILE)


def check_presets(presets: PresetLoader, resolve: Callable[[Preset], object] | None) -> Iterator[DoctorFinding]:
    """`resolve` validates the tool and hook names of a preset. It is None if no daemon is available."""
    valid_ids = []
    for preset_id in presets.list_ids():
        try:
            preset = presets.load_preset(preset_id)
            if resolve:
                resolve(preset)
            valid_ids.append(preset_id)
        except RpdError as error:
            yield report_failure("Presets", error.message, f"Correct presets/{preset_id} in the home, or remove it.")
    if valid_ids:
        yield report_ok("Presets", ", ".join(valid_ids))


def _check_directory(area: str, directory: Path, variable: str) -> DoctorFinding:
    try:
        existing_ancestor = next(path for path in (directory, *directory.parents) if path.exists())
        with tempfile.TemporaryFile(dir=existing_ancestor, buffering=0) as file:
            file.write(b"rpd")
        free_bytes = shutil.disk_usage(existing_ancestor).free
    except OSError as error:
        fix = f"Make it a directory that this user can write to, or set {variable} to one."
        return report_failure(area, f"rpd cannot write to {directory}: {error.strerror}.", fix)
    summary = f"{directory} is writable, with {free_bytes // MEGABYTE:,} MB free."
    return (
        report_ok(area, summary)
        if free_bytes >= MIN_FREE_BYTES
        else report_note(area, summary, "Free some space on its disk.")
    )


def _check_secrets(home: Path) -> Iterator[DoctorFinding]:
    path = home / SECRETS_FILE
    try:
        if read_secrets(home) and os.name == "posix" and path.stat().st_mode & 0o077:
            yield report_note("Home", f"Other users may read the keys in {path}.", "Run `chmod 600` on it.")
    except RpdError as error:
        yield explain_startup_error(error)


def _check_database_file(path: Path) -> Iterator[DoctorFinding]:
    """Read every page, read-only. A valid database yields nothing here; the daemon that opens it reports it."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises in an unreadable directory)
        return
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            (check_result,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.OperationalError as error:
        yield report_failure(
            "Database", f"{path} cannot be opened: {error}.", "Check the permissions of the file and its directory."
        )
    except sqlite3.DatabaseError as error:
        yield report_failure("Database", f"{path} is damaged: {error}.", RESTORE_HINT)
    else:
        if check_result != "ok":
            yield report_failure("Database", f"{path} is damaged: it fails SQLite's quick_check.", RESTORE_HINT)
