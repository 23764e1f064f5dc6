"""A file cache under RPD_HOME/cache. Every entry can be regenerated, so I/O errors are never raised."""

from contextlib import suppress
from pathlib import Path

import structlog

from rpd.config.home import replace_private_file
from rpd.store.blobs import compute_digest

logger = structlog.get_logger()


class FileCache:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def read_entry(self, key: str) -> bytes | None:
        try:
            return self._get_path(key).read_bytes()
        except OSError:
            return None

    def write_entry(self, key: str, data: bytes) -> None:
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            replace_private_file(self._get_path(key), data)
        except OSError as error:
            logger.warning("cache_not_written", reason=error.strerror)

    def remove_entry(self, key: str) -> None:
        with suppress(OSError):
            self._get_path(key).unlink()

    def _get_path(self, key: str) -> Path:
        return self._directory / compute_digest(key.encode(errors="backslashreplace"))
