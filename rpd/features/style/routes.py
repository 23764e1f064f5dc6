"""The route for the workspace and global layers of table style."""

import asyncio

from rpd.errors import Invalid
from rpd.features.style import create_style_files
from rpd.features.style.tools import StyleArguments, update_style
from rpd.loop.records import Records
from rpd.loop.tools import ToolValue
from rpd.sessions.manager import Daemon
from rpd.web.routing import RouteTable

route = RouteTable("style")


@route("POST", "/api/style", operation_id="default_style")
async def configure_default_style(daemon: Daemon, body: StyleArguments) -> ToolValue:
    """Returns what `table_style` would return in a new session."""
    if body.has_changes and body.layer == "session":
        raise Invalid("layer_required", "Name a session, or choose the workspace or the global layer.")
    files = daemon.services.get_singleton(create_style_files)
    return (await asyncio.to_thread(update_style, files, body, Records(), "person")).value
