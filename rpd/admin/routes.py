"""Routes for `rpd doctor` and `rpd report`."""

import asyncio
from io import BytesIO

from aiohttp import web

from rpd.admin.doctor.running import check_daemon
from rpd.admin.report.dashboard import Dashboard
from rpd.admin.report.usage_statistics import UsageStatistics, collect_statistics
from rpd.sessions.health_checks import DoctorFinding
from rpd.sessions.manager import Daemon
from rpd.sessions.session import Session
from rpd.transfer.exports import ExportFile
from rpd.web.api.exports import create_download_response
from rpd.web.rendering import render_fragment
from rpd.web.routing import SESSION_PATH, RequestModel, RouteTable

route = RouteTable("diagnostics")


class DoctorRequest(RequestModel):
    picture: bool = False


@route("POST", "/api/doctor")
async def run_doctor(daemon: Daemon, body: DoctorRequest) -> dict[str, list[DoctorFinding]]:
    """Makes real model requests."""
    return {"findings": await check_daemon(daemon.services, generate_image=body.picture)}


@route("GET", "/api/report", operation_id="report_on_all")
async def download_global_report(request: web.Request, daemon: Daemon) -> web.Response:
    return await _render_report(request, await collect_statistics(daemon.services))


@route("GET", f"{SESSION_PATH}/report", operation_id="report_on_session")
async def download_session_report(request: web.Request, session: Session) -> web.Response:
    return await _render_report(request, await collect_statistics(session.services, session.row))


async def _render_report(request: web.Request, statistics: UsageStatistics) -> web.Response:
    """Return the report as a download, because the app's Content-Security-Policy would block its inline styles."""
    html = await asyncio.to_thread(
        lambda: render_fragment(request, "report.html", board=Dashboard(statistics)).encode()
    )
    return create_download_response(ExportFile("rpd-report.html", "text/html; charset=utf-8", BytesIO(html)))
