"""Connects to the chat model that the current settings specify."""

import asyncio
from contextlib import AsyncExitStack

from rpd.config.config import DaemonConfig
from rpd.loop.model import Model
from rpd.providers.connect import connect_model
from rpd.providers.endpoint import ModelEndpoint
lazy from rpd.providers.demo import DEMO_MODEL

DEMO_MODEL_NAME = "demo"


class ChatModelProvider:
    def __init__(self, config: DaemonConfig, override_model: Model | None = None) -> None:
        self._config = config
        self._override_model = override_model
        self._connected_models: dict[tuple[ModelEndpoint, ModelEndpoint | None], Model] = {}
        self._connect_lock = asyncio.Lock()
        # A replaced model may still be serving a turn, so all clients are closed together at shutdown.
        self._clients = AsyncExitStack()

    @property
    def is_demo(self) -> bool:
        return self._override_model is None and self._config.settings.model in (None, DEMO_MODEL_NAME)

    async def get_current_model(self) -> Model:
        endpoint = self._config.get_endpoint()
        if self._override_model:
            return self._override_model
        if endpoint is None or self.is_demo:
            return DEMO_MODEL
        endpoints = endpoint, self._config.get_endpoint("fallback_")
        async with self._connect_lock:
            if endpoints not in self._connected_models:
                model = await connect_model(*endpoints)
                self._clients.push_async_callback(model.aclose)
                self._connected_models[endpoints] = model
        return self._connected_models[endpoints]

    async def close(self) -> None:
        await self._clients.aclose()
