"""The credential, lock and address files under RPD_HOME."""

import errno
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from rpd.errors import Conflict, RpdError
from rpd.workspace import disk

STYLE_FILE = "style.toml"
DATABASE_FILE = "rpd.sqlite3"
MOVED_FILE = f"{DATABASE_FILE}.moved"
SECRETS_FILE = "secrets.json"
ADDRESS_FILE = "daemon.url"
LOCK_FILE = "daemon.lock"
STORAGE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO}


@dataclass(frozen=True)
class HomeSecrets:
    token: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    """API keys by base URL or provider id, so that a key is never sent to another destination."""


def get_database_path(home: Path) -> Path:
    """Raise `Conflict` after a move to PostgreSQL: a new, empty SQLite file would look like total data loss."""
    if (home / MOVED_FILE).exists() and not (home / DATABASE_FILE).exists():
        raise Conflict(
            "home_moved",
            f"The sessions of {home} were moved to PostgreSQL. Set RPD_DATABASE_URL. "
            f"To go back to how they were before the move, rename {MOVED_FILE} to {DATABASE_FILE}.",
        )
    return home / DATABASE_FILE


def lock_home(home: Path) -> BaseFileLock:
    """Acquire the lock on `home`. The OS releases it when the process exits, so a crash leaves no stale lock."""
    lock = FileLock(home / LOCK_FILE, thread_local=False)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire(blocking=False)
        # Another process may now listen at the previous run's address, and must not receive the token.
        (home / ADDRESS_FILE).unlink(missing_ok=True)
    except Timeout:
        message = f"Another rpd is already using {home}. Stop it, or set RPD_HOME to another directory."
        raise Conflict("home_in_use", message) from None
    except OSError as error:
        raise RpdError("home_unusable", f"rpd cannot write to {home}: {error.strerror}.") from error
    return lock


def read_secrets(home: Path) -> HomeSecrets | None:
    path = home / SECRETS_FILE
    try:
        return HomeSecrets(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return None
    except ValueError, TypeError, OSError:
        message = f"{path} cannot be read. Repair it, or delete it and enter your keys again."
        raise RpdError("damaged_secrets", message) from None


def write_secrets(home: Path, home_secrets: HomeSecrets) -> None:
    write_private_text(home / SECRETS_FILE, json.dumps(asdict(home_secrets), indent=2))


def write_private_text(path: Path, text: str) -> None:
    with translate_storage_errors(path):
        replace_private_file(path, text.encode())


def replace_private_file(path: Path, data: bytes) -> None:
    """Atomically replace `path` with a file that has mode 0600 from its creation."""
    disk.replace_file(path, data, mode=0o600)


@contextmanager
def translate_storage_errors(path: Path) -> Iterator[None]:
    """Convert an OSError in STORAGE_ERRNOS to `storage_failed`. Other errors, such as a lost connection, propagate."""
    try:
        yield
    except OSError as error:
        if error.errno not in STORAGE_ERRNOS:
            raise
        message = f"rpd cannot write to {path}: {error.strerror}. Check its free space and permissions."
        raise RpdError("storage_failed", message) from error
