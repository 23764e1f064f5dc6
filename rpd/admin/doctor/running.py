"""Runs the core checks and each `HealthCheck`, with or without a daemon."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, func, select

from rpd.admin.doctor.files import check_presets
from rpd.admin.doctor.hooks import check_hooks
from rpd.admin.doctor.models import check_models
from rpd.config.config import DaemonConfig
from rpd.config.presets import Preset, PresetLoader
from rpd.config.settings import Settings
from rpd.errors import RpdError
from rpd.sessions.health_checks import DoctorContext, DoctorFinding, HealthCheck, format_count, report_note, report_ok
from rpd.sessions.services import Services
from rpd.store.tables import sessions

MODELS_SORT_ORDER, PRESETS_SORT_ORDER, HOOKS_SORT_ORDER = 10, 30, 90


async def check_daemon(services: Services, *, generate_image: bool) -> list[DoctorFinding]:
    valid_presets: list[Preset] = []

    def resolve_preset(preset: Preset) -> None:
        services.registry.resolve_scope(preset)
        valid_presets.append(preset)

    preset_findings = await asyncio.to_thread(list, check_presets(services.presets, resolve_preset))
    context = DoctorContext(services.config.settings, services.config, valid_presets, generate_image)
    checks = [
        *services.registry.list_extensions(HealthCheck),
        HealthCheck(lambda context: check_hooks(services, context.presets), HOOKS_SORT_ORDER),
    ]
    return [await services.database.run_read(_check_database), *await _run_checks(checks, context, preset_findings)]


async def check_without_daemon(
    settings: Settings, checks: Sequence[HealthCheck], *, generate_image: bool
) -> list[DoctorFinding]:
    config = None
    with suppress(RpdError, OSError):  # The home check already reports why the keys are unreadable.
        config = await asyncio.to_thread(DaemonConfig, {})
    preset_findings = await asyncio.to_thread(list, check_presets(PresetLoader(settings.home), None))
    findings = await _run_checks(checks, DoctorContext(settings, config, (), generate_image), preset_findings)
    skipped = "MCP servers, the vault and hooks" if config else "Models, MCP servers, the vault and hooks"
    return [*findings, report_note("Daemon", f"{skipped} cannot be checked until the failures above are fixed.")]


async def _run_checks(
    checks: Sequence[HealthCheck], context: DoctorContext, preset_findings: Sequence[DoctorFinding]
) -> list[DoctorFinding]:
    results = [(PRESETS_SORT_ORDER, preset_findings)]
    if context.config:
        results.append((MODELS_SORT_ORDER, await check_models(context.config)))
    results += [(check.sort_order, await check.diagnose(context)) for check in checks]
    return [finding for _, findings in sorted(results, key=lambda result: result[0]) for finding in findings]


def _check_database(connection: Connection) -> DoctorFinding:
    count_query = select(func.count()).where(sessions.c.deleted_at.is_(None))
    engine = "SQLite" if connection.dialect.name == "sqlite" else "PostgreSQL"
    return report_ok(
        "Database", f"{engine} is up to date, with {format_count(connection.scalar(count_query) or 0, 'session')}."
    )
