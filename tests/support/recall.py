"""Session log builders for search tests, and a loopback embeddings server."""

import asyncio

from aiohttp import web
from aiohttp.test_utils import TestServer

from rpd.loop.events import BranchedEvent, MessageEvent, TurnStartedEvent
from rpd.loop.log import SessionLog
from rpd.loop.session_state import SessionState
from rpd.store.sessions import SessionRow

SYNONYM_GROUPS = [("doctor", "physician"), ("ship", "vessel"), ("gold", "treasure")]


async def create_log(database, name="one", fork_of=None):
    row = SessionRow(name, fork_of.tree_id if fork_of else name, "{}", 0, 0)
    state, reason = (fork_of.state, "fork") if fork_of else (SessionState(), "open")
    return await SessionLog.create_session(database, row, state, [BranchedEvent(reason)])


def build_message_events(*texts):
    """Yield message events for `texts` that alternate between the user and the assistant."""
    for index, text in enumerate(texts):
        yield from [MessageEvent("assistant", text)] if index % 2 else [TurnStartedEvent(), MessageEvent("user", text)]


def build_filler_texts(count):
    return [f"Rain falls on road {number}." for number in range(count)]


class EmbeddingServer:
    """Embeds by `SYNONYM_GROUPS`.

    Set `answer` to a callable to override the response, or clear `running` to block it.
    """

    def __init__(self):
        self.requests, self.headers, self.answer = [], [], None
        self.running = asyncio.Event()
        self.running.set()

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]

    async def __aenter__(self):
        app = web.Application()
        app.router.add_post("/v1/embeddings", self._handle_embeddings)
        self._server = TestServer(app)
        await self._server.start_server(access_log=None, shutdown_timeout=0.1)
        self.url = f"http://127.0.0.1:{self._server.port}/v1"
        return self

    async def __aexit__(self, *error):
        await self._server.close()

    async def _handle_embeddings(self, request):
        self.requests.append(body := await request.json())
        self.headers.append(request.headers)
        await self.running.wait()
        if self.answer:
            return self.answer()
        if not all(text.strip() for text in body["input"]):
            raise web.HTTPBadRequest
        data = [{"index": index, "embedding": compute_embedding(text)} for index, text in enumerate(body["input"])]
        return web.json_response({"data": data[::-1]})


def compute_embedding(text):
    return [*(1.0 if any(word in text for word in synonyms) else -0.1 for synonyms in SYNONYM_GROUPS), 0.2]
