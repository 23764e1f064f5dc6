"""Fixtures for a small vault and a game that has it attached."""

import subprocess

import pytest

from rpd.features.vault.directory import VaultDirectory
from tests.support.dm_calls import write_file

VAULT_FILES = {
    "CONTRACT.md": "One person to a note.\n",
    "People/Odo.md": "# Odo\nA stooped ferryman at [[Ford]].\n",
    "Places/Coast/Ford.md": "# The ford\nAsk [[Maud]].\n",
    "drafts/Storm.md": "Perhaps a storm.\n",
    ".obsidian/app.json": "{}",
}
PRESET = 'extends = "dm"\nallow = ["shell_*"]'


@pytest.fixture
def vault_directory(tmp_path, home):
    write_file(home / "presets/dm/preset.toml", PRESET)
    return write_files(tmp_path / "Salt Coast", VAULT_FILES)


@pytest.fixture
async def vault_game(vault_directory, game):
    await game.rpd.request_json("PUT", f"{game.path}/vault", {"path": str(vault_directory)})
    return game


def write_files(root, files):
    for path, text in files.items():
        write_file(root / path, text)
    return root


def build_vault_directory(root):
    home_directory = root.parent / "home"
    return VaultDirectory(root, "CONTRACT.md", "drafts", (), 60, 2_000, home_directory, home_directory / "workspace")


def run_git(root, *arguments):
    author = ["-c", "user.name=Kira", "-c", "user.email=kira@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *author, *arguments], cwd=root, check=True, capture_output=True)


def commit_all(root):
    for arguments in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Notes"]):
        run_git(root, *arguments)
