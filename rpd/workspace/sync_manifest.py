"""Record what this node last wrote to a session directory. It is stored outside the editable workspace."""

from collections.abc import Mapping
from compression import zstd
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from rpd.errors import RpdError
from rpd.workspace import disk

_INDEX_FILE_NAME = "written.json"
_SAVES_DIRECTORY = "saves"
# A window of 128 MB spans two files of the maximum size.
_DELTA_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.window_log: 27,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}


class CorruptManifestError(RpdError):
    """The manifest is unreadable. No file is written or ingested until the owner deletes it."""


@dataclass(frozen=True)
class Retention:
    """Defers rewriting a saved document, because its writer may still have the file open."""

    content_digest: str
    """Digest of the stored document after the merge. The retention ends when that digest changes."""
    is_partial: bool
    """Part of the save was rejected. If False, the retention also ends when the file stops changing."""


@dataclass
class ManifestEntries:
    written: dict[str, str] = field(default_factory=dict)
    """Digest of each path when it was last written or ingested."""
    writing: dict[str, str] = field(default_factory=dict)
    """Target digest of each path whose write is in progress."""
    reported: set[str] = field(default_factory=set)
    """Messages of the errors that have been reported and still apply."""
    retained: dict[str, Retention] = field(default_factory=dict)


class SyncManifest:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def load_entries(self) -> ManifestEntries:
        try:
            return TypeAdapter(ManifestEntries).validate_json((self._directory / _INDEX_FILE_NAME).read_bytes())
        except FileNotFoundError:
            return ManifestEntries()
        except ValidationError as error:
            raise self._build_damage_error() from error

    def save_entries(self, entries: ManifestEntries, texts: Mapping[str, bytes]) -> None:
        """Write `entries` and `texts` (keyed by digest), and delete texts that no entry references."""
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, data in {**texts, _INDEX_FILE_NAME: to_json(entries)}.items():
            disk.replace_file(self._directory / name, data)
        referenced_names = {_INDEX_FILE_NAME, _SAVES_DIRECTORY, *entries.written.values(), *entries.writing.values()}
        for path in self._directory.iterdir():
            if path.name not in referenced_names:
                path.unlink()

    def read_merge_base(self, digest: str) -> bytes:
        return (self._directory / digest).read_bytes()

    def write_save(self, revision: str, loaded: bytes, saved: bytes) -> None:
        """Store `saved`, the latest save of `revision`, as a delta against `loaded`, the revision's content."""
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._directory / _SAVES_DIRECTORY).mkdir(exist_ok=True)
        delta = zstd.compress(saved, options=_DELTA_OPTIONS, zstd_dict=_build_prefix(revision, loaded))
        disk.replace_file(self._directory / _SAVES_DIRECTORY / revision, delta)

    def read_save(self, revision: str, loaded: bytes) -> bytes | None:
        """Return the latest save of `revision`, or None if none is stored."""
        try:
            delta = (self._directory / _SAVES_DIRECTORY / revision).read_bytes()
            return zstd.decompress(delta, zstd_dict=_build_prefix(revision, loaded))
        except FileNotFoundError:
            return None
        except zstd.ZstdError as error:
            raise self._build_damage_error() from error

    def _build_damage_error(self) -> CorruptManifestError:
        message = f"rpd cannot tell which files were edited: {self._directory} is damaged. Delete it."
        return CorruptManifestError("damaged_ledger", message)


def _build_prefix(revision: str, loaded: bytes) -> tuple[zstd.ZstdDict, int]:
    # `revision` provides the 8 bytes that a dictionary needs at least.
    return zstd.ZstdDict(revision.encode() + loaded, is_raw=True).as_prefix
