"""The terminal client's command `/kb`."""

from collections.abc import Awaitable, Callable

from rpd.errors import Invalid
lazy from rpd.features.vault.tools import CHECK_TOOL_NAME, STATUS_TOOL_NAME, render_check, render_status
lazy from rpd.loop.tools import ToolValue

COMMAND = "/kb"
HELP_LINE = "/kb [ACTION]    The vault of notes: status, check, refresh or forget."


async def run_command(request_json: Callable[[str, str], Awaitable[ToolValue]], argument: str) -> str:
    paths_by_action = {
        "status": f"ops/{STATUS_TOOL_NAME}",
        "check": f"ops/{CHECK_TOOL_NAME}",
        "refresh": "vault/refresh",
        "forget": "vault/forget",
    }
    action = argument.lower() or "status"
    if action not in paths_by_action:
        raise Invalid("unknown_action", f"Write {COMMAND} and one of: {', '.join(paths_by_action)}.")
    value = await request_json("POST", paths_by_action[action])
    return render_check(value) if action == "check" else render_status(value)
