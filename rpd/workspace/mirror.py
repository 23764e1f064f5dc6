"""Track which files in a session directory differ from what this node last wrote."""

import hashlib
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from rpd.errors import RpdError
from rpd.store.blobs import compute_digest
from rpd.workspace import disk
from rpd.workspace.disk import FileSignature
from rpd.workspace.sync_manifest import ManifestEntries, SyncManifest

_STAGING_PREFIX = ".rpd-"


class DirectoryMirror:
    """On-disk copy of a session's files. Every method blocks and requires `lock`.

    A write has three steps: stage the file, record the intent in the manifest, and rename it to its path. After a
    crash, a remaining staged file shows that its rename did not happen.
    """

    def __init__(self, directory: Path, manifest: SyncManifest) -> None:
        self.directory = directory
        self.lock = threading.Lock()
        self.write_errors: dict[str, RpdError] = {}
        """Errors of the last refresh, by path."""
        self.manifest = manifest
        self._digests: dict[str, tuple[FileSignature, str]] = {}
        self._unsaved_texts: dict[str, bytes] = {}

    @cached_property
    def entries(self) -> ManifestEntries:
        entries = self.manifest.load_entries()
        for path, digest in entries.writing.items():
            if not self._get_staging_path(path, digest).exists() and not self._has_digest(
                path, entries.written.get(path)
            ):
                entries.written[path] = digest
        entries.writing = {}
        return entries

    def is_edited(self, path: str, signature: FileSignature | None) -> bool:
        written_digest = self.entries.written.get(path)
        return signature is not None and (
            written_digest is None or self._compute_digest(path, signature) != written_digest
        )

    def has_edit(self, path: str) -> bool:
        return self.is_edited(path, disk.read_signature(self.directory, path))

    def read_merge_base(self, path: str) -> bytes:
        """Return the document at `path` as last written, or the merge base that its last save produced."""
        digest = self.entries.written.get(path)
        if digest is None:
            return b""
        return self._unsaved_texts[digest] if digest in self._unsaved_texts else self.manifest.read_merge_base(digest)

    def is_retained(self, path: str, content_digest: str | None) -> bool:
        """Whether a `Retention` applies to `path`, given the stored document's `content_digest`."""
        retention = self.entries.retained.get(path)
        if retention is None or retention.content_digest != content_digest:
            return False
        signature = disk.read_signature(self.directory, path)
        return signature is not None and (retention.is_partial or signature.is_newer_than(disk.MAX_SAVE_DURATION_NS))

    def record_ingested_edits(self, digests: Mapping[str, str], texts: Mapping[str, bytes], reported: set[str]) -> None:
        """Record that the edits in `digests` are in the log. `texts` maps digests to document contents."""
        self.entries.written.update(digests)
        self.entries.reported = reported
        self._unsaved_texts.update(texts)
        self._save_manifest()

    def prepare_refresh(self, expected_digests: Mapping[str, str], content_digests: Mapping[str, str]) -> list[str]:
        """Delete unedited files that are not in `expected_digests`, and return the paths to stage.

        `content_digests` maps each document's path to the digest of its content without markers.
        """
        self.write_errors = {}
        disk.locate_path(self.directory, "").mkdir(parents=True, exist_ok=True)
        self._delete_staged_files()
        written = self.entries.written
        if obsolete_paths := written.keys() - expected_digests.keys():
            for path in obsolete_paths:
                with self._capture_write_error(path):
                    if not self.has_edit(path):
                        disk.remove_file(self.directory, path)
                        del written[path]
            self._save_manifest()
        outdated_paths = []
        for path, digest in expected_digests.items():
            with self._capture_write_error(path):
                if self.is_retained(path, content_digests.get(path)):
                    continue
                signature = disk.read_signature(self.directory, path)
                if signature is None or (written.get(path) != digest and not self.is_edited(path, signature)):
                    outdated_paths.append(path)
        return outdated_paths

    def stage_file(self, path: str, digest: str, data: bytes) -> None:
        disk.write_durably(disk.locate_path(self.directory, self._get_staging_path(path, digest).name), data)

    def commit_staged_files(self, staged: Mapping[str, str], texts: Mapping[str, bytes]) -> None:
        self._unsaved_texts.update(texts)
        self.entries.writing = dict(staged)
        try:
            self._save_manifest()
            for path, digest in staged.items():
                with self._capture_write_error(path):
                    self._commit_staged_file(path, digest)
        finally:
            self.entries.writing = {}
        self._save_manifest()
        self._delete_staged_files()

    def _delete_staged_files(self) -> None:
        if staged_paths := list(self.directory.glob(_STAGING_PREFIX + "*")):
            self._save_manifest()  # Save first: crash recovery uses staged files to detect unfinished writes.
            for staged_path in staged_paths:
                staged_path.unlink()

    def _commit_staged_file(self, path: str, digest: str) -> None:
        target = disk.locate_path(self.directory, path)
        target.parent.mkdir(parents=True, exist_ok=True)
        # A user may have saved the file during staging.
        if not self.has_edit(path):
            disk.move_durably(self._get_staging_path(path, digest), target)
            self.entries.written[path] = digest
            self.entries.retained.pop(path, None)

    def _get_staging_path(self, path: str, digest: str) -> Path:
        return self.directory / (_STAGING_PREFIX + compute_digest(f"{digest}{path}".encode())[:16])

    def _has_digest(self, path: str, digest: str | None) -> bool:
        with suppress(RpdError):
            if signature := disk.read_signature(self.directory, path):
                return self._compute_digest(path, signature) == digest
        return digest is None

    def _compute_digest(self, path: str, signature: FileSignature) -> str:
        cached = self._digests.get(path)
        if cached and cached[0] == signature:
            return cached[1]
        is_stable = signature.is_stable()
        with disk.locate_path(self.directory, path).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        if is_stable:
            self._digests[path] = signature, digest
        return digest

    def _save_manifest(self) -> None:
        self.manifest.save_entries(self.entries, self._unsaved_texts)
        self._unsaved_texts = {}

    @contextmanager
    def _capture_write_error(self, path: str) -> Iterator[None]:
        try:
            yield
        except RpdError as error:
            self.write_errors[path] = error
        except OSError as error:
            self.write_errors[path] = build_sync_error(path, error)


def build_sync_error(subject: str, error: OSError) -> RpdError:
    return RpdError(
        "folder_unavailable",
        f"{subject} cannot be kept up to date ({error.strerror}). The session itself is saved. "
        "Check the free space and permissions of the workspace and of RPD_HOME.",
    )
