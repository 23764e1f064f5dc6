"""The campaign vault. Its status and its check are the operations `kb_status` and `kb_check`."""

from rpd.features.vault import service
from rpd.loop.tools import ToolValue
from rpd.sessions.session import Session
from rpd.web.routing import SESSION_PATH, RequestModel, RouteTable

route = RouteTable("vault")


class VaultAttachRequest(RequestModel):
    """Has no field for the check command: only the config file can name a program to run."""

    path: str | None = None
    contract: str | None = None
    drafts: str | None = None


@route("PUT", f"{SESSION_PATH}/vault")
async def attach_vault(session: Session, body: VaultAttachRequest) -> None:
    """Attaches the vault for every campaign."""
    await service.attach_vault(session.services, body.model_dump(exclude_none=True))


@route("DELETE", f"{SESSION_PATH}/vault")
async def detach_vault(session: Session) -> None:
    await service.detach_vault(session.services)


@route("POST", f"{SESSION_PATH}/vault/refresh")
async def refresh_vault(session: Session) -> ToolValue:
    return await service.refresh_vault(session)


@route("POST", f"{SESSION_PATH}/vault/forget")
async def forget_vault_contract(session: Session) -> ToolValue:
    return await service.reset_contract_marker(session)
