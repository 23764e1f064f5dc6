"""`rpd import`."""

import asyncio
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from rpd.client.files import translate_file_errors
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.http import SESSIONS_PATH
lazy from rpd.errors import RpdError

commands = typer.Typer()

# Control characters in a card's name could move the cursor or set the terminal title.
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")


@commands.command("import")
def import_files(
    files: Annotated[
        list[Path], typer.Argument(exists=True, dir_okay=False, help="Cards, lorebooks, chats or tables.")
    ],
    session: Annotated[
        str | None, typer.Option(help="A title, an id or its start, or `last`. A new session by default.")
    ] = None,
) -> None:
    """Import files into one session, in order. It stops at the first that is refused."""
    asyncio.run(_upload_files(files, session))


async def _upload_files(files: list[Path], session: str | None) -> None:

    async with connect_to_daemon() as client:
        session_id = (
            await client.resolve_session_id(session) if session else (await client.post_json(SESSIONS_PATH))["id"]
        )
        session_path = f"{SESSIONS_PATH}/{session_id}"
        for index, path in enumerate(files):
            try:
                with translate_file_errors():
                    data = await asyncio.to_thread(path.read_bytes)
                report = await client.post_json(f"{session_path}/import", data, name=path.name)
            except RpdError as error:
                if not (session or index):
                    await client.request_json("DELETE", session_path)
                raise RpdError(
                    error.code, _replace_control_characters(f"{path} was not imported. {error.message}")
                ) from None
            if not index:
                print(f"Session {session_id}")
            print(*map(_replace_control_characters, _format_import_report(report)), sep="\n")


def _format_import_report(report: dict[str, Any]) -> Iterator[str]:
    added = {**report["added"], "files": len(report["added"]["files"])}
    counts = ", ".join(f"{category}: {count:,}" for category, count in added.items() if count)
    category = " ".join(filter(None, [report["kind"], report["format"]]))
    yield f"{report['name']} ({category}): added {counts or 'nothing'}"
    yield from (f"  - {note['message']}" for note in report["notes"])


def _replace_control_characters(line: str) -> str:
    return _CONTROL_CHARACTER_PATTERN.sub("\ufffd", line)
