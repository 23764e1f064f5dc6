"""`rpd link`."""

import asyncio
from urllib.parse import urlencode

import typer

lazy from rpd.cli.daemon_access import find_running_daemon
lazy from rpd.client.http import SESSIONS_PATH, open_daemon_client
lazy from rpd.config.settings import load_settings
lazy from rpd.errors import NotFound

commands = typer.Typer()


@commands.command("link")
def print_login_link() -> None:
    """Print the link that logs a browser in to the running daemon. It holds the owner's token."""
    asyncio.run(_print_link())


async def _print_link() -> None:
    access = await find_running_daemon()
    if access is None:
        raise NotFound("not_running", "No daemon is running. Start one with `rpd` or `rpd serve`.")
    async with open_daemon_client(access) as client:
        # Validates the token, which would otherwise fail only in the browser.
        await client.get_json(SESSIONS_PATH, limit=1)
    origin = (await asyncio.to_thread(load_settings)).public_url or access.url
    print(f"{origin}/login?{urlencode({'token': access.token})}")
