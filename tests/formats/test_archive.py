import io
import stat
import struct
import tracemalloc
import zipfile

import pytest

from rpd.errors import RpdError
from rpd.formats.archive import ZipArchive
from tests.support.cards import build_zip


def open_archive(data, max_bytes=1000, max_files=5):
    return ZipArchive(io.BytesIO(data), max_bytes=max_bytes, max_files=max_files)


def get_error_code(data, name="a", max_bytes=1000):
    with pytest.raises(RpdError) as exc_info:
        open_archive(data).read_member(name, max_bytes)
    return exc_info.value.code


def test_member_paths_are_normalized():
    archive = open_archive(build_zip({"./top/a": b"1", "top\\sub\\a": b"2", "top/sub/": b""}))
    assert archive.names == ["top/a", "top/sub/a"]
    assert archive.find_directory("a") == "top/"
    assert archive.find_directory("b") is None
    assert archive.read_member("top/sub/a", 10) == b"2"


@pytest.mark.parametrize("name", ["../a", "x/../../a", "/a", "..\\a", "C:\\a", "C:a", "\\\\host\\share\\a"])
def test_path_traversal_is_rejected(name):
    assert get_error_code(build_zip({"a": b"", name: b""})) == "archive_escapes"


def test_a_symbolic_link_is_rejected():
    link = zipfile.ZipInfo("a")
    link.external_attr = stat.S_IFLNK << 16
    assert get_error_code(build_zip({link: b"elsewhere"})) == "archive_escapes"


def test_size_and_count_limits_are_enforced():
    assert get_error_code(build_zip({"a": bytes(600), "b": bytes(600)})) == "archive_too_large"
    assert get_error_code(build_zip({"a": bytes(600)}), max_bytes=599) == "archive_too_large"
    assert get_error_code(build_zip(dict.fromkeys("abcdef", b""))) == "archive_too_large"


def test_a_file_that_understates_its_size_is_not_inflated():
    size = 20_000_000
    data = build_zip({"a": bytes(size)}).replace(struct.pack("<I", size), struct.pack("<I", 10))
    tracemalloc.start()
    code = get_error_code(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == "broken_archive"
    assert peak < size / 10


def test_damage_duplicates_and_missing_files_are_reported():
    assert get_error_code(build_zip({"a": b"1"})[:-30]) == "broken_archive"
    assert get_error_code(build_zip({"a": b"1", "./a": b"2"})) == "broken_archive"
    assert get_error_code(build_zip({"b": b"1"})) == "broken_archive"


def test_compression_that_cannot_be_bounded_is_rejected():
    assert get_error_code(build_zip({"a": b"1"}, zipfile.ZIP_BZIP2)) == "unsupported_archive"
