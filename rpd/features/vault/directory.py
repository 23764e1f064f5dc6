"""Resolve, read and write paths in the vault. Every method blocks."""

import os
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rpd.errors import Conflict, Forbidden, Invalid, NotFound, RpdError
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.tools.file_mount import FileListing, to_mount_path
from rpd.workspace import disk
from rpd.workspace.file_records import validate_file_size
from rpd.workspace.paths import validate_path, validate_relative_path

VAULT = "vault"
"""The vault's name in the file tools."""
BACKUP_DIRECTORY = "vault-copies"
MAX_ENTRIES = 200_000

_write_lock = threading.Lock()


def to_vault_path(path: str) -> str | None:
    return to_mount_path(VAULT, path)


def is_note(path: str) -> bool:
    return path.lower().endswith(".md")


@dataclass(frozen=True)
class VaultDirectory:
    path: Path
    contract: str
    drafts: str
    check_command: tuple[str, ...]
    check_timeout_seconds: float
    max_index_bytes: int
    home: Path
    workspace: Path

    def resolve_root(self) -> Path:
        """Return the real root path. Raise if it is missing or contains `home` or `workspace`."""
        root = Path(os.path.realpath(self.path))
        if not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir raises for some names)
            message = "The vault's folder is not there. Check its path, and that its drive is connected."
            raise NotFound("vault_not_found", message)
        if any(directory.resolve().is_relative_to(root) for directory in (self.home, self.workspace)):
            message = "The vault holds rpd's home or workspace, and so its keys or its sessions."
            raise Invalid("vault_holds_home", f"{message} Attach a folder that holds only notes.")
        return root

    def resolve_path(self, path: str) -> str:
        """Return `path` relative to the root, with letter case and symlinks resolved. It need not exist."""
        target = root = self.resolve_root()
        for part in validate_relative_path(path):
            target = Path(os.path.realpath(target / _find_actual_name(target, part)))
            if not target.is_relative_to(root):
                message = f"{VAULT}/{path} lies behind a link that leads out of the vault. Use a copy."
                raise Forbidden("outside_vault", message)
        return "/".join(validate_relative_path(target.relative_to(root).as_posix()))

    def is_draft(self, resolved: str) -> bool:
        return fold_text(resolved).startswith(self.get_draft_prefix())

    def get_draft_prefix(self) -> str:
        """Return the case-folded path prefix of every draft."""
        with suppress(RpdError):
            return fold_text(self.resolve_path(self.drafts)) + "/"
        return fold_text(self.drafts) + "/"

    def list_files(self) -> FileListing:
        scan_result = disk.scan_directory(self.resolve_root(), MAX_ENTRIES)
        sizes, skip_reasons = {}, [scan_error.message for scan_error in scan_result.errors_by_path.values()]
        for path in sorted(scan_result.files):
            try:
                validate_relative_path(path)
                sizes[path] = scan_result.files[path].size
            except Invalid as error:
                skip_reasons.append(error.message)
        return FileListing(sizes, skip_reasons)

    def read_file(self, path: str) -> bytes | None:
        resolved = self.resolve_path(path)
        return disk.read_optional_file(self.resolve_root(), resolved, VAULT)

    def read_contract(self) -> bytes | None:
        """Return the contract, or None if it is missing or unreadable, such as a symlink out of the vault."""
        with suppress(RpdError):
            return self.read_file(self.contract)
        return None

    def read_listed_file(self, path: str) -> bytes:
        """Read without resolving `path`, which must come from `list_files` and so contains no symlink."""
        try:
            return disk.read_bounded_file(self.path / path, f"{VAULT}/{path}")
        except OSError as error:
            raise disk.build_read_error(f"{VAULT}/{path}", error) from error

    def validate_writable(self, path: str) -> str:
        """Return `path` resolved. Only notes are writable, as `check_command` may run a script in the vault."""
        resolved = self.resolve_path(path)
        if not is_note(resolved):
            raise Forbidden("read_only", "Only notes can be written in the vault. End the name with .md.")
        if self.read_file(resolved) is None:
            validate_path(f"{VAULT}/{resolved}")
        return resolved

    def write_note(self, path: str, old: bytes, new: bytes) -> str | None:
        """Replace `old` with `new`, and return the backup's path relative to the workspace, if one was made."""
        resolved = self.validate_writable(path)
        validate_file_size(path, len(new))
        target = self.resolve_root() / resolved

        def prepare_rename(temporary_path: Path) -> None:
            # Compare just before the rename, to minimize the window for an undetected concurrent save.
            if (self.read_file(resolved) or b"") != old:
                raise Conflict("stale_version", f"{VAULT}/{resolved} has just changed. Read it again.")
            if target.exists():
                shutil.copymode(target, temporary_path)

        try:
            with _write_lock:
                backup_path = self._write_backup(resolved, old) if old and old != new else None
                target.parent.mkdir(parents=True, exist_ok=True)
                disk.replace_file(target, new, before_rename=prepare_rename)
        except OSError as error:
            message = f"{VAULT}/{resolved}, or its copy, cannot be written ({error.strerror})."
            raise Forbidden("unwritable", f"{message} The note is as it was.") from error
        return backup_path

    def _write_backup(self, resolved: str, data: bytes) -> str:
        backup_path = f"{BACKUP_DIRECTORY}/{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{compute_digest(data)[:8]}/{resolved}"
        (self.workspace / backup_path).parent.mkdir(parents=True, exist_ok=True)
        disk.write_durably(self.workspace / backup_path, data)
        return backup_path


def _find_actual_name(directory: Path, name: str) -> str:
    """Return the entry of `directory` that matches `name` ignoring case and Unicode form, or else `name`."""
    try:
        names = os.listdir(directory)  # noqa: PTH208 (a Path for each name is slow in a large directory)
    except OSError:
        return name
    folded_name = fold_text(name)
    return (
        name
        if name in names
        else min((candidate for candidate in names if fold_text(candidate) == folded_name), default=name)
    )
