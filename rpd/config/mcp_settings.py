"""One `[mcp.NAME]` table of the config file."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator


class McpServerSettings(BaseModel):
    """`args` and `url` often contain keys, so they are excluded from the repr."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    command: str | None = Field(None, min_length=1)
    args: list[str] = Field([], repr=False)
    env: dict[str, SecretStr] = {}

    url: str | None = Field(None, pattern=r"(?i)^https?://", repr=False)
    headers: dict[str, SecretStr] = {}

    timeout: float = Field(120, gt=0, le=3600)
    """The timeout in seconds for one call, and for server start-up."""

    @model_validator(mode="after")
    def _require_single_transport(self) -> Self:
        is_stdio = self.command and not (self.url or self.headers)
        is_http = self.url and not (self.command or self.args or self.env)
        if not (is_stdio or is_http):
            raise ValueError("set either command (with args and env) or url (with headers)")
        return self
