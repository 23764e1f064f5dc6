"""The terminal client's command `/sheet`."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

lazy from rpd.loop.tools import ToolValue

COMMAND = "/sheet"
HELP_LINE = "/sheet [NAME]   Show a character sheet, in a campaign with a ruleset."


async def run_command(request_json: Callable[[str, str], Awaitable[ToolValue]], argument: str) -> str:
    return "\n".join((await request_json("GET", f"sheet?{urlencode({'character': argument})}"))["lines"])
