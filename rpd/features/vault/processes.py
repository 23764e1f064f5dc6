"""Run a subprocess in the vault with no shell, no secrets in its environment, a timeout and an output limit."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

# Process output may reach the model and the log. GIT_ variables could select another repository.
_EXCLUDED_VARIABLES = re.compile(r"^(RPD|GIT)_|KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)


@dataclass(frozen=True)
class ProcessResult:
    status: int | None
    """Exit status, or None after a timeout."""
    output: bytes
    is_truncated: bool


async def run_process(
    command: Sequence[str],
    working_directory: Path,
    timeout_seconds: float,
    max_output_bytes: int,
    variables: Mapping[str, str],
) -> ProcessResult:
    """Run `command` and capture its output. Raise `OSError` if it cannot be started."""
    inherited = {name: value for name, value in os.environ.items() if not _EXCLUDED_VARIABLES.search(name)}
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=working_directory,
        env={**inherited, **variables},
        stdin=DEVNULL,
        stdout=PIPE,
        stderr=STDOUT,
        start_new_session=True,
    )
    status, output = None, bytearray()
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                while process.stdout and (chunk := await process.stdout.read(2**16)):
                    if len(output) <= max_output_bytes:
                        output += chunk
                status = await process.wait()
    finally:
        if status is None:
            await _kill_process_group(process)
    return ProcessResult(status, bytes(output[:max_output_bytes]), len(output) > max_output_bytes)


async def _kill_process_group(process: asyncio.subprocess.Process) -> None:
    """Kill `process` and its group. The wait is bounded: a child outside the group may keep the pipe open."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), 1)
