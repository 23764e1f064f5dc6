"""The status of the MCP servers."""

from rpd.features.mcp.server import ServerStatus
from rpd.features.mcp.service import McpServers
from rpd.sessions.manager import Daemon
from rpd.web.routing import RouteTable

route = RouteTable("operating")


@route("GET", "/api/mcp")
async def list_mcp_servers(daemon: Daemon) -> dict[str, list[ServerStatus]]:
    """Responds after a connection attempt to each server has finished."""
    return {"servers": await daemon.services.get_singleton(McpServers).wait_for_statuses()}
