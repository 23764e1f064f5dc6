"""Finds the daemon that runs on this home, or runs one inside the command."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

lazy import aiohttp
lazy import structlog

from rpd.client.http import DaemonAccess, DaemonClient, open_daemon_client
from rpd.errors import Conflict
lazy from rpd.config.home import ADDRESS_FILE, lock_home, read_secrets
lazy from rpd.config.settings import load_settings
lazy from rpd.daemon.lifecycle import open_daemon
lazy from rpd.daemon.logs import configure_logs
lazy from rpd.web.app import serve_http

DISCOVERY_TIMEOUT_SECONDS = 15.0
POLL_INTERVAL_SECONDS = 0.1


async def find_running_daemon() -> DaemonAccess | None:
    """Return None if no process holds the home's lock. Waits for a daemon that is starting or stopping."""
    settings = await asyncio.to_thread(load_settings)
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCOVERY_TIMEOUT_SECONDS):
            while await asyncio.to_thread(_is_home_locked, settings.home):
                url = await asyncio.to_thread(_read_daemon_url, settings.home)
                stored_secrets = await asyncio.to_thread(read_secrets, settings.home)
                if url and stored_secrets and await _is_rpd(url):
                    return DaemonAccess(
                        url, settings.token.get_secret_value() if settings.token else stored_secrets.token
                    )
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
            return None
    message = f"Another rpd is using {settings.home}, but does not answer. Stop it, and try again."
    raise Conflict("home_in_use", message)


@asynccontextmanager
async def connect_to_daemon() -> AsyncIterator[DaemonClient]:
    """Connect to the daemon running on this home, or run one in-process until the context exits."""
    async with AsyncExitStack() as stack:
        while not (access := await find_running_daemon()):
            with suppress(Conflict):  # Another command acquired the lock first; connect to its daemon.
                access = await stack.enter_async_context(_start_daemon())
                break
        yield await stack.enter_async_context(open_daemon_client(access))


@asynccontextmanager
async def _start_daemon() -> AsyncIterator[DaemonAccess]:
    log_config = structlog.get_config()
    configure_logs("text", "error")
    try:
        async with open_daemon(host="127.0.0.1", port=0) as daemon, serve_http(daemon) as url:
            yield DaemonAccess(str(url), daemon.config.token)
    finally:
        structlog.configure(**log_config)


def _is_home_locked(home: Path) -> bool:
    try:
        lock = lock_home(home)
    except Conflict:
        return True
    (home / ADDRESS_FILE).unlink(missing_ok=True)
    lock.release()
    return False


def _read_daemon_url(home: Path) -> str | None:
    try:
        return (home / ADDRESS_FILE).read_text()
    except FileNotFoundError:
        return None


async def _is_rpd(url: str) -> bool:
    """Probe `url` without the token, because another program may have bound the port since."""
    try:
        async with aiohttp.request("GET", f"{url}/api/sessions", allow_redirects=False) as response:
            match await response.json():
                case {"error": {"code": "unauthorized"}}:
                    return True
    except aiohttp.ClientError, ValueError:
        pass
    return False
