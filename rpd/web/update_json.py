"""The JSON form of updates, which excludes display blocks."""

from rpd.sessions.broadcaster import Update
from rpd.sessions.updates import ToolResult
from rpd.web.routing import RequestModel


class TerminalQuery(RequestModel):
    terminal: bool = False
    """Adds `terminal_lines` to each tool result: the pairs of a text and a style that `rpd play` prints."""


def to_json_value(update: Update, *, has_terminal_lines: bool = False) -> object:
    if not isinstance(update, ToolResult):
        return update
    fields = {name: value for name, value in vars(update).items() if name not in ("blocks", "secret_blocks")}
    if has_terminal_lines:
        fields["terminal_lines"] = [
            *(line for block in update.blocks for line in block.format_terminal_lines()),
            *((block.terminal_spoiler, "dim") for block in update.secret_blocks if block.terminal_spoiler),
        ]
    return fields
