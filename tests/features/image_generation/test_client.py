import asyncio
import subprocess
import sys

import pytest
import respx
from respx.mocks import HTTPCoreMocker

from rpd.features.image_generation import client as images
from rpd.features.image_generation import download, worker
from rpd.features.image_generation.download import download_image, is_public
from rpd.loop.model import ModelError
from rpd.providers.endpoint import IMAGE_PROVIDERS, ModelEndpoint
from rpd.providers.vision import encode_data_url
from tests.support.images import ImageServer, build_image


class DualHttpCoreMocker(HTTPCoreMocker):
    name = "both_httpcores"
    targets = (
        *HTTPCoreMocker.targets,
        *(target.replace("httpcore", "httpcore2") for target in HTTPCoreMocker.targets),
    )


@pytest.fixture
def router(monkeypatch):
    for name, value in {**worker.OFFLINE_ENVIRONMENT, "DISABLE_AIOHTTP_TRANSPORT": "True"}.items():
        monkeypatch.setenv(name, value)
    with respx.mock(using=DualHttpCoreMocker.name) as router:
        yield router


@pytest.mark.parametrize(
    ("status", "response_body", "code"),
    [
        (400, {"code": "moderation_blocked", "message": "Rejected by the safety system."}, "refused"),
        (400, {"message": "Invalid size."}, "request_rejected"),
        (401, {"message": "Incorrect API key provided."}, "bad_key"),
        (404, {"message": "No such model."}, "unknown_model"),
        (429, {"message": "Slow down."}, "rate_limited"),
        (429, {"code": "insufficient_quota", "message": "You exceeded your current quota."}, "no_credit"),
        (503, {"message": "Overloaded."}, "provider_error"),
    ],
)
async def test_a_provider_error_maps_to_a_code_without_a_retry(
    status, response_body, code, image_server, router, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    request = {"model": "painter", "base_url": image_server.url, "api_key": None, "prompt": "A", "shape": None}
    route = router.post(f"{image_server.url}/images/generations").respond(status, json={"error": response_body})
    reply = await worker.handle_request({**request, "pictures": [], "edit": False})
    assert (reply["error"], route.call_count) == (code, 1)
    assert "sk-for-openai-alone" not in str(route.calls.last.request.headers.raw)


@pytest.mark.parametrize("provider", IMAGE_PROVIDERS, ids=lambda provider: provider.id)
@pytest.mark.parametrize(
    "reference_images", [[], [encode_data_url(build_image())]], ids=["prompt only", "with reference image"]
)
async def test_each_provider_of_the_settings_page_is_sent_the_saved_key(
    provider, reference_images, image_server, router
):
    route = router.post(url__startswith=image_server.url).respond(429, json={"error": {"message": "Slow down."}})
    request = {"model": provider.example_model, "base_url": image_server.url, "api_key": "sk-saved", "prompt": "A"}
    reply = await worker.handle_request({**request, "shape": "wide", "pictures": reference_images, "edit": False})
    assert reply["error"] == "rate_limited"
    assert "sk-saved" in str(route.calls.last.request.headers.raw)


@pytest.mark.parametrize(
    ("response_body", "code"),
    [
        ({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}, "refused"),
        ({"candidates": [{"finishReason": "NO_IMAGE"}]}, "empty_reply"),
    ],
)
async def test_gemini_is_not_retried_after_a_blocked_or_empty_response(response_body, code, image_server, router):
    route = router.post(url__startswith=image_server.url).respond(json=response_body)
    request = {"model": "gemini/gemini-3.1-flash-image", "base_url": image_server.url, "api_key": "k", "prompt": "A"}
    reference_images = [encode_data_url(build_image())]
    reply = await worker.handle_request({**request, "shape": None, "pictures": reference_images, "edit": False})
    assert (reply["error"], route.call_count) == (code, 1)
    assert reply["detail"].startswith("Gemini")


def test_a_daemon_starts_with_neither_litellm_nor_an_imaging_library():
    code = """
import asyncio, sys, rpd.web.app
from rpd.daemon.lifecycle import open_daemon

async def start():
    async with open_daemon(port=0) as daemon, rpd.web.app.serve_http(daemon):
        print(*{"litellm", "PIL", "resvg_py"} & sys.modules.keys(), end="", file=sys.stderr)

asyncio.run(start())
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stderr == b""


async def test_the_worker_ends_when_idle_and_starts_again(image_server, monkeypatch):
    monkeypatch.setattr(images, "IDLE_TIMEOUT_SECONDS", 0.05)
    client, image_server.script = images.ImageClient(2**20), [build_image("red"), build_image("blue")]
    for colour in ("red", "blue"):
        result = await client.generate_image(ModelEndpoint("painter", image_server.url), images.ImageRequest("A"))
        assert result.data == build_image(colour)
        await asyncio.gather(*client._reader_tasks)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1"),
        *("64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_a_private_address_is_detected_in_every_notation(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_a_public_address_is_allowed(address):
    assert is_public(address)


async def get_error_code(download_call):
    with pytest.raises(ModelError) as exc_info:
        await download_call
    return exc_info.value.code


async def test_a_download_reaches_no_private_address_but_the_providers(image_server):
    async with ImageServer() as other_server:
        private_url = f"{other_server.root}/files/secret"
        other_server.files["secret"], image_server.files = build_image(), {"own": build_image(), "away": private_url}
        for url in (private_url, private_url.replace("127.0.0.1", "localhost"), f"{image_server.root}/files/away"):
            assert await get_error_code(download_image(url, image_server.url, 2**20)) == "private_address"
        assert await get_error_code(download_image(private_url, None, 2**20)) == "private_address"
        assert other_server.requests == []
    hostname_url = f"{image_server.root}/files/own".replace("127.0.0.1", "localhost")
    assert await download_image(hostname_url, image_server.url, 2**20) == build_image()


async def test_a_download_is_bounded_in_size_redirects_and_time(image_server, monkeypatch):
    image_server.files = {"large": bytes(2**20 + 1), "loop": "/files/loop"}
    assert (
        await get_error_code(download_image(f"{image_server.root}/files/large", image_server.url, 2**20))
        == "picture_too_large"
    )
    assert (
        await get_error_code(download_image(f"{image_server.root}/files/loop", image_server.url, 2**20))
        == "download_failed"
    )
    monkeypatch.setattr(download, "DOWNLOAD_TIMEOUT_SECONDS", 0)
    assert (
        await get_error_code(download_image(f"{image_server.root}/files/large", image_server.url, 2**21))
        == "download_failed"
    )
