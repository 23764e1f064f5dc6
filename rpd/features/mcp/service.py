"""The configured MCP servers of one daemon."""

import asyncio
from typing import Any

from rpd.features.mcp.server import McpToolProvider, ServerStatus
from rpd.loop.tools import Tool
from rpd.sessions.services import Services


class McpServers:
    """Obtain the instance with `services.get_singleton(McpServers)`."""

    def __init__(self, services: Services) -> None:
        self._servers = [McpToolProvider(services, *entry) for entry in services.config.settings.mcp.items()]
        for server in self._servers:
            services.run_in_background(server.supervisor.run_reconnect_loop())

    def list_tools(self) -> list[Tool[Any]]:
        return [tool for server in self._servers for tool in server.tools]

    @property
    def is_starting(self) -> bool:
        """Whether any server is still starting and has no tools yet."""
        return any(not server.tools and server.supervisor.state == "starting" for server in self._servers)

    async def wait_for_statuses(self) -> list[ServerStatus]:
        """Return each server's status after its first connection attempt."""
        await asyncio.gather(*(server.supervisor.first_attempt_done.wait() for server in self._servers))
        return [server.status for server in self._servers]
