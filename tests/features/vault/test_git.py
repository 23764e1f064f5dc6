import os

import pytest

from rpd.features.vault.git import GitStatus, read_git_status
from tests.support.dm_calls import write_file
from tests.support.vault import commit_all, run_git, write_files


async def test_a_vault_inside_a_repository_reports_only_its_own_changes(tmp_path):
    root = write_files(tmp_path / "repository", {"notes/Old one.md": "a", "code.py": "a"})
    assert await read_git_status(root / "notes") is None
    commit_all(root)
    write_files(root, {"notes/Old one.md": "ab", "notes/人物/新.md": "", "code.py": "ab"})
    assert await read_git_status(root / "notes") == GitStatus("main", ("Old one.md", "人物/新.md"))


@pytest.mark.skipif(os.name != "posix", reason="uses a shell script")
async def test_git_runs_none_of_the_repositorys_programs(tmp_path):
    root = write_files(tmp_path / "notes", {"a.md": "a", ".gitattributes": "*.md filter=ti=dy\n"})
    commit_all(root)
    program, marker_path = root / ".git/hooks/post-index-change", tmp_path / "ran"
    write_file(program, f"#!/bin/sh\ntouch '{marker_path}'\nexit 1\n")
    program.chmod(0o755)
    for name, value in {"core.fsmonitor": program, "filter.ti=dy.clean": program}.items():
        run_git(root, "config", name, value)
    write_file(root / "a.md", "b")
    assert await read_git_status(root) == GitStatus("main", ("a.md",))
    assert not marker_path.exists()
    run_git(root, "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}", "status")
    assert marker_path.exists()
