"""Shared fixtures. Every test gets a temporary home. Only model providers are mocked, at the HTTP boundary."""

import asyncio
import gc
import os

import pytest
from hypothesis import settings

from rpd.daemon.logs import configure_logs
from rpd.store.database import Database
from tests.support.browser import browser, console, open_page, page
from tests.support.client import InProcessRpd
from tests.support.images import ImageServer
from tests.support.model_server import ModelServer
from tests.support.postgres import TemporaryPostgres, create_schema

__all__ = ["browser", "console", "open_page", "page"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: stays on SQLite when RPD_TEST_ALL_ON_POSTGRES is set")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keeps the imported modules and the collected items out of every garbage collection."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000, 50, 100)  # The thresholds of `rpd serve`.
        gc.enable()


@pytest.fixture(autouse=True)
async def cancel_remaining_tasks():
    """Cancels the tasks that a test leaves running, because a worker's tests share one event loop."""
    existing_tasks = asyncio.all_tasks()
    yield
    remaining_tasks = asyncio.all_tasks() - existing_tasks - {asyncio.current_task()}
    for task in remaining_tasks:
        task.cancel()
    await asyncio.gather(*remaining_tasks, return_exceptions=True)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, request):
    for name in list(os.environ):
        if name.startswith("RPD_") and not name.startswith("RPD_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("RPD_HOME", str(tmp_path / "home"))
    configure_logs("text")
    if os.environ.get("RPD_TEST_ALL_ON_POSTGRES") and not request.node.get_closest_marker("sqlite_only"):
        monkeypatch.setenv("RPD_DATABASE_URL", request.getfixturevalue("postgres_url"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def postgres_server():
    if url := os.environ.get("RPD_TEST_DATABASE_URL"):
        yield url
    else:
        with TemporaryPostgres() as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty schema that only this test uses."""
    with create_schema(postgres_server) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
async def database(request, tmp_path):
    """Parametrizes the test over SQLite and PostgreSQL."""
    is_sqlite = request.param == "sqlite"
    database_location = tmp_path / "rpd.sqlite3" if is_sqlite else request.getfixturevalue("postgres_url")
    database = await asyncio.to_thread(Database, database_location)
    yield database
    await database.close()


@pytest.fixture
async def model():
    async with ModelServer() as server:
        yield server


@pytest.fixture
async def image_server():
    async with ImageServer() as server:
        yield server


@pytest.fixture
def rpd_settings():
    """Override this, or parametrize it, to start the daemon with other settings."""
    return {}


@pytest.fixture
async def rpd(model, rpd_settings):
    async with InProcessRpd(model, **rpd_settings) as instance:
        yield instance


@pytest.fixture
async def game(rpd):
    return await rpd.new_game()
