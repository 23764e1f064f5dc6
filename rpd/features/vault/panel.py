"""The vault's attachment form and status."""

from rpd.config.vault_settings import VaultSettings
from rpd.features.vault.contract import READ_RECEIPTS
from rpd.features.vault.injectors import NAME
from rpd.features.vault.tools import STATUS_TOOL_NAME
from rpd.tools.session import SESSION_TOOL
from rpd.web.pages.panel.section import PanelSection, SectionContext, TemplateValues


async def load_vault_status(context: SectionContext) -> TemplateValues:
    session = context.session
    settings = session.services.config.settings.vault or VaultSettings()
    is_enabled = NAME in session.preset.injectors and STATUS_TOOL_NAME in session.agent.tools
    return {"settings": settings, "status": await session.run_tool(STATUS_TOOL_NAME) if is_enabled else None}


SECTION = PanelSection(
    name="vault",
    template="vault/panel.html",
    group="campaign",
    sort_order=32,
    owner_only=True,
    load=load_vault_status,
    watches=(READ_RECEIPTS, "turn_ended"),
    tool=SESSION_TOOL.name,
    script="/static/vault/panel.js",
)
