"""The `rp_config` tool: global settings that a game may need. They are outside the log and do not rewind."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic import Field

from rpd.errors import Invalid
from rpd.game.macros import MAX_VALUE_LENGTH, parse_macro_name
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext


class GlobalSettings(Protocol):
    @property
    def cards_directory(self) -> Path: ...

    @property
    def macros(self) -> Mapping[str, str]: ...


class GlobalConfig(Protocol):
    @property
    def settings(self) -> GlobalSettings: ...

    async def update_settings(self, values: Mapping[str, Any]) -> None: ...


class ConfigArguments(Arguments):
    actions_by_field = frozendict(cards_root="set", macro_value="set")

    action: Literal["get", "set"]
    cards_root: str | None = Field(default=None, max_length=4096, pattern=r"^[^\x00]*$")
    macro_name: str | None = Field(default=None, min_length=1, max_length=64)
    macro_value: str | None = Field(default=None, max_length=MAX_VALUE_LENGTH)


def create_config_tool(config: GlobalConfig) -> Tool[ConfigArguments]:
    async def run_tool(arguments: ConfigArguments, _context: ToolContext) -> Outcome:
        if arguments.action == "set":
            await update_config(config, arguments)
        return Outcome({"cards_root": str(config.settings.cards_directory), "macros": dict(config.settings.macros)})

    description = "Global card folder and default macros for new campaigns. set needs the owner's approval."
    return Tool(
        "rp_config",
        description,
        ConfigArguments,
        run_tool,
        is_owner_only=lambda _arguments: True,
        listed_parameters=("action",),
    )


async def update_config(config: GlobalConfig, arguments: ConfigArguments) -> None:
    values: dict[str, Any] = {}
    if arguments.cards_root is not None:
        values["cards_root"] = arguments.cards_root.strip() or None
    if arguments.macro_name is not None and arguments.macro_value is not None:
        macros = {**config.settings.macros, parse_macro_name(arguments.macro_name): arguments.macro_value}
        values["macros"] = {name: value for name, value in macros.items() if value}
    elif arguments.macro_name or arguments.macro_value or not values:
        message = "Give cards_root, or macro_name with macro_value. An empty value clears."
        raise Invalid("invalid_arguments", message)
    await config.update_settings(values)
