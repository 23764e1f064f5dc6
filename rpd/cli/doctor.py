"""`rpd doctor`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

import typer

from rpd.features import import_feature_modules
lazy from rpd.admin.doctor.files import check_startup, explain_startup_error
lazy from rpd.admin.doctor.running import check_without_daemon
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.screen import escape_control_characters
lazy from rpd.errors import RpdError
lazy from rpd.sessions.health_checks import DoctorFinding, HealthCheck, format_count

commands = typer.Typer()

STATE_LABELS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "failed": ("FAIL", "red")}
AREA_WIDTH = 10


@commands.command("doctor")
def run_doctor(
    picture: Annotated[
        bool, typer.Option("--picture", help="Also make one picture, which the provider may bill.")
    ] = False,
) -> None:
    """Check the home, database, models, MCP servers and hooks, and say how to fix what fails."""

    failure_count = asyncio.run(_print_findings(_iter_findings(picture)))
    print(f"\n{format_count(failure_count, 'check')} failed." if failure_count else "\nNothing failed.")
    if failure_count:
        raise typer.Exit(1)


async def _print_findings(findings: AsyncIterator[DoctorFinding]) -> int:
    failure_count = 0
    async for finding in findings:
        label, colour = STATE_LABELS[finding.state]
        summary = escape_control_characters(finding.summary)
        typer.echo(f"{typer.style(f'{label:4}', colour)}  {finding.area:{AREA_WIDTH}}  {summary}")
        if finding.fix:
            typer.echo(f"{'':4}  {'':{AREA_WIDTH}}  Fix: {escape_control_characters(finding.fix)}")
        failure_count += finding.state == "failed"
    return failure_count


async def _iter_findings(generate_image: bool) -> AsyncIterator[DoctorFinding]:
    settings, home_findings = await asyncio.to_thread(check_startup)
    for finding in home_findings:
        yield finding
    # Starting the daemon would write to a corrupt database.
    if all(finding.state != "failed" for finding in home_findings):
        try:
            for finding in await _request_daemon_checks(generate_image):
                yield finding
            return
        except RpdError as error:
            yield explain_startup_error(error)
    if settings:
        for finding in await check_without_daemon(settings, _load_offline_checks(), generate_image=generate_image):
            yield finding


async def _request_daemon_checks(generate_image: bool) -> list[DoctorFinding]:
    async with connect_to_daemon() as client:
        response = await client.post_json("/api/doctor", {"picture": generate_image})
    return [DoctorFinding(**finding) for finding in response["findings"]]


def _load_offline_checks() -> list[HealthCheck]:
    return [module.OFFLINE_CHECK for module in import_feature_modules("health") if hasattr(module, "OFFLINE_CHECK")]
