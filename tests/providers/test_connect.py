import asyncio
import subprocess
import sys

import pytest

from rpd.errors import Invalid
from rpd.loop.model import ModelError
from rpd.providers import builders
from rpd.providers.connect import connect_model
from rpd.providers.endpoint import HOSTED_PROVIDERS, LOCAL_PROVIDERS, ModelEndpoint
from rpd.providers.target import PROVIDERS_BY_HOST, resolve_endpoint
from tests.support.google_server import GoogleServer
from tests.support.model_server import ModelServer
from tests.support.providers import API_KEY

GEMINI_URL = "https://generativelanguage.googleapis.com/v1beta/openai/"


@pytest.mark.parametrize(
    ("endpoint", "code"),
    [
        (ModelEndpoint("llama3:8b"), "invalid_model"),
        (ModelEndpoint("openai:"), "invalid_model"),
        (ModelEndpoint("anthropic:claude-sonnet-5-5"), "missing_key"),
        (ModelEndpoint("gemini-3.8-flash", GEMINI_URL), "missing_key"),
        (ModelEndpoint("openai:gpt-4.1", api_key="sk-…"), "invalid_key"),
        (ModelEndpoint("local", "localhost:8080"), "invalid_base_url"),
        (ModelEndpoint("local", "http://localhost:port"), "invalid_base_url"),
    ],
)
def test_an_invalid_endpoint_has_a_specific_error_code(monkeypatch, endpoint, code):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(Invalid) as exc_info:
        resolve_endpoint(endpoint)
    assert exc_info.value.code == code


async def test_an_openrouter_model_name_requires_a_vendor_prefix(open_harness):
    with pytest.raises(Invalid, match="must be prefixed"):
        await open_harness("openrouter", model="openrouter:claude")


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/ ", "/v1/chat/completions"])
def test_base_url_is_normalized(path):
    assert (
        resolve_endpoint(ModelEndpoint("local", f"http://localhost:8080{path}")).base_url == "http://localhost:8080/v1"
    )


def test_openrouter_is_detected_from_its_base_url():
    assert resolve_endpoint(ModelEndpoint("a/b", "https://openrouter.ai/api/v1")).provider == "openrouter"


async def test_gemini_is_detected_from_its_openai_compatible_base_url(open_harness, monkeypatch):
    assert resolve_endpoint(ModelEndpoint("gemini-3.8-flash", GEMINI_URL, API_KEY)).provider == "google"
    monkeypatch.setitem(PROVIDERS_BY_HOST, "127.0.0.1", "google")
    async with GoogleServer(key=API_KEY) as server:
        harness = await open_harness("google", model="models/gemini-3.8-flash", base_url=f"{server.url}/v1beta/openai/")
        reply = await harness.play_step()
    assert (len(server.requests), harness.server.requests) == (1, [])
    assert harness.model.window > 128_000
    assert harness.model.supports_images
    assert reply.usage.cost > 0


@pytest.mark.parametrize("provider", [*HOSTED_PROVIDERS.values(), *LOCAL_PROVIDERS], ids=lambda provider: provider.id)
def test_every_example_is_a_valid_setting_and_shows_no_key(provider):
    endpoint = ModelEndpoint(provider.example_model, provider.base_url, API_KEY)
    target = resolve_endpoint(endpoint)
    assert target.provider == (provider.id if provider.key_variable else "compatible")
    assert API_KEY not in repr((endpoint, target))


@pytest.mark.parametrize("provider_id", ["compatible", *HOSTED_PROVIDERS])
async def test_a_server_receives_only_its_own_key_from_the_environment(open_harness, monkeypatch, provider_id):
    for provider in HOSTED_PROVIDERS.values():
        monkeypatch.setenv(provider.key_variable, f"secret-{provider.id}\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: secret-openai")
    harness = await open_harness(provider_id, api_key=None)
    await harness.play_step()
    sent_secrets = {value.removeprefix("Bearer ") for value in harness.server.headers[0].values() if "secret" in value}
    assert sent_secrets == ({f"secret-{provider_id}"} if provider_id in HOSTED_PROVIDERS else set())


async def test_a_local_server_bypasses_the_proxy(open_harness, monkeypatch):
    async with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        harness = await open_harness()
        await harness.play_step()
    assert (len(harness.server.requests), proxy.requests) == (1, [])


async def test_a_remote_server_uses_the_http_proxy_even_if_a_socks_proxy_is_set(open_harness, monkeypatch):
    async with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy_url := proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("all_proxy", proxy_url.replace("http", "socks5"))
        monkeypatch.setenv("no_proxy", "")
        harness = await open_harness(base_url="http://models.invalid/v1")
        await harness.play_step()
    assert proxy.headers[0]["Host"] == "models.invalid"


async def test_a_non_http_port_is_reported_as_unreachable(open_harness):
    async def send_smtp_banner(reader, writer):
        await reader.readline()
        writer.write(b"220 Mail is taken here.\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(send_smtp_banner, "127.0.0.1") as server:
        harness = await open_harness(base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1")
        with pytest.raises(ModelError, match="cannot be reached"):
            await harness.play_step()


@pytest.mark.parametrize(("key", "expected_header"), [(API_KEY, f"Bearer {API_KEY}"), (None, "Basic bWU6cHc=")])
async def test_url_credentials_are_sent_unless_there_is_an_api_key(open_harness, key, expected_header):
    async with ModelServer() as server:
        harness = await open_harness(base_url=server.url.replace("//", "//me:pw@"), api_key=key)
        await harness.play_step()
    assert server.headers[0]["Authorization"] == expected_header


async def test_cancelling_connect_to_an_unresponsive_server_closes_the_client(monkeypatch):
    request_received, clients = asyncio.Event(), []

    def open_client(url, original=builders.open_client):
        clients.append(original(url))
        return clients[-1]

    async def read_without_response(reader, writer):
        request_received.set()
        await reader.read()
        writer.close()

    monkeypatch.setattr(builders, "open_client", open_client)
    async with await asyncio.start_server(read_without_response, "127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        connect_task = asyncio.create_task(connect_model(ModelEndpoint("local", url)))
        await request_received.wait()
        connect_task.cancel()
        await asyncio.wait([connect_task])
    assert [client.is_closed for client in clients] == [True]


async def test_connecting_succeeds_while_the_server_is_down():
    async with ModelServer() as server:
        pass
    model = await connect_model(ModelEndpoint("local", server.url))
    assert (model.name, model.window) == ("local", 8192)
    await model.aclose()


def test_importing_loads_no_model_library():
    code = "import sys, rpd.providers.connect, rpd.providers.probe; print(*sys.modules)"
    module_names = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pydantic_ai", "openai", "anthropic", "google.genai", "httpx2"} & set(module_names.split())
