"""The real models of a live run: the DM and the simulated player."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from rpd.config.config import DaemonConfig
from rpd.config.settings import load_settings
from rpd.errors import Invalid
from rpd.loop.model import LlmRequest, Model, UserMessage
from rpd.playtest.environment import PlaytestEnvironment
from rpd.providers.connect import connect_model
from rpd.sessions.models import DEMO_MODEL_NAME
from rpd.sessions.multiplayer.viewer import Viewer
from rpd.text import truncate_text

MAX_CONTEXT_MESSAGES = 12
MAX_MESSAGE_TOKENS = 400
MAX_PLAYER_OUTPUT_TOKENS = 1000
PLAYER_PROMPT = (
    "You are a player in a tabletop role-playing game. Your aim, which you need not announce: {goal}\n"
    "Write only your next message to the game master: one to three sentences, in the first person, "
    "in the language of your aim. If one way has not worked, try another."
)


@dataclass(frozen=True)
class LiveModels:
    dm: Model
    player: Model


@asynccontextmanager
async def open_live_models(dm: str | None, player: str | None) -> AsyncIterator[LiveModels]:
    """Open the models named `dm` and `player`, or the configured model. No fallback model is used."""
    async with AsyncExitStack() as stack:

        async def open_model(name: str | None) -> Model:
            endpoint = (await asyncio.to_thread(load_config, name)).get_endpoint()
            if endpoint is None or endpoint.model == DEMO_MODEL_NAME:
                raise Invalid("no_model", "A live run needs a real model. Set RPD_MODEL, or give --model.")
            model = await connect_model(endpoint)
            stack.push_async_callback(model.aclose)
            return model

        dm_model = await open_model(dm)
        yield LiveModels(dm_model, await open_model(player) if player else dm_model)


async def generate_player_message(environment: PlaytestEnvironment, player: Model, goal: str, seat: str) -> str:
    """Generate the next message towards `goal`. The `player` model receives only messages visible to `seat`."""
    messages = await environment.session.list_messages(Viewer("player", seat), None, MAX_CONTEXT_MESSAGES)
    story = "\n\n".join(
        f"{message.speaker or message.role.upper()}: {truncate_text(message.text, MAX_MESSAGE_TOKENS)}"
        for message in messages
    )
    request = LlmRequest(PLAYER_PROMPT.format(goal=goal), (), (UserMessage(story or "The game begins."),))
    reply = await player.complete(replace(request, max_output_tokens=MAX_PLAYER_OUTPUT_TOKENS), lambda _: None)
    environment.model.usage.append(reply.usage)
    return reply.message.text.strip()


def load_config(model: str | None) -> DaemonConfig:
    load_settings().home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return DaemonConfig({"model": model})
