"""The extension for a slash command that rpd answers in a chat client, with no turn and no model request."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from rpd.loop.log import SessionLog
from rpd.sessions.extensions import ExtensionBase
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session


@dataclass(frozen=True)
class ChatCommand(ExtensionBase):
    name: str
    is_enabled: Callable[[SessionLog], bool]
    """If false, the text is an ordinary message."""
    read_lines: Callable[[Session, Viewer, str], Awaitable[list[str]]]
    """Takes the text after the command, and returns lines of plain text."""
