"""Runs an rpd module in a subprocess."""

import asyncio
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from typing import Any


async def start_worker(module: str, **options: Any) -> Process:
    """Start `module` with piped stdin and stdout. `-P` keeps the working directory out of `sys.path`."""
    command = sys.executable, "-P", "-m", module
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, **options)


async def kill_worker(worker: Process) -> None:
    with suppress(ProcessLookupError):
        worker.kill()
    await worker.communicate()  # Unlike `wait`, this cannot hang on a full pipe.
