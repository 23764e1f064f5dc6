"""Presets: directories with a `preset.toml` and Markdown files, built in or under RPD_HOME. Reads block."""

import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rpd.errors import Invalid, NotFound

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The presets are inside the package in a wheel, and beside it in a checkout.
BUILTIN_PRESETS_DIRECTORY = (
    _PACKAGE_DIRECTORY / "presets"
    if (_PACKAGE_DIRECTORY / "presets").is_dir()
    else _PACKAGE_DIRECTORY.parent / "presets"
)
DEFAULT_PRESET = "dm"
INHERIT_MARKER = "..."
MARKDOWN_FIELDS = ("persona", "lean_persona", "summary")


class Preset(BaseModel):
    """Stored with each session, so add fields only with defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    name: str
    description: str = ""
    persona: str = Field(min_length=1)
    lean_persona: str = ""
    """Replaces `persona` in a small context window."""
    summary: str = "Summarise this conversation, keeping all that you would need in order to carry on."
    tools: tuple[str, ...] = ()
    on_demand: tuple[str, ...] = ()
    """The tools that requests name but do not define."""
    allow: tuple[str, ...] = ()
    """Global tools, by name or by a pattern with `*`."""
    injectors: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    documents: tuple[str, ...] = ()
    max_steps: int = Field(24, ge=1, le=200)

    def is_tool_allowed(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.allow)


class PresetLoader:
    def __init__(self, home: Path) -> None:
        self._roots = (home / "presets", BUILTIN_PRESETS_DIRECTORY)

    def list_ids(self) -> list[str]:
        return sorted({directory.name for directory in self._list_directories()})

    def load_preset(self, preset_id: str) -> Preset:
        """Read the files on every call, so that changes apply without a restart."""
        try:
            return Preset.model_validate(self._read_values(preset_id, ()) | {"id": preset_id})
        except ValidationError as error:
            cause = Invalid.from_validation(error).message
        except (ValueError, OSError) as error:
            cause = str(error)
        raise Invalid("invalid_preset", f"The preset {preset_id} cannot be used: {cause}.")

    def _read_values(self, preset_id: str, visited_directories: Sequence[Path]) -> dict[str, Any]:
        # Skipping `visited_directories` lets the owner's `dm` extend the built-in `dm`.
        directories = (
            candidate
            for candidate in self._list_directories()
            if candidate.name == preset_id and candidate not in visited_directories
        )
        directory = next(directories, None)
        if directory is None:
            known_ids = ", ".join(self.list_ids())
            raise NotFound("preset_not_found", f"There is no preset {preset_id!r}. Choose from: {known_ids}.")
        values = {"name": preset_id} | tomllib.loads((directory / "preset.toml").read_text("utf-8-sig"))
        for field_name in MARKDOWN_FIELDS:
            if (path := directory / f"{field_name}.md").exists():
                values[field_name] = path.read_text("utf-8-sig").strip()
        base = values.pop("extends", None)
        return (
            _merge_with_base(self._read_values(str(base), [*visited_directories, directory]), values)
            if base
            else values
        )

    def _list_directories(self) -> list[Path]:
        return [path.parent for root in self._roots for path in sorted(root.glob("*/preset.toml"))]


def _merge_with_base(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """Apply `overrides` to `base`. In a list, "..." expands to the entries of the base list."""
    # The base's `lean_persona` abridges the base's `persona`, so it is not inherited without it.
    values = base | ({"lean_persona": ""} if "persona" in overrides else {}) | overrides
    for key, entries in overrides.items():
        if isinstance(entries, list) and INHERIT_MARKER in entries:
            index = entries.index(INHERIT_MARKER)
            values[key] = [*entries[:index], *base.get(key, ()), *entries[index + 1 :]]
    return values
