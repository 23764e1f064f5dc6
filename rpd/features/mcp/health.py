"""Reports the MCP servers in `rpd doctor` and in the readiness check."""

from collections.abc import Sequence

from rpd.config.presets import Preset
from rpd.config.settings import CONFIG_FILE
from rpd.features.mcp.server import ServerStatus
from rpd.features.mcp.service import McpServers
from rpd.sessions.health_checks import (
    DoctorContext,
    DoctorFinding,
    HealthCheck,
    format_count,
    report_failure,
    report_note,
    report_ok,
)


def create_health_check(servers: McpServers) -> HealthCheck:
    async def check_servers(context: DoctorContext) -> list[DoctorFinding]:
        findings = [_check_server(status, context.presets) for status in await servers.wait_for_statuses()]
        return findings or [report_ok("MCP", "No server is set.")]

    def get_startup_blocker() -> str | None:
        return "rpd is waiting for an MCP server's tools." if servers.is_starting else None

    return HealthCheck(check_servers, 60, get_startup_blocker)


def _check_server(server: ServerStatus, presets: Sequence[Preset]) -> DoctorFinding:
    if server.state != "connected":
        fix = f"Check [mcp.{server.name}] in {CONFIG_FILE} and that the server runs. Then restart rpd."
        return report_failure("MCP", f"The server {server.name} {server.problem}.", fix)
    summary = f"{server.name} is connected, with {format_count(len(server.tools), 'tool')}."
    if any(preset.is_tool_allowed(tool) for preset in presets for tool in server.tools):
        return report_ok("MCP", summary)
    return report_note("MCP", f"{summary} No preset allows any.", "Name them in a preset's `allow` list.")
