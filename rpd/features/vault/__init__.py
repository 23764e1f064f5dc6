"""The owner's directory of Markdown notes. It is outside the event log and shared by all sessions with access."""

lazy from functools import partial

lazy from rpd.features.vault import health, pages, panel, routes
lazy from rpd.features.vault.contract import RECEIPT_COLLECTION
lazy from rpd.features.vault.guards import build_contract_guard, build_contract_read_hook, build_overwrite_guard
lazy from rpd.features.vault.injectors import NAME, build_index_offer
lazy from rpd.features.vault.mount import create_file_mount, has_vault_access
lazy from rpd.features.vault.service import open_vault
lazy from rpd.features.vault.tools import CHECK_TOOL_NAME, STATUS_TOOL_NAME, create_vault_tools
lazy from rpd.loop.hooks import StepHook
lazy from rpd.sessions.extensions import Extension, PerPreset
lazy from rpd.sessions.multiplayer.service_restrictions import OwnerOnlyNames
lazy from rpd.sessions.services import Services
lazy from rpd.web.assets import WebAssets
lazy from rpd.web.pages.commands import SlashCommand


def provide(services: Services) -> list[Extension]:
    vault = services.get_singleton(open_vault)
    vault_hooks = (build_overwrite_guard(vault), build_contract_read_hook(vault))
    return [
        RECEIPT_COLLECTION,
        create_file_mount(vault),
        WebAssets(__name__),
        SlashCommand("kb", STATUS_TOOL_NAME, "/static/vault/command.js", lambda: vault.find_directory() is not None),
        panel.SECTION,
        health.create_health_check(vault),
        pages.route,
        routes.route,
        *create_vault_tools(vault, lambda: services.now()),
        StepHook(NAME, partial(build_index_offer, vault)),
        PerPreset(lambda preset: vault_hooks if has_vault_access(preset) else ()),
        build_contract_guard(vault),
        OwnerOnlyNames(frozenset({NAME, STATUS_TOOL_NAME, CHECK_TOOL_NAME})),
    ]
