"""A fast mock model on loopback. Unlike the tests' server, it neither validates nor keeps earlier requests."""

import asyncio
import itertools
import json
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from benchmarks.harness import clocks
from rpd.providers import scripted_wire as wire

MODEL_NAME = "mock"
BYTES_PER_TOKEN, OUTPUT_TOKENS, CHUNKS_PER_SECOND = 4, 200, 30
HEADERS = {"Content-Type": "text/event-stream"}
SUMMARY_REQUEST_MARKER = b"Reply with the summary alone"


class BenchmarkModelServer:
    """Replies from `script`, and with `narration` once `script` is empty.

    A reply is a string or a (tool, arguments) pair, sent immediately, or an iterator of chunks, sent at
    `CHUNKS_PER_SECOND`. `arrivals` records (`clock()`, wall time) for each request of a turn.
    """

    def __init__(self, narration):
        self.narration, self.script = narration, deque()
        self.clock, self.arrivals = clocks.get_wall_ms, []
        self.last_body = b""
        self._call_numbers, self._reply_numbers = itertools.count(), itertools.count(1)

    @asynccontextmanager
    async def run_server(self):
        """Serve in a separate thread, so that its CPU time can be subtracted from the Python API's."""
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._handle_request)
        server, loop = TestServer(app), asyncio.new_event_loop()

        def run_in_thread(coroutine):
            return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))

        self.thread = threading.Thread(target=loop.run_forever, daemon=True)
        self.thread.start()
        await run_in_thread(server.start_server(access_log=None, shutdown_timeout=0.1))
        self.url = str(server.make_url("/v1"))
        try:
            yield self
        finally:
            await run_in_thread(server.close())
            loop.call_soon_threadsafe(loop.stop)
            self.thread.join()
            loop.close()

    async def _handle_request(self, request):
        body, reply = await request.read(), self.narration
        if SUMMARY_REQUEST_MARKER not in body:
            self.arrivals.append((self.clock(), clocks.get_wall_ms()))
            self.last_body = body
            # The number keeps the narration check from stopping the default reply as a repetition.
            reply = self.script.popleft() if self.script else f"Scene {next(self._reply_numbers)}. {reply}"
        frames = (
            wire.format_sse_event(event).encode() for event in self._iter_events(reply, len(body) // BYTES_PER_TOKEN)
        )
        if isinstance(reply, Iterator):
            return await _stream_frames(request, frames)
        return web.Response(body=b"".join(frames), headers=HEADERS)

    def _iter_events(self, reply, prompt_tokens):
        match reply:
            case str():
                deltas, finish_reason = wire.build_text_deltas(reply), "stop"
            case (tool, arguments):
                call_id = f"call_{next(self._call_numbers)}"
                deltas, finish_reason = wire.build_call_deltas(0, call_id, tool, json.dumps(arguments)), "tool_calls"
            case _:
                deltas, finish_reason = ({"content": chunk} for chunk in reply), "stop"
        yield from (wire.build_chunk(MODEL_NAME, delta) for delta in deltas)
        yield wire.build_chunk(MODEL_NAME, {}, finish_reason)
        yield wire.build_usage_chunk(MODEL_NAME, wire.build_usage(prompt_tokens, 0, OUTPUT_TOKENS))
        yield wire.DONE


async def _stream_frames(request, frames):
    response, started_at = web.StreamResponse(headers=HEADERS), clocks.get_wall_ms()
    await response.prepare(request)
    for number, frame in enumerate(frames, 1):
        await response.write(frame)
        await asyncio.sleep(number / CHUNKS_PER_SECOND - (clocks.get_wall_ms() - started_at) / 1000)
    return response
