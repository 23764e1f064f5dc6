"""`rpd play`."""

import asyncio
from typing import Annotated

import typer

lazy from rpd.cli.terminal.game import play_session

commands = typer.Typer()


@commands.command("play")
def play_in_terminal(
    session: Annotated[
        str | None, typer.Argument(help="A title, an id or its start, or `last`. A new game if left out.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="The preset of a new game.")] = None,
) -> None:
    """Play in the terminal."""

    if session and preset:
        raise typer.BadParameter("A session keeps its preset. Leave out SESSION to start a new one.")
    asyncio.run(play_session(session, preset))
