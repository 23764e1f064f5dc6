"""Benchmark the HTTP API. The performance targets apply to this interface."""

from benchmarks.interfaces.base import ToolCaller


class Http(ToolCaller):
    name = "HTTP"
    has_targets = True

    async def open(self):
        await self.game.get("/story")

    async def call_tool(self, tool, /, **arguments):
        return await self.game.call_tool(tool, **arguments)

    async def say(self, text):
        result = await self.game.say(text)
        assert result["status"] == "completed", result

    async def rewind(self, turn):
        assert (await self.game.rewind(turn))["turn"] == turn

    async def fork(self, turn):
        await self.game.fork(turn)

    async def import_file(self, path):
        await self.game.post("/import", path.read_bytes(), name=path.name)

    async def export_bundle(self):
        self._bundle = await self._download_export("bundle")

    async def export_story(self):
        await self._download_export("story")

    async def restore(self):
        """Restore the most recently exported bundle."""
        await self.bench.rpd.request_json("POST", "/api/sessions/restore", self._bundle)

    async def list_cards(self):
        assert (await self.bench.rpd.request_json("GET", "/api/cards"))["total"] == self.bench.size

    async def _download_export(self, kind):
        async with self.bench.rpd.request_raw("GET", f"{self.game.path}/export/{kind}", raise_for_status=True) as reply:
            return await reply.read()
