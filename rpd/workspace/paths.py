"""Validate file paths so that they stay inside their directory and are legal on every operating system."""

import re

from rpd.errors import Invalid
from rpd.text import fold_text

MODULES = "modules"
MAX_PATH_BYTES = 240
MAX_DEPTH = 12

_UNSAFE_PATH = re.compile(r"^[A-Za-z]:|[\\\x00-\x1f\x7f\ud800-\udfff]")
_INVALID_WINDOWS_NAME = re.compile(
    r'[<>:"|?*]|[ .]$|^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:\.|$)', re.IGNORECASE
)
_IGNORED_PREFIXES = (".", "~$")
_IGNORED_SUFFIXES = (
    *("~", "#", ".swp", ".swo", ".swx", ".bak", ".tmp", "___jb_tmp___", "___jb_old___"),
    *(".crswap", ".crdownload", ".part"),
)
_IGNORED_NAMES = {"thumbs.db", "desktop.ini", "__macosx", "4913"}  # Vim creates "4913" to test write access.


def is_ignored(name: str) -> bool:
    """Return whether `name` is hidden, or is a temporary file of an editor, browser or operating system."""
    name = name.lower()
    return name.startswith(_IGNORED_PREFIXES) or name.endswith(_IGNORED_SUFFIXES) or name in _IGNORED_NAMES


def validate_relative_path(path: str) -> list[str]:
    """Return the components of `path`. Raise `Invalid` if it escapes, is too deep or has an ignored name."""
    parts = path.split("/")
    if _UNSAFE_PATH.search(path) or any(part in ("", ".", "..") for part in parts):
        raise _build_path_error(path, 'use a path inside the folder, such as "notes/plot.md"')
    if len(parts) > MAX_DEPTH:
        raise _build_path_error(path, f"use at most {MAX_DEPTH} levels of folders")
    if any(map(is_ignored, parts)):
        raise _build_path_error(path, "hidden, backup and temporary files are not kept, so choose another name")
    return parts


def validate_path(path: str) -> str:
    """Return `path` if it is valid for a session file. `FileQuota` checks it against the other files."""
    parts = validate_relative_path(path)
    if len(path.encode()) > MAX_PATH_BYTES:
        raise _build_path_error(path, f"shorten it to {MAX_PATH_BYTES} bytes")
    if any(map(_INVALID_WINDOWS_NAME.search, parts)):
        raise _build_path_error(path, 'avoid < > : " | ? *, a final dot or space, and device names such as CON')
    if fold_text(parts[0]) == MODULES:
        raise _build_path_error(path, f'"{MODULES}" is the name of the read-only modules, so choose another')
    return path


def _build_path_error(path: str, advice: str) -> Invalid:
    return Invalid("invalid_path", f"{path[:80]!r} is not allowed: {advice}.")
