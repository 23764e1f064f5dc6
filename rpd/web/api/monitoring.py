"""Readiness and metrics."""

from aiohttp import hdrs, web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from rpd.sessions.manager import Daemon
from rpd.sessions.task_tracker import TaskTracker
from rpd.web.health import check_ready
from rpd.web.routing import ANYONE, DAEMON, RouteTable


class MetricsRoutes(RouteTable):
    def register_routes(self, app: web.Application) -> None:
        super().register_routes(app)
        app.on_response_prepare.append(_count_response)


route = MetricsRoutes("operating")


@route("GET", "/readyz", roles=ANYONE, operation_id="readiness")
async def get_readiness(daemon: Daemon) -> dict[str, str]:
    await check_ready(daemon)
    return {"status": "ready"}


@route("GET", "/metrics")
async def get_metrics(daemon: Daemon) -> web.Response:
    registry = daemon.services.get_singleton(TaskTracker).metrics.registry
    return web.Response(body=generate_latest(registry), headers={hdrs.CONTENT_TYPE: CONTENT_TYPE_PLAIN_0_0_4})


async def _count_response(request: web.Request, response: web.StreamResponse) -> None:
    """Labels come from the matched route, so that requests cannot create new label values."""
    route = request.match_info.route
    method, pattern = (route.method, route.resource.canonical) if route.resource else ("", "unknown")
    response_counter = request.app[DAEMON].services.get_singleton(TaskTracker).metrics.responses
    response_counter.labels(method, pattern, response.status).inc()
