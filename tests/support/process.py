"""`rpd serve` in a subprocess, for tests that kill it and benchmarks that time it."""

import asyncio
import os
import sys
import time

import aiohttp

from tests.support.client import TOKEN, ApiClient


class RpdProcess(ApiClient):
    def __init__(self, home, server, *, launcher=(), **environment):
        """`launcher` is a command prefix that executes rpd, such as `prlimit`."""
        self.home, self.launcher = home, launcher
        self.environment = {**os.environ, "RPD_HOME": str(home), "RPD_TOKEN": TOKEN, "RPD_MODEL": "mock"}
        self.environment |= {"RPD_BASE_URL": server.url, "RPD_CONTEXT_TOKENS": "32768", **environment}

    async def __aenter__(self):
        self.http = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout())
        await self.start()
        return self

    async def __aexit__(self, *error):
        await self.kill()
        await self.http.close()

    async def start(self):
        self.home.mkdir(exist_ok=True)
        with (self.home / "serve.log").open("ab") as log:
            self.process = await self.spawn_command("serve", "--port", "0", stderr=log)
        line = (await self.process.stdout.readline()).decode()
        assert line.startswith("rpd is running at"), self.log
        self.url = line.split()[-1]

    async def kill(self):
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()

    async def spawn_command(self, *arguments, stderr=asyncio.subprocess.PIPE):
        command = [*self.launcher, sys.executable, "-m", "rpd", *arguments]
        return await asyncio.create_subprocess_exec(
            *command, env=self.environment, stdout=asyncio.subprocess.PIPE, stderr=stderr
        )

    async def expect_startup_error(self):
        process = await self.spawn_command("serve", "--port", "0")
        _, stderr = await process.communicate()
        assert (process.returncode, b"Traceback" in stderr) == (1, False), stderr.decode()
        return stderr.decode()

    @property
    def log(self):
        return (self.home / "serve.log").read_text()

    def get_cpu_seconds(self):
        """Read the subprocess's CPU-time clock. Linux only."""
        return time.clock_gettime((~self.process.pid << 3) | 2)
