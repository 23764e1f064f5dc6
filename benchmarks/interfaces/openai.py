"""Benchmark an OpenAI-compatible client, which sends its whole history with each message."""

import json

from benchmarks.interfaces.base import Interface


class OpenAi(Interface):
    name = "OpenAI"

    def __init__(self, bench, game):
        super().__init__(bench, game)
        self._model, self._texts = f"campaign:{game.id}", []

    async def say(self, text):
        self._texts.append(text)
        messages = [
            {"role": ("user", "assistant")[index % 2], "content": content} for index, content in enumerate(self._texts)
        ]
        body = json.dumps({"model": self._model, "messages": messages}, ensure_ascii=False).encode()
        reply = await self.bench.rpd.request_json(
            "POST", "/v1/chat/completions", body, headers={"Content-Type": "application/json"}
        )
        self._texts.append(reply["choices"][0]["message"]["content"])

    async def import_chat(self, chat):
        """Send an unknown history, which creates a campaign. Like `rewind`, this includes one turn."""
        self._model, self._texts = "dm", list(chat.texts)
        await self.say(chat.texts[0])

    async def rewind(self, turn):
        del self._texts[2 * turn :]
        await self.say(self._texts[0])
