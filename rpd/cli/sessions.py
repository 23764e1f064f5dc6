"""`rpd sessions` and `rpd undelete`."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

import typer

lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.http import SESSIONS_PATH
lazy from rpd.client.screen import TerminalWriter

commands = typer.Typer()


@commands.command("sessions")
def list_sessions(
    archived: Annotated[bool, typer.Option("--archived", help="List the archive.")] = False,
    deleted: Annotated[bool, typer.Option("--deleted", help="List what `rpd undelete` can restore.")] = False,
) -> None:
    """List the sessions, most recently played first."""
    if archived and deleted:
        raise typer.BadParameter("--archived and --deleted are mutually exclusive.")
    time_field, time_heading = ("deleted_at", "Deleted") if deleted else ("played_at", "Last played")
    rows = [
        (
            session["id"],
            session["preset"],
            str(session["turn"]),
            _format_local_time(session[time_field]),
            session["title"],
        )
        for session in asyncio.run(_fetch_sessions(archived, deleted))
    ]
    if rows:
        TerminalWriter().print_table(("Id", "Preset", "Turns", time_heading, "Title"), rows)
    elif deleted:
        print("There are no deleted sessions.")
    else:
        print("The archive is empty." if archived else "There are no sessions. `rpd play` starts one.")


@commands.command("undelete")
def undelete_session(
    session: Annotated[str, typer.Argument(help="A title, an id or its start, or `last` (deleted last).")],
) -> None:
    """Restore a deleted session. `rpd sessions --deleted` lists them."""
    print(f"Restored the session {asyncio.run(_request_undelete(session))}")


async def _request_undelete(name: str) -> str:
    async with connect_to_daemon() as client:
        session_id = await client.resolve_session_id(name, deleted=True)
        await client.post_json(f"{SESSIONS_PATH}/{session_id}/undelete")
        return session_id


async def _fetch_sessions(archived: bool, deleted: bool) -> list[dict[str, Any]]:
    async with connect_to_daemon() as client:
        return await client.list_sessions(archived=archived, deleted=deleted)


def _format_local_time(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp):%Y-%m-%d %H:%M}"
