"""MCP servers from the configuration, as global tools."""

lazy from rpd.features.mcp.health import create_health_check
lazy from rpd.features.mcp.routes import route
lazy from rpd.features.mcp.service import McpServers
lazy from rpd.sessions.extensions import Extension, GlobalTools
lazy from rpd.sessions.services import Services


def provide(services: Services) -> list[Extension]:
    servers = services.get_singleton(McpServers)
    return [route, GlobalTools(servers.list_tools), create_health_check(servers)]
