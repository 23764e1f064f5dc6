"""Test images, and a loopback mock of OpenAI's image API."""

import asyncio
import base64
import io

from aiohttp import web
from aiohttp.test_utils import TestServer
from PIL import Image


def build_image(colour="red", size=(64, 48), format="PNG", **options):
    return encode_image(Image.new("RGB", size, colour), format, **options)


def encode_image(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def decode_image(data):
    return Image.open(io.BytesIO(data))


def is_near_colour(pixel, colour):
    return all(abs(actual - expected) < 20 for actual, expected in zip(pixel, colour, strict=False))


def get_request_images(body):
    """Return the decoded images in the chat model request `body`."""
    contents = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
    urls = [part["image_url"]["url"] for content in contents for part in content if "image_url" in part]
    return [decode_image(base64.b64decode(url.partition(",")[2])) for url in urls]


async def upload_asset(game, data, **metadata):
    return (await game.post("/assets", data, **metadata))["id"]


async def fetch_asset(game, id, **params):
    async with game.rpd.request_raw("GET", f"{game.path}/assets/{id}", params=params) as response:
        response.raise_for_status()
        return await response.read()


async def list_assets(game, **filters):
    return (await game.call_tool("rp_assets", action="list", **filters))["assets"]


class ImageServer:
    """Replies from `script` (image bytes, a URL or a response), then with a different colour for each request."""

    def __init__(self):
        self.script, self.requests, self.files = [], [], {}
        self.responses_enabled = asyncio.Event()
        self.responses_enabled.set()
        self.supports_edits = True

    async def __aenter__(self):
        app = web.Application(client_max_size=2**25)
        app.router.add_post("/v1/images/{action}", self._handle_generation)
        app.router.add_get("/files/{name}", self._handle_download)
        self._server = TestServer(app, host="127.0.0.1")
        await self._server.start_server()
        self.root = str(self._server.make_url("")).rstrip("/")
        self.url = f"{self.root}/v1"
        self.settings = {"image_model": "painter", "image_base_url": self.url, "image_api_key": "sk-paint"}
        return self

    async def __aexit__(self, *error):
        self.responses_enabled.set()
        await self._server.close()

    async def wait_for_requests(self, request_count):
        while len(self.requests) < request_count:
            await asyncio.sleep(0.02)

    async def _handle_download(self, request):
        self.requests.append({"action": "download", "key": request.headers.get("Authorization")})
        content = self.files[request.match_info["name"]]
        if isinstance(content, str):
            raise web.HTTPFound(content)
        return web.Response(body=content)

    async def _handle_generation(self, request):
        action = request.match_info["action"]
        if action == "edits" and not self.supports_edits:
            raise web.HTTPNotFound
        if action == "edits":
            form = await request.post()
            files = [field.file.read() for field in form.values() if isinstance(field, web.FileField)]
            body = {"prompt": form["prompt"], "pictures": files}
        else:
            body = await request.json()
        self.requests.append({**body, "action": action, "key": request.headers.get("Authorization")})
        reply = self.script.pop(0) if self.script else build_image((len(self.requests), 90, 160))
        await self.responses_enabled.wait()
        if isinstance(reply, web.Response):
            return reply
        image = {"url": reply} if isinstance(reply, str) else {"b64_json": base64.b64encode(reply).decode()}
        return web.json_response({"created": 1, "data": [image]})
