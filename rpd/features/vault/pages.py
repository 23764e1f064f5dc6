"""The dialog for `/kb` and for the panel's vault check."""

from typing import Literal

from aiohttp import web

from rpd.features.vault import service
from rpd.features.vault.tools import CHECK_TOOL_NAME, STATUS_TOOL_NAME
from rpd.sessions.session import Session
from rpd.web.rendering import render_page
from rpd.web.routing import RouteTable

route = RouteTable()


@route("POST", "/play/{session}/vault/{action}")
async def show_vault_report(
    request: web.Request, session: Session, action: Literal["status", "check", "refresh", "forget"]
) -> web.Response:
    match action:
        case "refresh":
            value = await service.refresh_vault(session)
        case "forget":
            value = await service.reset_contract_marker(session)
        case _:
            value = await session.run_tool(CHECK_TOOL_NAME if action == "check" else STATUS_TOOL_NAME)
    return render_page(request, "vault/dialog.html", action=action, value=value)
