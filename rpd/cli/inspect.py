"""`rpd inspect`."""

import asyncio
import json
from typing import Annotated, Any

import typer

from rpd.cli.spoilers import ShowSpoilers
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.cli.terminal.inspection import show_inspection
lazy from rpd.client.http import SESSIONS_PATH
lazy from rpd.client.screen import TerminalWriter, escape_control_characters

commands = typer.Typer()


@commands.command("inspect")
def inspect_turn(
    session: Annotated[str, typer.Argument(help="A title, an id or its start, or `last`.")],
    turn: Annotated[int | None, typer.Option(min=1, help="The latest by default.")] = None,
    step: Annotated[int, typer.Option(min=1, help="Which of the turn's requests.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print it all as JSON.")] = False,
    show_spoilers: ShowSpoilers = False,
) -> None:
    """Show what the model was sent, what was injected and why, and what was cut."""

    inspection = asyncio.run(_fetch_inspection(session, turn, step, show_spoilers=show_spoilers))
    if as_json:
        print(escape_control_characters(json.dumps(inspection, indent=2, ensure_ascii=False)))
    else:
        show_inspection(TerminalWriter(), inspection)


async def _fetch_inspection(session: str, turn: int | None, step: int, *, show_spoilers: bool) -> Any:
    async with connect_to_daemon() as client:
        return await client.get_json(
            f"{SESSIONS_PATH}/{await client.resolve_session_id(session)}/inspect",
            turn=turn,
            step=step,
            show_spoilers=show_spoilers,
        )
