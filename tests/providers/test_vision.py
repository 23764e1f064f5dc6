import base64
import json
import random
from dataclasses import replace

import httpx2
import pytest
from PIL import Image

from rpd.loop.model import ImageReference, UserMessage
from rpd.providers.capabilities import discover_capabilities
from rpd.providers.vision import IMAGE_PLACEHOLDER, MAX_DATA_URL_BYTES, encode_data_url
from tests.support.images import build_image, encode_image


async def test_every_provider_gets_the_image_or_a_text_placeholder(harness):
    async def read_blob(_digest):
        return build_image()

    message = UserMessage("What is this?", (ImageReference("id", "digest", 64, 48),))
    harness.request = replace(harness.request, messages=(message,), read_blob=read_blob)
    await harness.play_step("A red flag.")
    request_text = json.dumps(harness.server.requests[-1])
    assert (base64.b64encode(build_image()).decode()[:30] in request_text) != (IMAGE_PLACEHOLDER in request_text)
    assert "image/png" in request_text or not harness.model.supports_images


def test_an_incompressible_image_fits_the_size_limit():
    noise = Image.frombytes("RGB", (2048, 2048), random.Random(1).randbytes(3 * 2048**2))
    assert len(encode_data_url(encode_image(noise, compress_level=0))) <= MAX_DATA_URL_BYTES


@pytest.mark.parametrize(
    ("pages", "supports_vision"),
    [
        ({"GET /props": {"modalities": {"vision": True, "audio": False}}}, True),
        ({"GET /props": {"modalities": {"vision": False, "audio": False}}}, False),
        ({"GET /api/v0/models": {"data": [{"id": "gemma", "type": "vlm"}]}}, True),
        (
            {"GET /api/v0/models": {"data": [{"id": "gemma", "type": "llm"}, {"id": "o", "type": "vlm"}]}},
            False,
        ),
        ({"GET /api/ps": {"models": []}, "POST /api/show": {"capabilities": ["completion", "vision"]}}, True),
        ({"GET /api/ps": {"models": []}, "POST /api/show": {"capabilities": ["completion"]}}, False),
        ({"GET /api/ps": {"models": []}}, False),
    ],
)
async def test_vision_support_is_discovered_from_a_local_server(pages, supports_vision):
    def handle_request(request):
        assert request.method == "GET" or json.loads(request.content) == {"model": "gemma"}
        page = pages.get(f"{request.method} {request.url.path}")
        return httpx2.Response(200 if page else 404, json=page)

    async with httpx2.AsyncClient(transport=httpx2.MockTransport(handle_request)) as http:
        assert (
            await discover_capabilities(http, "http://server.invalid/v1", "gemma")
        ).supports_images == supports_vision
