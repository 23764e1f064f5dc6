"""The slash commands of the Play page's composer."""

from collections.abc import Callable
from dataclasses import dataclass

from rpd.loop.log import SessionLog
from rpd.sessions.extensions import ExtensionBase


@dataclass(frozen=True)
class SlashCommand(ExtensionBase):
    """Needs the messages `play.commands.NAME.usage` and `play.commands.NAME.about`."""

    name: str
    tool: str = ""
    """If set, the command is enabled only in sessions that have this tool."""
    script: str = ""
    """The URL of an ES module that exports the function `name`, which receives the text after the command."""
    is_listed: Callable[[], bool] = lambda: True
    """Whether autocompletion offers it. An unlisted command still runs, so enabling it needs no page reload."""
    is_enabled: Callable[[SessionLog], bool] = lambda _log: True
    is_for_players: bool = False


CORE_COMMANDS = (
    SlashCommand("roll", "rp_random", is_for_players=True),
    SlashCommand("table", "rp_table"),
    SlashCommand("search", is_for_players=True),
    *map(SlashCommand, ("regenerate", "rewind", "fork", "stop")),
)
"""Implemented in `commands.js`."""
