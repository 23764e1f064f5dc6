"""Runs the `rpd` CLI in a subprocess, with the test's `RPD_HOME`."""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, STDOUT
from contextlib import asynccontextmanager

from tests.support.client import TOKEN


@asynccontextmanager
async def start_cli(*arguments, token=TOKEN, stdin=PIPE, stdout=PIPE):
    environment = os.environ | {"RPD_TOKEN": token, "PYTHONUTF8": "1", "TERM": "xterm"}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "rpd", *arguments, stdin=stdin, stdout=stdout, stderr=STDOUT, env=environment
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def run_cli(*arguments, input_text="", expected_status=0, **options):
    async with start_cli(*arguments, **options) as process:
        output = (await process.communicate(input_text.encode()))[0].decode()
    assert process.returncode == expected_status, output
    return output
