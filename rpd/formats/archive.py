"""Read an untrusted zip archive in memory. Nothing is extracted to disk."""

import io
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PureWindowsPath
from shutil import copyfileobj
from typing import BinaryIO

from rpd.errors import Invalid, TooLarge

MEGABYTE = 2**20
# zipfile inflates its other methods with no bound on the output.
BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class ZipArchive:
    """A zip archive, validated on opening. `max_bytes` limits the total decompressed size."""

    def __init__(self, file: BinaryIO, *, max_bytes: int, max_files: int) -> None:
        with _translate_zip_errors():
            self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        if len(members) > max_files:
            raise TooLarge("archive_too_large", f"The archive holds more than {max_files:,} files.")
        _validate_size("The archive", sum(member.file_size for member in members), max_bytes)
        self._members: dict[str, zipfile.ZipInfo] = {}
        for member in members:
            name = _validate_member_name(member)
            if member.filename.endswith(("/", "\\")):
                continue
            if name in self._members:
                raise Invalid("broken_archive", f"The archive holds {name[:100]!r} twice. Zip it again.")
            self._members[name] = member

    @property
    def names(self) -> list[str]:
        """Every file, as a relative path with forward slashes."""
        return list(self._members)

    def find_directory(self, name: str) -> str | None:
        """Return the directory prefix of the topmost file called `name`. Re-zipping often adds a directory."""
        paths = (path for path in self._members if path == name or path.endswith(f"/{name}"))
        return min((path.removesuffix(name) for path in paths), key=len, default=None)

    def read_member(self, name: str, max_bytes: int) -> bytes:
        member = self._members.get(name)
        if member is None:
            raise Invalid("broken_archive", f"The archive lacks {name[:100]!r}. Export it again.")
        _validate_size(f"{name[:100]!r} in the archive", member.file_size, max_bytes)
        if member.compress_type not in BOUNDED_METHODS or member.flag_bits & 1:
            raise Invalid(
                "unsupported_archive",
                "The archive has a password or unusual compression. Zip it again as an ordinary zip.",
            )
        content = io.BytesIO()
        # A chunked copy stops at the declared size, even if the actual size is larger.
        with _translate_zip_errors(), self._zip.open(member) as source:
            copyfileobj(source, content)
        return content.getvalue()


def _validate_member_name(member: zipfile.ZipInfo) -> str:
    path = PureWindowsPath(member.filename)  # Parses both separators, and drive letters.
    if path.anchor or ".." in path.parts or stat.S_ISLNK(member.external_attr >> 16):
        raise Invalid(
            "archive_escapes",
            f"{member.filename[:100]!r} in the archive points outside its folder. Get another copy.",
        )
    return path.as_posix()


def _validate_size(subject: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLarge("archive_too_large", f"{subject} inflates past the limit of {max_bytes / MEGABYTE:g} MB.")


@contextmanager
def _translate_zip_errors() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OverflowError,
        ValueError,
    ) as error:
        raise Invalid("broken_archive", "The archive is damaged or cut off. Download it again.") from error
