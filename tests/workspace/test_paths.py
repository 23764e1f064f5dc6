from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.errors import Invalid, RpdError
from rpd.workspace import FileQuota, file_records, validate_path

TRAVERSAL_PATHS = ["", ".", "..", "../a", "a/../../b", "/a", "a//b", "a/", "..\\a", "a\\b", "C:a", "c:/a", "a\0b"]
NON_PORTABLE_PATHS = ["a:b", "why?", "a.", "a /b", "CON", "x/nul.txt", "Com1.md", "a\nb", "\udc80", "字" * 81]
EXCLUDED_PATHS = [".git/config", "a.md~", "a.md.swp", "#a.md#", "modules/a", "Modules", "a/" * 12 + "b"]


@pytest.mark.parametrize("path", TRAVERSAL_PATHS + NON_PORTABLE_PATHS + EXCLUDED_PATHS, ids=ascii)
def test_an_invalid_path_is_rejected(path):
    with pytest.raises(Invalid) as exc_info:
        validate_path(path)
    assert exc_info.value.code == "invalid_path"


@pytest.mark.parametrize("path", ["a", "notes/Act 1 (draft).md", "笔记/客栈.md", "a..b", "conan.md", "a/modules/b"])
def test_an_ordinary_path_is_allowed(path):
    assert validate_path(path) == path


@settings(derandomize=True, max_examples=300)
@given(st.lists(st.sampled_from(["a", "C", ".", "..", "/", "\\", ":", " "]), max_size=6).map("".join))
def test_an_allowed_path_resolves_identically_on_posix_and_windows(path):
    try:
        validate_path(path)
    except Invalid:
        return
    for pure_path in (PurePosixPath(path), PureWindowsPath(path)):
        assert not pure_path.anchor and ".." not in pure_path.parts and pure_path.as_posix() == path


def get_error_code(quota, path, size=1):
    with pytest.raises(RpdError) as exc_info:
        quota.reserve(path, size)
    return exc_info.value.code


@pytest.mark.parametrize(
    "path", ["notes/CAFÉ.md", "notes/cafe\u0301.md", "Notes/b", "notes", "notes/café.md/a", "BOOK"]
)
def test_a_name_that_would_collide_is_rejected(path):
    quota = FileQuota({}, reserved=["book"])
    quota.reserve("notes/café.md", 1)
    assert get_error_code(quota, path) == "name_clash"


def test_the_file_count_limit_rejects_new_files_but_allows_updates():
    quota = FileQuota({f"{number}": {"size": 1} for number in range(file_records.MAX_FILES)})
    quota.reserve("7", 100)
    assert get_error_code(quota, "new") == "too_many_files"


def test_file_size_and_total_size_are_limited():
    quota = FileQuota({"big": {"size": file_records.MAX_TOTAL_BYTES - 5}})
    assert get_error_code(quota, "a", file_records.MAX_FILE_BYTES + 1) == "file_too_large"
    quota.reserve("a", 5)
    assert get_error_code(quota, "b") == "folder_full"
