"""Reports the vault in `rpd doctor`."""

import asyncio

from rpd.config.settings import CONFIG_FILE
from rpd.errors import RpdError
from rpd.features.vault.watcher import Vault
from rpd.sessions.health_checks import DoctorFinding, HealthCheck, report_failure, report_note, report_ok


def create_health_check(vault: Vault) -> HealthCheck:
    return HealthCheck(lambda _context: asyncio.to_thread(lambda: [_check_vault(vault)]), sort_order=70)


def _check_vault(vault: Vault) -> DoctorFinding:
    directory = vault.find_directory()
    if directory is None:
        return report_ok("Vault", "None is attached.")
    try:
        if (directory.resolve_root() / directory.resolve_path(directory.contract)).is_file():
            return report_ok("Vault", f"{directory.path} is attached.")
        fix = f"Write its rules in {directory.contract}."
        return report_note("Vault", f"{directory.path} has no contract, so the DM can write only drafts.", fix)
    except RpdError as error:
        return report_failure("Vault", error.message, f"Correct `path` under [vault] in {CONFIG_FILE}, or remove it.")
