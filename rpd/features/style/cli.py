"""`rpd style`."""

import asyncio
from typing import Annotated, Any

import typer

from rpd.errors import Invalid
from rpd.features.style.dials import DIALS, NAMED_STYLES
lazy from rpd.client.http import SESSIONS_PATH, DaemonConnector
lazy from rpd.client.screen import TerminalWriter
lazy from rpd.features.style.tools import format_outcome_notes

commands = typer.Typer()


@commands.command("style")
def configure_style(
    context: typer.Context,
    settings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=VALUE]...",
            help=f"A dial from 1 to 5 ({', '.join(DIALS)}), "
            f"style ({', '.join(NAMED_STYLES)}) or level (full, brief, off).",
        ),
    ] = None,
    session: Annotated[
        str | None, typer.Option(help="A title, an id or its start. The last played by default.")
    ] = None,
    layer: Annotated[str, typer.Option(help="session, workspace or global.")] = "session",
    line: Annotated[list[str] | None, typer.Option(help="A topic to leave out.")] = None,
    veil: Annotated[list[str] | None, typer.Option(help="A topic to keep off stage.")] = None,
    lift: Annotated[list[str] | None, typer.Option(help="A line or veil to remove.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Forget the layer's dials and level.")] = False,
) -> None:
    """Show or change how the DM runs the table."""
    arguments = {"layer": layer, "line": line, "veil": veil, "lift": lift, "reset": reset}
    if session is None and layer.lower() == "session":
        session = "last"
    _print_style(asyncio.run(_post_style(context.obj, session, arguments | dict(map(_parse_setting, settings or ())))))


def _parse_setting(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not value:
        raise Invalid("invalid_arguments", f"Write {text!r} as NAME=VALUE, such as pace=4 or style=gritty.")
    return name.lower(), value


async def _post_style(connect_to_daemon: DaemonConnector, session: str | None, arguments: dict[str, Any]) -> Any:
    async with connect_to_daemon() as client:
        if session is None:
            return await client.post_json("/api/style", arguments)
        return await client.post_json(
            f"{SESSIONS_PATH}/{await client.resolve_session_id(session)}/ops/table_style", arguments
        )


def _print_style(style: dict[str, Any]) -> None:
    screen, sources = TerminalWriter(), style["sources"]
    for note in format_outcome_notes(style):
        screen.print_line(note)
    rows = [
        (
            dial,
            f"{dial_value} {DIALS[dial][dial_value].brief if dial_value in DIALS[dial] else 'usual'}",
            sources.get(dial, ""),
        )
        for dial, dial_value in style["dials"].items()
    ]
    rows += [("style", style["style"] or "custom", ""), ("level", style["level"], sources.get("level", ""))]
    rows += [(limit["kind"], limit["topic"], limit["layer"]) for limit in style["limits"]]
    screen.print_table(("Setting", "Value", "Layer"), rows)
