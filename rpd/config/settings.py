"""The owner's settings. Precedence: flags, then the environment, then the config file."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, PositiveFloat, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from rpd.config.mcp_settings import McpServerSettings
from rpd.config.vault_settings import VaultSettings
from rpd.errors import Invalid
from rpd.game.macros import parse_macro_name
from rpd.providers.endpoint import ToolMode

CONFIG_FILE = "config.toml"
MIN_CONTEXT_TOKENS = 2048
# Desktop apps and browser extensions use custom schemes, such as tauri://localhost.
_APP_ORIGIN = re.compile(r"(?!https?:)([a-z][a-z0-9+.-]*://[\w.:-]+)/?", re.IGNORECASE)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RPD_", env_ignore_empty=True, extra="forbid", frozen=True)

    home: Path = Field(default_factory=lambda: user_data_path("rpd", appauthor=False))
    token: SecretStr | None = None

    host: str = "127.0.0.1"
    port: int = Field(8417, ge=0, le=65535)
    public_url: str | None = None
    """The origin at which browsers reach rpd."""
    allowed_hosts: list[str] = Field(default_factory=list)
    cors_origins: list[str] = Field(default_factory=list)
    database_url: SecretStr | None = None
    log_format: Literal["text", "json"] = "text"

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    context_tokens: int | None = Field(None, ge=MIN_CONTEXT_TOKENS)
    tool_mode: ToolMode | None = None

    fallback_model: str | None = None
    fallback_base_url: str | None = None
    fallback_api_key: SecretStr | None = None
    fallback_tool_mode: ToolMode | None = None

    embedding_model: str | None = None
    embedding_base_url: str | None = None
    embedding_api_key: SecretStr | None = None

    image_model: str | None = None
    image_base_url: str | None = None
    image_api_key: SecretStr | None = None
    vision: bool | None = None
    """Whether the chat model accepts images. Overrides detection."""

    mcp: dict[str, McpServerSettings] = Field(default_factory=dict)
    vault: VaultSettings | None = None

    narration_check: Literal["on", "report", "off"] = "on"
    """`report` logs each catch and changes nothing."""
    record_narrated_changes: bool = True
    """Whether a side request records the items, locations and people that the model narrated and did not record."""

    spending_cap: PositiveFloat | None = None
    """US dollars per campaign."""
    workspace: Path | None = None
    cards_root: Path | None = None
    macros: dict[str, str] = Field(default_factory=dict)

    @field_validator("home", "workspace", "cards_root")
    @classmethod
    def _expand_home(cls, path: Path | None) -> Path | None:
        return path and path.expanduser()

    @field_validator("public_url")
    @classmethod
    def _normalize_public_url(cls, text: str | None) -> str | None:
        return None if text is None else _normalize_web_origin(text)

    @field_validator("cors_origins")
    @classmethod
    def _normalize_cors_origins(cls, texts: list[str]) -> list[str]:
        return [
            match[1].lower() if (match := _APP_ORIGIN.fullmatch(text)) else _normalize_web_origin(text)
            for text in texts
        ]

    @field_validator("allowed_hosts")
    @classmethod
    def _validate_host_names(cls, names: list[str]) -> list[str]:
        if any({"/", ":", "*"} & set(name) for name in names):
            raise ValueError("write each like rpd.example.com, with no scheme, port or wildcard")
        return names

    @field_validator("macros")
    @classmethod
    def _normalize_macro_names(cls, macros: dict[str, str]) -> dict[str, str]:
        return {parse_macro_name(name): value for name, value in macros.items()}

    @property
    def workspace_directory(self) -> Path:
        return (self.home / (self.workspace or "workspace")).absolute()

    @property
    def cards_directory(self) -> Path:
        return self.workspace_directory / (self.cards_root or "rp-cards")


def _normalize_web_origin(text: str) -> str:
    """Return `text` in the form of a browser's `Origin` header."""
    with suppress(ValidationError):
        url = HttpUrl(text)
        if url.path == "/" and not (url.username or url.password or {"?", "#", "*"} & set(text)):
            return str(url).removesuffix("/")
    raise ValueError("write it like https://example.com or http://192.168.1.5:8417, with no path or wildcard")


def get_fixed_values(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values from `flags` and the environment, which the config file cannot override."""
    try:
        from_environment = EnvSettingsSource(Settings)()
    except SettingsError as error:
        raise Invalid("invalid_settings", f"Write lists and tables as JSON: {error}.") from error
    return from_environment | {name: value for name, value in flags.items() if value is not None}


def load_settings(**flags: Any) -> Settings:
    fixed = get_fixed_values(flags)
    home = validate_settings(fixed).home.absolute()
    return validate_settings(read_config(home / CONFIG_FILE) | fixed | {"home": home})


def read_config(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (ValueError, OSError) as error:
        raise Invalid("invalid_settings", f"{path} cannot be read: {error}") from error
    return {name.lower(): value for name, value in values.items()}


def validate_settings(values: Mapping[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        cause = Invalid.from_validation(error).message
        raise Invalid("invalid_settings", f"Invalid setting: {cause}.") from None
