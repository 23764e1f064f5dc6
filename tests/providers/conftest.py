from contextlib import AsyncExitStack

import pytest

from rpd.providers import builders, retry
from rpd.providers.connect import connect_model
from rpd.providers.endpoint import ModelEndpoint
from tests.support.providers import API_KEY, PROVIDERS, ProviderHarness


@pytest.fixture(autouse=True)
def backoff_delays(monkeypatch):
    """Record each backoff delay in seconds instead of sleeping."""
    delays = []

    async def record_delay(seconds):
        delays.append(seconds)

    monkeypatch.setattr(retry, "sleep", record_delay)
    return delays


@pytest.fixture
async def open_harness(monkeypatch):
    async with AsyncExitStack() as stack:

        async def create_harness(provider_id="compatible", pages=None, fallback=None, **fields):
            name, server_class, setting, *finish_reasons = PROVIDERS[provider_id]
            server = await stack.enter_async_context(server_class())
            server.pages = pages or {}
            if setting and hasattr(builders, setting):
                monkeypatch.setattr(builders, setting, server.url)
            elif setting:
                monkeypatch.setenv(setting, server.url)
            fields = {"model": name, "base_url": None if setting else server.url, "api_key": API_KEY, **fields}
            model = await connect_model(ModelEndpoint(**fields), fallback)
            stack.push_async_callback(model.aclose)
            return ProviderHarness(model, server, *finish_reasons)

        yield create_harness


@pytest.fixture(params=PROVIDERS)
async def harness(request, open_harness):
    """Parametrize the test over all providers."""
    return await open_harness(request.param)
