"""The `[vault]` table of the config file."""

import os
import shlex
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from rpd.errors import Invalid
from rpd.text import fold_text
from rpd.workspace.paths import validate_relative_path


class VaultSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    path: Path | None = None
    """None while the vault is detached; the other settings are retained."""
    contract: str = Field(default="CONTRACT.md", max_length=100)
    drafts: str = Field(default="drafts", max_length=100)
    check: tuple[str, ...] = ()
    check_seconds: float = Field(default=60, gt=0, le=600)
    index_bytes: int = Field(default=2_000, ge=300, le=50_000)

    @field_validator("path", mode="before")
    @classmethod
    def _require_absolute_path(cls, raw_value: Any) -> Any:
        if not isinstance(raw_value, str | Path):
            return raw_value
        # "Copy as path" on Windows adds the quotes.
        path = Path(os.path.expanduser(str(raw_value).strip().strip('"')))  # noqa: PTH111 (it never raises)
        if not path.is_absolute() or "\0" in str(path):
            raise ValueError("expected the directory's full path: absolute, or starting with ~")
        return path

    @field_validator("contract", "drafts")
    @classmethod
    def _validate_relative_path(cls, path: str) -> str:
        try:
            return "/".join(validate_relative_path(path.strip().removeprefix("./").removesuffix("/")))
        except Invalid:
            raise ValueError("expected a relative path inside the vault, not the vault root or a hidden path") from None

    @field_validator("check", mode="before")
    @classmethod
    def _split_command(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _reject_contract_in_drafts(self) -> VaultSettings:
        if fold_text(f"{self.contract}/").startswith(fold_text(f"{self.drafts}/")):
            raise ValueError("contract must be outside the drafts directory, which the DM writes to without approval")
        return self
