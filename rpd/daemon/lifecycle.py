"""Starts and stops a daemon."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from rpd.cluster import create_cluster
from rpd.config.config import DaemonConfig
from rpd.config.home import get_database_path, lock_home
from rpd.config.settings import load_settings
from rpd.daemon.extension_loading import provide_builtin_extensions, provide_installed_plugins
from rpd.loop.model import Model
from rpd.sessions.extensions import ExtensionProvider
from rpd.sessions.manager import Daemon
from rpd.sessions.purge import purge_deleted_sessions
from rpd.sessions.services import Services
from rpd.store.database import Database


@asynccontextmanager
async def open_daemon(
    *, chat_model: Model | None = None, plugins: Iterable[ExtensionProvider] = (), **settings: Any
) -> AsyncIterator[Daemon]:
    """Lock the home for this process. Keyword arguments are settings, and override the environment."""
    async with AsyncExitStack() as stack:
        home = (await asyncio.to_thread(load_settings, **settings)).home
        stack.callback((await asyncio.to_thread(lock_home, home)).release)
        config = await asyncio.to_thread(DaemonConfig, settings)
        url = config.settings.database_url
        database_location = url.get_secret_value() if url else await asyncio.to_thread(get_database_path, home)
        database = await asyncio.to_thread(Database, database_location)
        stack.push_async_callback(database.close)
        services = Services(
            config, database, chat_model, [provide_builtin_extensions, provide_installed_plugins, *plugins]
        )
        await stack.enter_async_context(services.closing)
        await purge_deleted_sessions(services)
        daemon = Daemon(services, create_cluster)
        await daemon.cluster.start_node()
        stack.push_async_callback(daemon.close_sessions)
        services.run_in_background(daemon.run_startup_tasks())
        yield daemon
