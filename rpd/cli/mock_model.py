"""`rpd mock-model`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
lazy from aiohttp import web

lazy from rpd.errors import Conflict
lazy from rpd.playtest.loading import load_script
lazy from rpd.playtest.mock_server import MockModel

commands = typer.Typer()
HOST = "127.0.0.1"


@commands.command("mock-model")
def serve_mock_model(
    script: Annotated[Path, typer.Argument(help="A playtest. Only its replies are used.")],
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8418,
    repeat: Annotated[bool, typer.Option("--repeat", help="Start again after the last reply.")] = False,
) -> None:
    """Serve a playtest's replies as an OpenAI-compatible model, for testing a front end."""

    with suppress(KeyboardInterrupt):
        asyncio.run(_run_server(MockModel(load_script(script).script, repeat=repeat), port))


async def _run_server(model: MockModel, port: int) -> None:

    runner = web.AppRunner(model.create_app(), access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        print(f"Serving {len(model.replies)} replies at http://{HOST}:{runner.addresses[0][1]}/v1", flush=True)
        await asyncio.Event().wait()
    except OSError as error:
        raise Conflict("port_unusable", f"Port {port} cannot be used. Choose another with --port.") from error
    finally:
        await runner.cleanup()
