"""`rpd report`."""

import asyncio
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.http import SESSIONS_PATH

commands = typer.Typer()


@commands.command("report")
def save_report(
    session: Annotated[
        str | None, typer.Argument(help="A title, an id or its start, or `last`. Every session by default.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. Named after the time by default.")
    ] = None,
) -> None:
    """Save a page of plots of tokens, cost, caching, tools, guards and dice. It holds no story text."""
    path = output or Path(f"rpd-report-{datetime.now():%Y%m%d-%H%M%S}.html")
    asyncio.run(_download_report(session, path))
    print(f"Saved {path}")


async def _download_report(session: str | None, path: Path) -> None:
    async with connect_to_daemon() as client:
        base_path = "/api" if session is None else f"{SESSIONS_PATH}/{await client.resolve_session_id(session)}"
        async with client.open_download(f"{base_path}/report") as download:
            await download.save_file(path)
