"""The option of commands whose output bypasses the `hide_spoilers` rule."""

from typing import Annotated

import typer

ShowSpoilers = Annotated[
    bool,
    typer.Option("--show-spoilers", help="Include whispers and secrets although hide_spoilers is on."),
]
