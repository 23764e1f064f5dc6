"""Load skill directories in the Agent Skills format (agentskills.io). Every function blocks."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

lazy import yaml

from rpd.config.settings import Settings
from rpd.errors import Invalid, NotFound, RpdError, TooLarge
from rpd.sizes import MEGABYTE, format_megabytes
from rpd.text import BOM, fold_text, truncate_text
from rpd.workspace import disk
from rpd.workspace.file_records import decode_text
from rpd.workspace.paths import is_ignored, validate_relative_path

SKILLS_DIRECTORY = "skills"
BUILTIN_SKILLS_PATH = Path(__file__).parent / "shipped"
MAIN_FILE = "SKILL.md"
MAX_NAME_LENGTH = 64
MAX_DESCRIPTION_LENGTH = 1_024
MAX_HEADER_LENGTH = 16_000
MAX_FILE_BYTES = MEGABYTE
MAX_NAME_LIST_TOKENS = 300

_FENCE = re.compile(r"^---[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    directory: Path

    def list_resource_files(self) -> list[str]:
        return sorted(
            path for path in disk.scan_directory(self.directory).files if fold_text(path) != fold_text(MAIN_FILE)
        )

    def read_resource(self, path: str) -> str:
        return _read_skill_file(self.directory, path)


@dataclass(frozen=True)
class InvalidSkill:
    name: str
    directory: Path
    message: str


class SkillLoader:
    """Reads the skill directories on every call, so that an edit needs no restart."""

    def __init__(self, roots: Sequence[Path]) -> None:
        """A skill in a later item of `roots` overrides an earlier skill with the same name."""
        self._roots = roots

    def load_skills(self) -> tuple[list[Skill], list[InvalidSkill]]:
        """Return the valid and the invalid skills, each sorted by name."""
        skills, problems = [], []
        for name, directory in self._list_directories().items():
            try:
                skills.append(_load_directory(directory))
            except RpdError as error:
                problems.append(InvalidSkill(name, directory, error.message))
        return skills, problems

    def load_skill(self, name: str) -> Skill:
        directories = self._list_directories()
        directory = directories.get(name) or directories.get(fold_text(name))
        if directory is None:
            available_names = truncate_text(", ".join(directories), MAX_NAME_LIST_TOKENS)
            raise NotFound("skill_not_found", f"There is no skill {name!r}. Choose from: {available_names}.")
        return _load_directory(directory)

    def _list_directories(self) -> dict[str, Path]:
        directories = {path.name: path for root in self._roots for path in root.glob("*") if path.is_dir()}
        return {name: directories[name] for name in sorted(directories) if not is_ignored(name)}


def _load_directory(directory: Path) -> Skill:
    # The skill directory itself may be a symlink. Symlinks inside it are never followed.
    real_path = directory.resolve()
    try:
        main_file_name = next(
            (path.name for path in real_path.glob("*") if fold_text(path.name) == fold_text(MAIN_FILE)), MAIN_FILE
        )
        return Skill(
            directory.name, *_parse_main_file(directory.name, _read_skill_file(real_path, main_file_name)), real_path
        )
    except (RpdError, ValueError) as error:
        raise Invalid("invalid_skill", f"The skill {directory.name} cannot be used: {error}") from error


def _read_skill_file(directory: Path, path: str) -> str:
    validate_relative_path(path)
    try:
        signature = disk.read_signature(directory, path)
        if signature is None:
            raise NotFound("file_not_found", f"{path} is not in the skill's folder.")
        if signature.size > MAX_FILE_BYTES:
            raise TooLarge("file_too_large", f"{path} is over {format_megabytes(MAX_FILE_BYTES)}. Split it up.")
        text = decode_text(path, disk.read_relative_file(directory, path))
    except OSError as error:
        raise disk.build_read_error(path, error) from error
    return text.removeprefix(BOM).replace("\r\n", "\n")


def _parse_main_file(directory_name: str, text: str) -> tuple[str, str]:
    """Return the description and the instructions in `text`."""
    parts = _FENCE.split(text, maxsplit=2)
    if len(parts) < 3 or parts[0].strip():
        raise ValueError(f"{MAIN_FILE} must begin with a name and a description between two lines of ---.")
    fields = _parse_front_matter(parts[1])
    name, description = fields.get("name", ""), " ".join(fields.get("description", "").split())
    if name != directory_name:
        raise ValueError(f"Its name must be that of its folder, so write `name: {directory_name}`.")
    if len(name) > MAX_NAME_LENGTH or name != name.lower() or not all(map(str.isalnum, name.split("-"))):
        raise ValueError(f"Name it in up to {MAX_NAME_LENGTH} lower-case letters, digits and single hyphens.")
    if not 0 < len(description) <= MAX_DESCRIPTION_LENGTH:
        raise ValueError(f"Give it a description of 1 to {MAX_DESCRIPTION_LENGTH:,} characters.")
    return description, parts[2].strip()


@lru_cache(maxsize=256)  # Every new session reads every skill.
def _parse_front_matter(header: str) -> Mapping[str, str]:
    if len(header) > MAX_HEADER_LENGTH:
        raise ValueError(f"Shorten its front matter to {MAX_HEADER_LENGTH:,} characters.")
    try:
        # BaseLoader builds only strings, lists and dicts, so a name such as 1984 stays a string.
        fields = yaml.load(header, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError("Its front matter is not YAML. Put quotes around a value with a colon.") from error
    entries = fields.items() if isinstance(fields, dict) else ()
    return {key: value for key, value in entries if isinstance(value, str)}


def create_skill_loader(settings: Settings) -> SkillLoader:
    return SkillLoader(
        [BUILTIN_SKILLS_PATH, settings.home / SKILLS_DIRECTORY, settings.workspace_directory / SKILLS_DIRECTORY]
    )
