"""The `rpd` command. Command modules use lazy imports, so that `--help` starts quickly."""

import pkgutil
import sys
from importlib import import_module

import typer

from rpd.cli.daemon_access import connect_to_daemon
from rpd.cli.serve import serve_and_open
from rpd.features import import_feature_modules
lazy from rpd.errors import RpdError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, context_settings={"obj": connect_to_daemon})
app.callback(invoke_without_command=True)(serve_and_open)
for module in (
    *(import_module(module.name) for module in pkgutil.iter_modules(__path__, f"{__name__}.")),
    *import_feature_modules("cli"),
):
    if commands := getattr(module, "commands", None):
        app.add_typer(commands)


def main() -> None:
    try:
        app()
    except RpdError as error:
        sys.exit(f"rpd: {error.message}")
