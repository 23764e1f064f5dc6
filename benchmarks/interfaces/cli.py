"""Benchmark CLI commands, which include Python's start-up time, and input to one `rpd play` process."""

import asyncio
import sys
from asyncio.subprocess import PIPE, STDOUT

from benchmarks.harness import clocks
from benchmarks.interfaces.base import Interface

# `rpd play` echoes each piped line as it reads it, so this line's echo means that the previous one is done.
SENTINEL = "/done"


class Cli(Interface):
    name = "CLI"
    _play_process = None

    async def get_client_cpu_ms(self):
        return clocks.get_exited_children_cpu_ms() + (
            clocks.get_process_cpu_ms(self._play_process.pid) if self._play_process else 0
        )

    async def open(self):
        if not self._play_process:
            self._play_process = await self._start_command("play", self.game.id)
            self.stack.push_async_callback(self._stop_play_process)
            await self._send_line("")

    async def say(self, text):
        await self._send_line(text, expected="Turn ")

    async def roll(self):
        await self._send_line("/roll 2d6+1", expected="=")

    async def rewind(self, turn):
        await self._send_line(f"/rewind {turn}", expected=f"end of turn {turn}")

    async def check_vault(self):
        await self._send_line("/kb check", expected="Broken: 0")

    async def import_file(self, path):
        await self._run_command("import", path, "--session", self.game.id)

    async def export_bundle(self):
        self._bundle = await self._export_session("bundle")

    async def export_story(self):
        await self._export_session("story")

    async def restore(self):
        await self._run_command("restore", self._bundle)

    async def playtest(self, path):
        await self._run_command("playtest", path)

    async def _export_session(self, kind):
        path = self.bench.directory / f"{self.game.id}.{kind}"
        await self._run_command("export", self.game.id, "--as", kind, "--output", path)
        return path

    async def _start_command(self, *arguments):
        pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": STDOUT, "limit": 2**24}
        environment = self.bench.rpd.environment
        return await asyncio.create_subprocess_exec(sys.executable, "-m", "rpd", *arguments, env=environment, **pipes)

    async def _run_command(self, *arguments):
        process = await self._start_command(*arguments)
        output, _ = await process.communicate()
        assert process.returncode == 0, output.decode()

    async def _send_line(self, line, expected=""):
        self._play_process.stdin.write(f"{line}\n{SENTINEL}\n".encode())
        output = (await self._play_process.stdout.readuntil(f"> {SENTINEL}".encode())).decode()
        assert expected in output, output

    async def _stop_play_process(self):
        await self._play_process.communicate(b"/quit\n")
        self._play_process = None
