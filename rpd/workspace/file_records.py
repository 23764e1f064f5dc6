"""Records of a session's files, and their count and size limits."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from rpd.errors import Conflict, Invalid, TooLarge
from rpd.loop.records import Change, RecordsByKey
from rpd.sizes import MEGABYTE, format_megabytes
from rpd.store.blobs import compute_digest
from rpd.text import fold_text
from rpd.workspace.paths import validate_path

FILES = "files"
MAX_FILE_BYTES = 32 * MEGABYTE
MAX_TOTAL_BYTES = 256 * MEGABYTE
MAX_FILES = 1_000


def build_file_change(path: str, data: bytes) -> Change:
    """Return the change for `path`. The caller must store `data` as the blob `change.value["blob"]`."""
    return Change(FILES, path, {"blob": compute_digest(data), "size": len(data)})


def validate_file_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise TooLarge("file_too_large", f"{path} is over {format_megabytes(MAX_FILE_BYTES)}. Split it up.")


def is_text(data: bytes) -> bool:
    # NUL bytes are valid UTF-8, but occur only in UTF-16, binary and partially written files.
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def decode_text(path: str, data: bytes) -> str:
    if is_text(data):
        return data.decode()
    raise Invalid("not_text", f"{path} is not UTF-8 text. If it holds text, save it again as UTF-8.")


class FileQuota:
    """Enforces the name, count and size limits as files are added to a session."""

    def __init__(self, files: RecordsByKey, reserved: Iterable[str] = ()) -> None:
        self._sizes = {path: record["size"] for path, record in files.items()}
        self._total_bytes = sum(self._sizes.values())
        self._names_by_key = {
            _normalize_name(name): name for path in (*files, *reserved) for name in _iter_path_prefixes(path)
        }

    def reserve(self, path: str, size: int) -> None:
        """Count a new or changed file of `size` bytes. Raise if `path` is invalid or a limit is exceeded."""
        validate_path(path)
        validate_file_size(path, size)
        for name in _iter_path_prefixes(path):
            if (other := self._names_by_key.get(_normalize_name(name), name)) != name:
                message = f"{path} clashes with {other}, which exists. Use that name, or quite another."
                raise Conflict("name_clash", message)
        if path not in self._sizes and len(self._sizes) >= MAX_FILES:
            raise TooLarge("too_many_files", f"{path} does not fit: a session keeps {MAX_FILES:,} files.")
        total = self._total_bytes + size - self._sizes.get(path, 0)
        if total > MAX_TOTAL_BYTES:
            message = f"{path} does not fit: a session keeps {format_megabytes(MAX_TOTAL_BYTES)} of files."
            raise TooLarge("folder_full", message)
        self._sizes[path], self._total_bytes = size, total
        self._names_by_key.update((_normalize_name(name), name) for name in _iter_path_prefixes(path))


def _iter_path_prefixes(path: str) -> Iterator[str]:
    """For "a/b/c": "a/", "a/b/" and "a/b/c"."""
    yield from accumulate(directory + "/" for directory in path.split("/")[:-1])
    yield path


def _normalize_name(name: str) -> str:
    return fold_text(name.removesuffix("/"))
