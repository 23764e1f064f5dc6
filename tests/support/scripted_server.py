"""Base class of the loopback model servers: it streams scripted replies in a provider's wire format."""

import asyncio
import bisect
import inspect
import itertools
import json
from dataclasses import dataclass, field, replace

from aiohttp import web
from aiohttp.test_utils import TestServer

from rpd.providers import scripted_wire
from rpd.providers.scripted import ScriptedCall

NARRATION = "The road winds on beneath a grey sky."
split_chunks = scripted_wire.split_chunks


def build_tool_call(tool, arguments=None, id=None):
    """Build a scripted tool call. If `arguments` is a string, it is sent verbatim."""
    return ScriptedCall(tool, arguments if isinstance(arguments, str) else json.dumps(arguments or {}), id=id)


@dataclass
class ReasoningPart:
    """Reasoning text. The server then requires later requests to include it with the same message's tool calls."""

    text: str


@dataclass
class StreamPause:
    """Sends `text`, sets `reached`, waits for `release`, then sends `rest`."""

    text: str = ""
    release: asyncio.Event = field(default_factory=asyncio.Event)
    rest: str = ""
    reached: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class StreamAbort:
    """Sends `text`, then drops the connection or, if `cleanly`, ends the stream with no finish reason."""

    text: str = ""
    cleanly: bool = False


@dataclass
class EmptyReply:
    """A completed reply with no content or, if `choices` is false, with only a usage chunk."""

    choices: bool = True


@dataclass
class FinishReason:
    """Overrides the message's finish reason. `reason` is the provider's wire value."""

    reason: str


@dataclass
class HttpError(Exception):
    status: int
    message: str = "Something went wrong."
    code: str | None = None
    headers: dict | None = None


def require_valid(condition, message):
    if not condition:
        raise HttpError(400, message)


@dataclass
class TokenCounts:
    prompt: int
    cached: int
    output: int = 20


class ScriptedServer:
    """Serves the replies in `script`, then `NARRATION`.

    A reply is a string, one of the classes above, a list of those for one message, or a sync or async function from the
    request body to any of these. `rejected` holds the error message of each invalid request, and `pages` maps a path to
    the JSON served for its GET.

    Subclasses implement `get_prompt_items`, `validate_request`, `build_error_body` and `iter_events`, which yields one
    message's stream events with each `StreamPause` and `StreamAbort` at its position.
    """

    path = ""
    url_suffix = ""
    context_limit_message = None
    invalid_key_error = HttpError(401, "Incorrect API key provided.")

    def __init__(self, *script, context_limit=None, key=None):
        self.script = list(script)
        self.context_limit = context_limit
        self.key = key
        self.requests, self.headers, self.rejected = [], [], []
        self.pages = {}
        self.id_counter = itertools.count(1)
        self._prompts = []

    async def __aenter__(self):
        app = web.Application(client_max_size=1 << 28)
        app.router.add_post(self.path, self._handle_post)
        app.router.add_get("/{page:.*}", self._handle_get)
        self._server = TestServer(app)
        await self._server.start_server(access_log=None, shutdown_timeout=0.1)
        self.url = f"http://127.0.0.1:{self._server.port}{self.url_suffix}"
        return self

    async def __aexit__(self, *error):
        await self._server.close()

    async def _handle_get(self, request):
        if request.path not in self.pages:
            raise web.HTTPNotFound
        return web.json_response(self.pages[request.path])

    async def _handle_post(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers)
        try:
            tokens = self._accept_request(body, request.headers)
            reply = await self._get_next_reply(body)
        except HttpError as error:
            return web.json_response(self.build_error_body(error), status=error.status, headers=error.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in self.iter_events(reply if isinstance(reply, list) else [reply], body, tokens):
            if isinstance(event, StreamPause):
                event.reached.set()
                await event.release.wait()
            elif isinstance(event, StreamAbort):
                if not event.cleanly:
                    request.transport.close()
                break
            else:
                await response.write(self.encode_event(event).encode())
        return response

    async def _get_next_reply(self, body):
        reply = self.script.pop(0) if self.script else NARRATION
        reply = reply(body) if callable(reply) else reply
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, HttpError):
            raise reply
        return reply

    def _accept_request(self, body, headers):
        prompt = "".join(json.dumps(item, ensure_ascii=False) for item in self.get_prompt_items(body)).encode()
        try:
            if self.key and not any(value.removeprefix("Bearer ") == self.key for value in headers.values()):
                raise replace(self.invalid_key_error)
            self.validate_request(body)
            require_valid(len(prompt) // 4 <= (self.context_limit or len(prompt)), self.context_limit_message)
        except HttpError as error:
            self.rejected.append(error.message)
            raise
        cached_bytes = max(
            (_measure_common_prefix(prompt, earlier_prompt) for earlier_prompt in self._prompts[-4:]), default=0
        )
        self._prompts.append(prompt)
        return TokenCounts(len(prompt) // 4, cached_bytes // 4)

    def encode_event(self, event):
        return scripted_wire.format_sse_event(event)


def _measure_common_prefix(prompt, earlier_prompt):
    lengths = range(1, len(earlier_prompt) + 1)
    return bisect.bisect(lengths, False, key=lambda length: not prompt.startswith(earlier_prompt[:length]))


def flatten_parts(parts):
    """Yield `parts`, expanding the text of each `StreamPause` and `StreamAbort` into adjacent strings."""
    for part in parts:
        match part:
            case StreamPause():
                yield from filter(None, [part.text, part, part.rest])
            case StreamAbort():
                yield from filter(None, [part.text, part])
            case _:
                yield part


def get_finish_reason(parts, text_reason, call_reason):
    overrides = [part.reason for part in parts if isinstance(part, FinishReason)]
    return (
        overrides[0]
        if overrides
        else call_reason
        if any(isinstance(part, ScriptedCall) for part in parts)
        else text_reason
    )
