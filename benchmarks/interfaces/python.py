"""The Python API, in this process."""

import time

import rpd
from benchmarks.harness import clocks
from benchmarks.interfaces.base import ToolCaller
from rpd.config.settings import Settings
from rpd.playtest.runner import run_script


class Python(ToolCaller):
    name = "Python"

    async def connect(self):
        await self.bench.stop_daemon()
        environment = self.bench.rpd.environment
        variables = {name: f"RPD_{name.upper()}" for name in Settings.model_fields}
        settings = {name: environment[variable] for name, variable in variables.items() if variable in environment}
        self._home = await self.stack.enter_async_context(rpd.open_home(**settings))
        await (await self._home.new_game()).say("We begin.")

    def get_engine_cpu_ms(self):
        return time.process_time() * 1000 - clocks.get_thread_cpu_ms(self.bench.model.thread)

    async def open(self):
        self._game = await self._home.game(self.game.id)
        await self._game.messages()

    async def call_tool(self, tool, /, **arguments):
        return await self._game.call(tool, **arguments)

    async def say(self, text):
        result = await self._game.say(text)
        assert result.status == "completed", result

    async def rewind(self, turn):
        await self._game.rewind(turn)

    async def fork(self, turn):
        await self._game.fork(turn)

    async def import_file(self, path):
        await (await self._home.game(self.game.id)).import_file(path.name, path.read_bytes())

    async def playtest(self, path):
        run = await run_script(path)
        assert not run.failures, run.failures[0]
