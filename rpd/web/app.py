"""The aiohttp application, and a server that runs it."""

import asyncio
import pkgutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib import import_module

from aiohttp import web
from yarl import URL

from rpd.config.home import ADDRESS_FILE, write_private_text
from rpd.errors import RpdError
from rpd.sessions.manager import Daemon
from rpd.web import api, pages
from rpd.web.access import check_access
from rpd.web.assets import ASSETS, WebAssets
from rpd.web.error_handling import handle_errors
from rpd.web.origins import LOOPBACK_BY_WILDCARD, add_cors_headers
from rpd.web.routing import ANYONE, DAEMON, ROUTES, RouteTable

MAX_BODY_BYTES = 16 * 2**20
SHUTDOWN_TIMEOUT_SECONDS = 2.0
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

route = RouteTable("app")


@route("GET", "/healthz", roles=ANYONE, operation_id="health")
async def get_health() -> dict[str, str]:
    return {"status": "ok"}


def discover_routes() -> Iterator[RouteTable]:
    """Yield the `route` attribute of this module and of each module in `api` and `pages`."""
    yield route
    for package in (api, pages):
        for module_info in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            yield getattr(import_module(module_info.name), "route", RouteTable())


def create_app(daemon: Daemon) -> web.Application:
    app = web.Application(middlewares=[handle_errors, check_access], client_max_size=MAX_BODY_BYTES)
    app[DAEMON] = daemon
    registry = daemon.services.registry
    app[ASSETS] = tuple(registry.list_extensions(WebAssets))
    app[ROUTES] = {}
    for group in (*discover_routes(), *registry.list_extensions(RouteTable)):
        group.register_routes(app)
    app.on_response_prepare.extend([_add_security_headers, add_cors_headers])
    app.on_shutdown.append(_close_sessions)
    return app


@asynccontextmanager
async def serve_http(daemon: Daemon) -> AsyncIterator[URL]:
    """Listen on the configured host and port, and write the URL to `ADDRESS_FILE` for the CLI."""
    settings = daemon.config.settings
    # `handler_cancellation` ends a disconnected client's stream. Turns run in separate tasks, so they continue.
    runner = web.AppRunner(
        create_app(daemon), access_log=None, handler_cancellation=True, shutdown_timeout=SHUTDOWN_TIMEOUT_SECONDS
    )
    await runner.setup()
    try:
        await _start_site(web.TCPSite(runner, settings.host, settings.port))
        host = LOOPBACK_BY_WILDCARD.get(settings.host, settings.host)
        url = URL.build(scheme="http", host=host, port=runner.addresses[0][1])
        await asyncio.to_thread(write_private_text, settings.home / ADDRESS_FILE, str(url))
        yield url
    finally:
        await runner.cleanup()


async def _start_site(site: web.TCPSite) -> None:
    try:
        await site.start()
    except OSError as error:
        message = f"rpd cannot listen on {site.name} ({error.strerror}). Choose another --port or --host."
        raise RpdError("cannot_listen", message) from error


async def _add_security_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


async def _close_sessions(app: web.Application) -> None:
    await app[DAEMON].close_sessions()
