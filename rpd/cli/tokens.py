"""`rpd token`."""

import asyncio
from typing import Any
from urllib.parse import quote

import typer

lazy from rpd.cli.daemon_access import connect_to_daemon
lazy from rpd.client.screen import TerminalWriter

commands = typer.Typer()
token_commands = typer.Typer(help="Service tokens, with which another program plays sessions of its own.")
commands.add_typer(token_commands, name="token")

TOKENS_PATH = "/api/tokens"


@token_commands.command("create")
def create_token(name: str) -> None:
    """Make a token, and print it this once."""
    print(asyncio.run(_call_api("POST", TOKENS_PATH, {"name": name}))["token"])


@token_commands.command("list")
def list_tokens() -> None:
    """List the tokens' ids and names."""

    if rows := [(service["id"], service["name"]) for service in asyncio.run(_call_api("GET", TOKENS_PATH))["tokens"]]:
        TerminalWriter().print_table(("Id", "Name"), rows)
    else:
        print("There are no service tokens. `rpd token create NAME` makes one.")


@token_commands.command("revoke")
def revoke_token(id: str) -> None:
    """End a token. Its sessions stay, for the owner."""
    asyncio.run(_call_api("DELETE", f"{TOKENS_PATH}/{quote(id, safe='')}"))
    print("Revoked.")


async def _call_api(method: str, path: str, body: Any = None) -> Any:

    async with connect_to_daemon() as client:
        return await client.request_json(method, path, body)
