"""`rpd playtest` and `rpd record`."""

import asyncio
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated
lazy import json

import typer

from rpd.cli.spoilers import ShowSpoilers
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.cli.terminal.playtests import TerminalPlaytestReport
lazy from rpd.client.files import create_file_atomically, translate_file_errors
lazy from rpd.client.http import SESSIONS_PATH
lazy from rpd.daemon.logs import configure_logs
lazy from rpd.errors import Conflict
lazy from rpd.playtest.html_report import render_html_report
lazy from rpd.playtest.junit import render_junit_xml
lazy from rpd.playtest.live import open_live_models
lazy from rpd.playtest.loading import CONDUCT_DIRECTORY, build_json_schema, find_scripts
lazy from rpd.playtest.recorder import SCRIPT_FILE_NAME, build_recording_files
lazy from rpd.playtest.results import RunReport
lazy from rpd.playtest.runner import RunOptions, run_script
lazy from rpd.transfer.recording import Recording

commands = typer.Typer()
DEFAULT_LIVE_RUN_COUNT = 3


@commands.command("playtest")
def run_playtests(
    paths: Annotated[list[Path] | None, typer.Argument(help="Scripts, or folders of *.playtest.yaml.")] = None,
    conduct: Annotated[bool, typer.Option("--conduct", help="Run the suite for choosing a model.")] = False,
    html: Annotated[Path | None, typer.Option(help="Write a report with every request.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Save the requests as they now are.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Use the real model, which may cost money.")] = False,
    runs: Annotated[
        int | None, typer.Option(min=1, help=f"Live runs of each; {DEFAULT_LIVE_RUN_COUNT} by default.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The live model, in place of RPD_MODEL.")] = None,
    player_model: Annotated[str | None, typer.Option(help="Plays the steps that have a goal.")] = None,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema, and stop.")] = False,
) -> None:
    """Play scripts through the real game, with a mocked model, and check what happens."""

    if schema:
        print(build_json_schema(), end="")
        return
    if not live and (runs or model or player_model):
        raise typer.BadParameter("--runs, --model and --player-model go with --live.")
    if live and update:
        raise typer.BadParameter("A live run has no fixed requests to --update.")
    scripts = find_scripts([*(paths or ()), *([CONDUCT_DIRECTORY] if conduct else ())] or [Path()])
    run_count = (runs or DEFAULT_LIVE_RUN_COUNT) if live else 1
    results = asyncio.run(_run_scripts(scripts, run_count, (model, player_model) if live else None, update=update))
    with translate_file_errors():
        for path, render in ((html, render_html_report), (junit, render_junit_xml)):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(render(results))
    if any(run.failures for run in results):
        raise typer.Exit(1)


@commands.command("record")
def record_playtest(
    session: Annotated[str, typer.Argument(help="A title, an id or its start, or `last`.")],
    folder: Annotated[Path, typer.Argument(help="A new folder for the script and its files.")],
    show_spoilers: ShowSpoilers = False,
) -> None:
    """Turn a played session into a playtest, and check that it plays the same."""

    if folder.exists():
        raise Conflict("file_exists", f"{folder} exists. Move it, or name a new folder.")
    files = build_recording_files(
        Recording.model_validate_json(asyncio.run(_fetch_recording(session, show_spoilers=show_spoilers)))
    )
    for name, data in files.items():
        with translate_file_errors():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with create_file_atomically(folder / name) as file:
            file.write(data)
    print(f"Saved {folder / SCRIPT_FILE_NAME}. It holds the whole game, the DM's secrets included.")
    if asyncio.run(_run_scripts([folder / SCRIPT_FILE_NAME], 1, None, update=False))[0].failures:
        raise typer.Exit(1)


async def _fetch_recording(session: str, *, show_spoilers: bool) -> str:
    async with connect_to_daemon() as client:
        path = f"{SESSIONS_PATH}/{await client.resolve_session_id(session)}/recording"
        return json.dumps(await client.post_json(path, show_spoilers=show_spoilers))


async def _run_scripts(
    scripts: list[Path], run_count: int, models: tuple[str | None, str | None] | None, *, update: bool
) -> list[RunReport]:

    configure_logs("text", "error")
    report = TerminalPlaytestReport(live=models is not None)
    async with open_live_models(*models) if models else nullcontext() as live:
        for number, path in enumerate(scripts, 1):
            with report.show_progress(f"[{number}/{len(scripts)}] {path}") as progress:
                runs = [await run_script(path, RunOptions(live, update, progress)) for _ in range(run_count)]
            report.add_runs(runs)
    report.print_summary()
    return report.runs
