"""Locations of the session directories and the owner's modules."""

import shutil
from pathlib import Path
from weakref import WeakValueDictionary

from rpd.errors import Invalid
from rpd.workspace.mirror import DirectoryMirror
from rpd.workspace.paths import MODULES, validate_relative_path
from rpd.workspace.sync_manifest import SyncManifest

SESSIONS_DIRECTORY = "rp-sessions"


class Workspace:
    def __init__(self, root: Path, state_directory: Path) -> None:
        """`state_directory` is private to this node and stores the manifests of files written under `root`."""
        self.modules_directory = root / MODULES
        self._sessions_directory = root / SESSIONS_DIRECTORY
        self._state_directory = state_directory
        self._mirrors: WeakValueDictionary[str, DirectoryMirror] = WeakValueDictionary()

    def get_session_directory(self, session_id: str) -> Path:
        if len(validate_relative_path(session_id)) > 1:
            raise Invalid("invalid_path", "Invalid session_id: it must not contain a slash.")
        return self._sessions_directory / session_id

    def get_mirror(self, session_id: str) -> DirectoryMirror:
        """Return the session's mirror. Concurrent callers get the same instance, so they share its lock."""
        mirror = DirectoryMirror(
            self.get_session_directory(session_id), SyncManifest(self._state_directory / session_id)
        )
        return self._mirrors.setdefault(session_id, mirror)

    def delete_session_directories(self, session_id: str) -> None:
        """Delete the session's directory and manifest. Blocks; await `WorkingCopy.wait_for_sync` first."""
        for path in (self.get_session_directory(session_id), self._state_directory / session_id):
            if path.is_symlink():
                path.unlink()
            elif path.exists():
                shutil.rmtree(path)
        self._mirrors.pop(session_id, None)
