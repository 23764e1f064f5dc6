"""Read and write a session bundle, which is one zip file. All functions block."""

import zipfile
from collections.abc import Mapping, Sequence
from typing import BinaryIO

from rpd.errors import Invalid, TooLarge
from rpd.formats.archive import MEGABYTE, ZipArchive
from rpd.formats.bundle_checks import ValidateChange, validate_log, validate_records
from rpd.formats.bundle_log import MAX_LOG_BYTES, read_log, write_log
from rpd.formats.bundle_manifest import BundleManifest, build_bundle_error, read_manifest
from rpd.loop.blob_references import collect_blob_digests
from rpd.loop.events import Event
from rpd.store.blobs import compute_digest

MANIFEST_FILE_NAME = "rpd-session.json"
BACKUP_MANIFEST_FILE_NAME = "rpd-backup.json"
LOG_FILE_NAME = "log.jsonl.zst"
FILES_PREFIX, BLOBS_PREFIX = "files/", "blobs/"

MAX_BUNDLE_BYTES = 4096 * MEGABYTE
MAX_MEMBER_BYTES = 128 * MEGABYTE
MAX_MEMBERS = 200_000
MAX_DUPLICATED_BYTES = MEGABYTE // 16


def collect_required_digests(events: Sequence[Event], manifest: BundleManifest) -> set[str]:
    rows = (row for table in manifest.tables.model_dump().values() for row in table)
    return collect_blob_digests(events, rows, manifest.cover)


def is_backup(archive: ZipArchive) -> bool:
    """A backup and a bundle may each contain the other, so the topmost manifest determines the type."""
    backup_directory, bundle_directory = (
        archive.find_directory(BACKUP_MANIFEST_FILE_NAME),
        archive.find_directory(MANIFEST_FILE_NAME),
    )
    return backup_directory is not None and (bundle_directory is None or len(backup_directory) < len(bundle_directory))


def validate_bundle_size(size: int) -> None:
    if size > MAX_BUNDLE_BYTES:
        raise TooLarge(
            "bundle_too_large",
            f"A bundle can hold {MAX_BUNDLE_BYTES // MEGABYTE:,} MB. Move larger ones with `rpd backup`.",
        )


class BundleWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._size = 0

    def add_log(self, manifest: BundleManifest, events: Sequence[Event]) -> None:
        self._write_member(MANIFEST_FILE_NAME, manifest.model_dump_json(indent=1).encode())
        self._write_member(LOG_FILE_NAME, write_log(events))

    def add_content(self, data: bytes, paths: Sequence[str]) -> None:
        """Store `data` under its workspace `paths`, or under its digest if `paths` is empty."""
        names = [FILES_PREFIX + path for path in paths] or [BLOBS_PREFIX + compute_digest(data)]
        for name in names if len(data) <= MAX_DUPLICATED_BYTES else names[:1]:
            self._write_member(name, data)

    def close(self) -> None:
        self._zip.close()

    def _write_member(self, name: str, data: bytes) -> None:
        self._size += len(data)
        validate_bundle_size(self._size)
        self._zip.writestr(name, data)


class Bundle:
    """A fully validated session bundle."""

    def __init__(self, file: BinaryIO, validate_change: ValidateChange) -> None:
        self._archive = ZipArchive(file, max_bytes=MAX_BUNDLE_BYTES, max_files=MAX_MEMBERS)
        self._root_directory = _get_root_directory(self._archive)
        self.manifest = read_manifest(
            self._archive.read_member(self._root_directory + MANIFEST_FILE_NAME, MAX_MEMBER_BYTES)
        )
        self.events = read_log(self._archive.read_member(self._root_directory + LOG_FILE_NAME, MAX_LOG_BYTES))
        validate_log(self.events, self.manifest)
        self._names_by_digest, sizes = self._index_contents()
        validate_records(self.events, sizes, validate_change)
        self.digests = collect_required_digests(self.events, self.manifest)
        if missing := self.digests - sizes.keys():
            raise build_bundle_error(f"the blob {min(missing)} is missing, or no longer matches its digest")

    def read_blob(self, digest: str) -> bytes:
        return self._archive.read_member(self._names_by_digest[digest], MAX_MEMBER_BYTES)

    def _index_contents(self) -> tuple[Mapping[str, str], Mapping[str, int]]:
        """Return member names and sizes by digest. Content is identified by digest, because zip tools alter names."""
        names, sizes = {}, {}
        for name in self._archive.names:
            if name.startswith((self._root_directory + FILES_PREFIX, self._root_directory + BLOBS_PREFIX)):
                data = self._archive.read_member(name, MAX_MEMBER_BYTES)
                digest = compute_digest(data)
                names[digest], sizes[digest] = name, len(data)
        return names, sizes


def _get_root_directory(archive: ZipArchive) -> str:
    if is_backup(archive):
        raise Invalid("not_a_bundle", "This is a backup of a whole home. Restore it with `rpd restore FILE`.")
    directory = archive.find_directory(MANIFEST_FILE_NAME)
    if directory is None:
        raise Invalid("not_a_bundle", f"This zip is not a session that rpd exported: it has no {MANIFEST_FILE_NAME}.")
    return directory
