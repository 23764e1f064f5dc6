"""`rpd` and `rpd serve`."""

import asyncio
import signal
import sys
import threading
import webbrowser
from collections.abc import Coroutine
from contextlib import suppress
from typing import Annotated, Any
lazy from importlib import metadata

import typer

lazy from rpd.config.settings import load_settings
lazy from rpd.daemon.lifecycle import open_daemon
lazy from rpd.daemon.logs import capture_library_logs, configure_logs
lazy from rpd.daemon.process_tuning import configure_process, run_periodic_gc
lazy from rpd.web.app import discover_routes, serve_http
lazy from rpd.web.health import drain_tasks

commands = typer.Typer()

HostOption = Annotated[str | None, typer.Option(help="The address to listen on. Loopback by default.")]
PortOption = Annotated[int | None, typer.Option(help="The port to listen on.")]
ModelNameOption = Annotated[str | None, typer.Option(help="provider:name, or demo for the scripted DM.")]
VersionOption = Annotated[bool, typer.Option("--version", help="Print the version and exit.")]


def serve_and_open(
    context: typer.Context,
    host: HostOption = None,
    port: PortOption = None,
    model: ModelNameOption = None,
    version: VersionOption = False,
) -> None:
    """An AI game master for tabletop role-play. With no command, it serves and opens the browser."""
    if version:
        print(f"rpd {metadata.version('rpd')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        asyncio.run(_run_server(open_browser=True, host=host, port=port, model=model))


@commands.command("serve")
def serve_app(host: HostOption = None, port: PortOption = None, model: ModelNameOption = None) -> None:
    """Serve the web app and the API."""
    asyncio.run(_run_server(open_browser=False, host=host, port=port, model=model))


async def _run_server(*, open_browser: bool, host: str | None, port: int | None, model: str | None) -> None:

    configure_process()

    list(discover_routes())  # Import routes now, or they would contend with the model SDK imports.
    configure_logs(load_settings().log_format)
    capture_library_logs()
    signals: asyncio.Queue[int] = asyncio.Queue()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        with suppress(NotImplementedError):  # Windows has only Ctrl+C, which cancels this task.
            asyncio.get_running_loop().add_signal_handler(signal_number, signals.put_nowait, signal_number)
    async with open_daemon(host=host, port=port, model=model) as daemon, serve_http(daemon) as url:
        daemon.services.run_in_background(run_periodic_gc(daemon.services))
        login_url = (url / "login").with_query(token=daemon.config.token)
        print(f"rpd is running at {url}", flush=True)
        # Non-TTY output is usually logged, and logs must not contain the token.
        print(
            f"Log in: {login_url}" if open_browser or sys.stdout.isatty() else "`rpd link` prints the login link.",
            flush=True,
        )
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[str(login_url)], daemon=True).start()
        if await signals.get() == signal.SIGTERM:
            await _wait_for_first(drain_tasks(daemon), signals.get())


async def _wait_for_first(*coroutines: Coroutine[Any, Any, object]) -> None:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
