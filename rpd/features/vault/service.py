"""Attaches and detaches the daemon's vault, and resets a session's contract-read marker."""

import asyncio
from collections.abc import Mapping
from typing import Any

from rpd.config.settings import Settings
from rpd.config.vault_settings import VaultSettings
from rpd.errors import Invalid
from rpd.features.vault.contract import READ_RECEIPTS
from rpd.features.vault.directory import VaultDirectory
from rpd.features.vault.tools import STATUS_TOOL_NAME
from rpd.features.vault.watcher import Vault
from rpd.loop.events import UserOperationEvent
from rpd.loop.records import Change
from rpd.loop.tools import ToolValue
from rpd.sessions.services import Services
from rpd.sessions.session import Session


def open_vault(services: Services) -> Vault:
    config = services.config
    vault = Vault(lambda: _build_vault_directory(config.settings, config.settings.vault))
    services.run_in_background(vault.poll_directory())
    return vault


async def attach_vault(services: Services, overrides: Mapping[str, str]) -> None:
    """Attach the vault. Settings absent from `overrides` keep their values."""
    values = _dump_vault_settings(services) | dict(overrides)
    directory = _build_vault_directory(services.config.settings, VaultSettings.model_validate(values))
    if directory is None:
        raise Invalid("invalid_request", "path is required: set it to a directory of notes.")
    await asyncio.to_thread(directory.resolve_root)
    await services.config.update_settings({"vault": values | {"path": str(directory.path)}})


async def detach_vault(services: Services) -> None:
    retained_values = {name: value for name, value in _dump_vault_settings(services).items() if name != "path"}
    await services.config.update_settings({"vault": retained_values or None})


async def refresh_vault(session: Session) -> ToolValue:
    session.services.get_singleton(open_vault).is_index_stale = True
    return await session.run_tool(STATUS_TOOL_NAME)


async def reset_contract_marker(session: Session) -> ToolValue:
    async with session.log.write_lock:
        if session.id in session.log.state.records[READ_RECEIPTS]:
            await session.log.append_events(UserOperationEvent("kb_forget", {}, (Change(READ_RECEIPTS, session.id),)))
    return await session.run_tool(STATUS_TOOL_NAME)


def _dump_vault_settings(services: Services) -> dict[str, Any]:
    return (services.config.settings.vault or VaultSettings()).model_dump(mode="json", exclude_defaults=True)


def _build_vault_directory(settings: Settings, vault: VaultSettings | None) -> VaultDirectory | None:
    if vault is None or vault.path is None:
        return None
    return VaultDirectory(
        path=vault.path,
        contract=vault.contract,
        drafts=vault.drafts,
        check_command=vault.check,
        check_timeout_seconds=vault.check_seconds,
        max_index_bytes=vault.index_bytes,
        home=settings.home,
        workspace=settings.workspace_directory,
    )
