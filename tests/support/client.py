"""The real daemon on a loopback port, and an HTTP client for its API."""

import json
from collections.abc import AsyncIterable
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp

from rpd.daemon.lifecycle import open_daemon
from rpd.loop.disclosure import list_callable_names
from rpd.loop.model import ToolSpec
from rpd.web.app import serve_http

TOKEN = "test-owner-token"


class ApiError(Exception):
    def __init__(self, status, code, message):
        super().__init__(f"{status} {code}: {message}")
        self.status, self.code, self.message = status, code, message


async def expect_api_error(request):
    """Await `request` and return the `ApiError` that it must raise."""
    try:
        reply = await request
    except ApiError as error:
        return error
    raise AssertionError(f"expected an ApiError, got {reply!r}")


class ApiClient:
    """Base class for HTTP clients. Subclasses set `url` and an open aiohttp session as `http`."""

    async def request_json(self, method, path, body=None, *, params=None, headers=None):
        content = {"data": body} if isinstance(body, bytes | AsyncIterable) else {"json": body}
        async with self.request_raw(method, path, params=params, headers=headers, **content) as response:
            reply = await response.json()
        if response.status >= 400:
            raise ApiError(response.status, **reply["error"])
        return reply

    def request_raw(self, method, path, *, headers=None, token=TOKEN, **options):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.request(method, f"{self.url}{path}", headers=bearer | (headers or {}), **options)

    async def new_game(self, preset="dm"):
        return GameClient(self, (await self.request_json("POST", "/api/sessions", {"preset": preset}))["id"])


class InProcessRpd(ApiClient):
    def __init__(self, server, **settings):
        self.settings = {"token": TOKEN, "port": 0}
        if server:
            self.settings |= {"model": "mock", "base_url": server.url, "context_tokens": 32768}
            self.settings |= getattr(server, "daemon_settings", {})
        self.settings |= settings

    async def __aenter__(self):
        async with AsyncExitStack() as stack:
            self.daemon = await stack.enter_async_context(open_daemon(**self.settings))
            self.url = str(await stack.enter_async_context(serve_http(self.daemon)))
            self.http = await stack.enter_async_context(aiohttp.ClientSession())
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error):
        await self._stack.aclose()

    async def restart(self, **settings):
        await self.__aexit__()
        self.settings |= settings
        await self.__aenter__()


class GameClient:
    """HTTP client for one session. `say`, `messages`, `regenerate`, `rewind` and `fork` mirror `rpd.Game`."""

    def __init__(self, rpd, id):
        self.rpd, self.id, self.path = rpd, id, f"/api/sessions/{id}"

    @property
    def directory(self):
        return self.rpd.daemon.services.workspace.get_session_directory(self.id)

    async def get(self, path="", **params):
        return await self.rpd.request_json("GET", self.path + path, params=params)

    async def post(self, path, body=None, **params):
        return await self.rpd.request_json("POST", self.path + path, {} if body is None else body, params=params)

    async def say(self, text, **fields):
        return await self.post("/messages", {"text": text, **fields}, wait="true")

    async def call_tool(self, tool, /, **arguments):
        return await self.post(f"/ops/{tool}", arguments)

    async def regenerate(self):
        return await self.post("/regenerate", wait="true")

    async def rewind(self, turn):
        return await self.post("/rewind", {"turn": turn})

    async def fork(self, turn):
        return GameClient(self.rpd, (await self.post("/fork", {"turn": turn}))["id"])

    async def messages(self, **params):
        return (await self.get("/messages", **params))["messages"]

    async def get_texts(self):
        return [message["text"] for message in await self.messages(limit=1000)]

    async def get_story(self):
        items = page = (await self.get("/story", limit=1000))["items"]
        while len(page) == 1000:
            page = (await self.get("/story", limit=1000, before=page[0]["id"]))["items"]
            items = page + items
        return items

    async def get_tool_results(self, tool):
        return [item for item in await self.get_story() if item["type"] == "tool" and item["tool"] == tool]

    async def wait_until_idle(self):
        """Wait for running turns, compaction and the working-copy sync."""
        await (await self.rpd.daemon.get_session(self.id)).wait_until_idle()

    @asynccontextmanager
    async def open_event_stream(self, last_id=None):
        headers = {} if last_id is None else {"Last-Event-ID": str(last_id)}
        async with self.rpd.request_raw("GET", f"{self.path}/events", headers=headers) as response:
            yield EventStream(response)


class EventStream:
    def __init__(self, response):
        self.response, self.received = response, []

    async def wait_for_event(self, type, predicate=lambda event: True):
        async for line in self.response.content:
            if line.startswith(b"data: "):
                self.received.append(event := json.loads(line[6:]))
                if event["type"] == type and predicate(event):
                    return event
        raise AssertionError(f"the event stream ended without a matching {type!r} event")


def get_prompt_text(body):
    """Return the concatenated message text of the model request `body`."""
    return "\n".join(message.get("content") or "" for message in body["messages"])


def has_request_prefix(later, earlier):
    prefix = earlier["messages"]
    return later.get("tools") == earlier.get("tools") and later["messages"][: len(prefix)] == prefix


def list_callable_tools(body):
    """Return the names of the tools that the model request `body` defines or discloses on demand."""
    return list_callable_names(ToolSpec(**tool["function"]) for tool in body["tools"])
