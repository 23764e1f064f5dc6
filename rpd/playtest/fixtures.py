"""Copy a script's preset, skills and vault to the temporary home, so that runs cannot modify them. Blocks."""

import shutil
from pathlib import Path

from rpd.errors import Invalid, NotFound
from rpd.features.skills.loader import SKILLS_DIRECTORY as SKILLS


def install_preset(preset: str, script_directory: Path, home: Path) -> str:
    """Install `preset` and return its id. Sibling presets are copied too, because it may extend one."""
    if Path(preset).name == preset:
        return preset
    source = (script_directory / preset).resolve()
    if not (source / "preset.toml").is_file():
        raise NotFound("preset_not_found", f"{script_directory / preset} holds no preset.toml.")
    for preset_file in source.parent.glob("*/preset.toml"):
        target = home / "presets" / preset_file.parent.name
        target.mkdir(parents=True)
        for file in (preset_file, *preset_file.parent.glob("*.md")):
            shutil.copy(file, target)
    return source.name


def install_skills(source: Path, home: Path) -> None:
    """Install from `source`, which is a skill directory or a directory of them."""
    skill_files = [*source.glob("SKILL.md")] or [*source.glob("*/SKILL.md")]
    if not skill_files:
        raise NotFound("skill_not_found", f"{source} contains no SKILL.md, either directly or in a subdirectory.")
    for file in skill_files:
        _copy_directory(file.parent, home / SKILLS)


def copy_vault(source: Path, home: Path) -> Path:
    if not source.is_dir():
        raise NotFound("vault_not_found", f"The vault {source} is not a directory.")
    return _copy_directory(source, home.parent / "vault")


def _copy_directory(source: Path, parent: Path) -> Path:
    """Copy `source` into `parent` without hidden files. Symlinks are preserved, so rpd handles them as usual."""
    if parent.resolve().is_relative_to(source.resolve()):
        raise Invalid(
            "folder_too_wide", f"{source} contains the playtest's temporary home. Specify one of its subdirectories."
        )
    target = parent / (source.resolve().name if source.name in ("", "..") else source.name)
    try:
        return shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".*"))
    except FileExistsError as error:
        raise Invalid("name_taken", f"Two directories are named {target.name}. Remove or rename one.") from error
    except OSError as error:
        raise NotFound("file_failed", f"{source} cannot be copied: {error}") from error
