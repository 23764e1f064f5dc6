"""Slash commands that rpd answers itself, with no turn and no model request."""

import re
from collections.abc import Iterable

from rpd.errors import Invalid, NotFound
from rpd.sessions.chat_command import ChatCommand
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.sessions.session import Session
from rpd.transfer.story_markdown import escape_inline
from rpd.transports.openai.conversation import format_command_echo

_COMMAND_PATTERN = re.compile(r"/([a-z]+)(?: +(.{1,200}))?", re.IGNORECASE)


def parse_command(commands: Iterable[ChatCommand], text: str) -> tuple[ChatCommand, str] | None:
    """Return the command that `text` invokes, with its argument."""
    if match := _COMMAND_PATTERN.fullmatch(text):
        return next(((command, match[2] or "") for command in commands if command.name == match[1].lower()), None)
    return None


async def run_command(command: ChatCommand, argument: str, session: Session, viewer: Viewer) -> str:
    """Return the reply as Markdown. A refusal is a reply too, or the client would resend the command."""
    try:
        lines = await command.read_lines(session, viewer, argument)
    except (Invalid, NotFound) as error:
        lines = [error.message]
    return "\n\n".join([format_command_echo(f"/{command.name}"), *map(escape_inline, filter(None, lines))])
