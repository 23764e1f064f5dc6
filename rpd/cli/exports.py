"""`rpd export`."""

import asyncio
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rpd.cli.spoilers import ShowSpoilers
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.http import SESSIONS_PATH

commands = typer.Typer()


class ExportKind(StrEnum):
    bundle = "bundle"
    story = "story"
    chat = "chat"
    lore = "lore"
    character = "character"


@commands.command("export")
def export_session(
    session: Annotated[str, typer.Argument(help="A title, an id or its start, or `last`.")],
    kind: Annotated[
        ExportKind, typer.Option("--as", help="A bundle is the whole session, for `rpd restore`.")
    ] = ExportKind.bundle,
    name: Annotated[str | None, typer.Option(help="Which character, with --as character.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A new file. Named after the session by default.")
    ] = None,
    show_spoilers: ShowSpoilers = False,
) -> None:
    """Save a session as a bundle, or its story, chat, lore or a character for other programs."""
    if (kind is ExportKind.character) != (name is not None):
        raise typer.BadParameter("--as character and --name go together.")
    print(f"Saved {asyncio.run(_download_export(session, kind, name, output, show_spoilers=show_spoilers))}")


async def _download_export(
    session: str, kind: ExportKind, name: str | None, output: Path | None, *, show_spoilers: bool
) -> Path:
    async with connect_to_daemon() as client:
        export_url = f"{SESSIONS_PATH}/{await client.resolve_session_id(session)}/export/{kind}"
        async with client.open_download(export_url, name=name, show_spoilers=show_spoilers) as download:
            path = output or Path(download.filename or kind)
            await download.save_file(path)
    return path
