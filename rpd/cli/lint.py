"""`rpd lint`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

lazy from rpd.client.screen import TerminalWriter
lazy from rpd.errors import RpdError
lazy from rpd.game.lore.lint import LintFinding
lazy from rpd.playtest.linting import lint_file

commands = typer.Typer()


@commands.command("lint")
def lint_files(
    files: Annotated[list[Path], typer.Argument(help="Cards, lorebooks or world books.")],
    window: Annotated[int, typer.Option(min=2048, help="The context window, for the budgets.")] = 32_768,
    macro: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A macro with a value.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Find lore that never fires or always does, broken links, unknown macros and what will not fit."""

    macro_assignments = [assignment.partition("=") for assignment in macro or ()]
    if not all(value for _, _, value in macro_assignments):
        raise typer.BadParameter("Write --macro NAME=VALUE.")
    screen, levels = TerminalWriter(), []
    for path in files:
        try:
            findings = asyncio.run(lint_file(path, window, {name: value for name, _, value in macro_assignments}))
        except RpdError as error:
            findings = [LintFinding("error", error.code, path.name, error.message)]
        for finding in findings:
            subject = "" if finding.title == path.name else f"{finding.title}: "
            screen.print_unwrapped(f"{path}: {finding.level}: {subject}{finding.message} [{finding.code}]")
            levels.append(finding.level)
    screen.print_unwrapped(f"Errors: {levels.count('error')}. Warnings: {levels.count('warning')}.")
    if "error" in levels or (strict and levels):
        raise typer.Exit(1)
