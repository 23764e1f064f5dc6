"""Plays a game in the real daemon and exposes the requests that the model received."""

import re

from rpd.sessions.inspection import inspect_step

SMALL_CONTEXT_SETTINGS = {"context_tokens": 8192}


class CampaignDriver:
    def __init__(self, game, model):
        self.game, self.model = game, model

    async def set_record(self, tool, **arguments):
        return await self.game.call_tool(tool, action="set", **arguments)

    async def play_turn(self, text="We wait.", *script):
        """Play a turn and return the blocks injected into its first request, keyed by title."""
        self.model.script = [*script, "Time passes."]
        first_index = len(self.model.requests)
        reply = await self.game.say(text)
        assert reply["status"] == "completed", reply
        self.request = next(
            body for body in self.model.requests[first_index:] if text in body["messages"][-1]["content"]
        )
        assert not (await self.inspect_last_step()).faults
        channel = re.search(r'"rp:turn">(.*?)\n</context>', self.request["messages"][-1]["content"], re.S)
        _, *parts = re.split(r"\n+\[(.*)\]\n", channel[1] if channel else "")
        return dict(zip(parts[::2], parts[1::2], strict=True))

    @property
    def system_prompt(self):
        return self.request["messages"][0]["content"]

    async def inspect_last_step(self):
        return await inspect_step((await self.game.rpd.daemon.get_session(self.game.id)).log)
