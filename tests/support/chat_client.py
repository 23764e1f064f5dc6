"""A chat client that keeps its own message history and sends it through the OpenAI SDK."""

import openai
import pytest

from tests.support.client import TOKEN, GameClient
from tests.support.model_server import build_tool_call


@pytest.fixture
async def client(rpd):
    async with openai.AsyncOpenAI(base_url=f"{rpd.url}/v1", api_key=TOKEN) as openai_client:
        yield openai_client


def build_user_message(text):
    return {"role": "user", "content": text}


def build_dm_message(text):
    return {"role": "assistant", "content": text}


def build_system_message(text):
    return {"role": "system", "content": text}


def build_wound_call(points):
    return build_tool_call(
        "rp_state", {"action": "set", "items": [{"name": "wounds", "quantity": points, "to": "Ana"}]}
    )


async def count_wounds(game):
    facts = (await game.call_tool("rp_state", action="get"))["facts"]
    return sum(fact["value"] for fact in facts if fact["name"] == "wounds")


async def list_games(rpd):
    """Return all games, oldest first."""
    models = (await rpd.request_json("GET", "/v1/models"))["data"]
    ids = [entry["id"].removeprefix("campaign:") for entry in models if entry["id"].startswith("campaign:")]
    created_at = {id: (await rpd.daemon.get_session(id)).row.created_at for id in ids}
    return [GameClient(rpd, id) for id in sorted(ids, key=created_at.get)]


class ChatClient:
    def __init__(self, client, *messages, model="dm", stream=False):
        self.client, self.messages, self.model, self.stream = client, list(messages), model, stream

    async def send_messages(self, *messages, **options):
        """Send `messages` and return the reply text without updating `self.messages`."""
        create = self.client.chat.completions.create
        reply = await create(model=self.model, messages=messages, stream=self.stream, **options)
        if self.stream:
            return "".join([chunk.choices[0].delta.content or "" async for chunk in reply])
        return reply.choices[0].message.content

    async def say(self, text):
        reply = await self.send_messages(*self.messages, build_user_message(text))
        self.messages += [build_user_message(text), build_dm_message(reply)]
        return reply

    async def edit_message(self, index, text):
        del self.messages[index:]
        return await self.say(text)

    async def regenerate(self):
        return await self.edit_message(-2, self.messages[-2]["content"])
