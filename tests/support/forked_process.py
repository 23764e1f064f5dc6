"""`rpd serve` forked from a server that has preloaded the slow imports, for tests that start it often."""

import asyncio
import multiprocessing
import os
import pkgutil
import sys

from rpd.cli import main
from rpd.web import api, pages
from tests.support.process import RpdProcess

SLOW_IMPORTS = [
    "pydantic_ai.models.openai",
    "openai.resources.chat",
    "genai_prices.data",
    "rpd.providers.builders",
    "rpd.daemon.core_extensions",
    *(
        module.name
        for package in (api, pages)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ),
]


class ForkedRpd(RpdProcess):
    async def start(self):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, *SLOW_IMPORTS])
        self.home.mkdir(exist_ok=True)
        self._output, output = context.Pipe(duplex=False)
        self.process = context.Process(target=_run_server, args=(self.environment, output, self.home / "serve.log"))
        with output:
            await asyncio.to_thread(self.process.start)
        startup_line = (await asyncio.to_thread(os.read, self._output.fileno(), 1000)).decode()
        assert startup_line.startswith("rpd is running at"), self.log
        self.url = startup_line.split()[4]

    async def kill(self):
        self.process.kill()
        await asyncio.to_thread(self.process.join)

    async def stop(self):
        self.process.terminate()
        await asyncio.to_thread(self.process.join)
        assert self.process.exitcode == 0, self.log


def _run_server(environment, output, log_path):
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(output.fileno(), sys.stdout.fileno())
    os.dup2(os.open(log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), sys.stderr.fileno())
    sys.argv = ["rpd", "serve", "--port", "0"]
    main()
