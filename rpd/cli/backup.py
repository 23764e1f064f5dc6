"""`rpd backup` and `rpd restore`."""

import asyncio
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from rpd.client.files import create_file_atomically, translate_file_errors
lazy from rpd.admin.backup import write_backup
lazy from rpd.admin.restore import is_home_backup, restore_backup
lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.http import SESSIONS_PATH
lazy from rpd.config.settings import load_settings

commands = typer.Typer()


@commands.command("backup")
def create_backup(
    file: Annotated[Path | None, typer.Argument(help="A new file. Named after the time by default.")] = None,
) -> None:
    """Save the whole home and the workspace, but for keys and caches. rpd may be running."""

    path = file or Path(f"rpd-backup-{datetime.now():%Y-%m-%d-%H%M%S}.zip")
    with create_file_atomically(path, mode=0o600) as output:
        omissions = write_backup(load_settings(), output, Path(output.name).parent)
    for omission in omissions:
        print(f"Left out {omission}.", file=sys.stderr)
    print(f"Saved {path}")


@commands.command("restore")
def restore_archive(file: Annotated[Path, typer.Argument(help="From `rpd export` or `rpd backup`.")]) -> None:
    """Add a session from its bundle, or fill an empty home from a backup. Nothing is overwritten."""

    with translate_file_errors():
        if is_home_backup(file):
            home = load_settings().home
            with translate_file_errors(home):
                restore_backup(home, file)
            print(f"Restored {home}. A backup holds no keys: start rpd and enter them again.")
        else:
            print(f"Restored the session as {asyncio.run(_restore_session(file.read_bytes()))}")


async def _restore_session(bundle: bytes) -> str:

    async with connect_to_daemon() as client:
        return str((await client.post_json(f"{SESSIONS_PATH}/restore", bundle))["id"])
