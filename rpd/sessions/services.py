"""The services shared by all sessions of one daemon."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable
from contextlib import AsyncExitStack
from datetime import datetime
from typing import Any, cast

from rpd.config.config import DaemonConfig
from rpd.config.presets import Preset, PresetLoader
from rpd.loop.model import Model
from rpd.loop.recall.search import Recall
from rpd.providers.embeddings import open_embedder
from rpd.sessions.extensions import ExtensionProvider
from rpd.sessions.models import ChatModelProvider
from rpd.sessions.registry import ExtensionRegistry
from rpd.store.database import Database
from rpd.workspace import Workspace

SYNC_MANIFESTS_DIRECTORY = "working-copies"


class Services:
    def __init__(
        self, config: DaemonConfig, database: Database, model: Model | None, providers: Iterable[ExtensionProvider]
    ) -> None:
        settings, embedding_endpoint = config.settings, config.get_endpoint("embedding_")
        self.config = config
        self.database = database
        self.presets = PresetLoader(settings.home)
        self.workspace = Workspace(settings.workspace_directory, settings.home / SYNC_MANIFESTS_DIRECTORY)
        self.models = ChatModelProvider(config, model)
        self.recall = Recall(open_embedder(embedding_endpoint) if embedding_endpoint else None)
        self.now: Callable[[], datetime] = lambda: datetime.now().astimezone()
        self.closing = AsyncExitStack()
        """Unwound when the daemon stops, after its sessions have closed."""
        for close in (self.models.close, self.recall.aclose):
            self.closing.push_async_callback(close)
        self._singletons: dict[object, object] = {}
        extensions = [extension for provide in providers for extension in provide(self)]
        self.registry = ExtensionRegistry(extensions, self.presets)

    def get_singleton[T](self, factory: Callable[[Services], T]) -> T:
        """Return this daemon's instance from `factory`, creating it on first use."""
        if factory not in self._singletons:
            self._singletons[factory] = factory(self)
        return cast(T, self._singletons[factory])

    def run_in_background(self, coroutine: Coroutine[Any, Any, object]) -> None:
        """Run `coroutine` as a task that is cancelled when the daemon stops."""
        task = asyncio.create_task(coroutine)
        self.closing.push_async_callback(asyncio.wait, [task])
        self.closing.callback(task.cancel)

    async def load_preset(self, preset_id: str) -> Preset:
        """Load the preset from its current files, and validate every name in it."""
        preset = await asyncio.to_thread(self.presets.load_preset, preset_id)
        self.registry.resolve_scope(preset)
        return preset
