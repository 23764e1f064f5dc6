"""Serves a script's replies, in order, as an OpenAI-compatible model."""

from collections import deque
from collections.abc import Iterator
from itertools import count
from typing import Any

from aiohttp import web

from rpd.playtest.script import CONTEXT_TOO_LONG, PlaytestScript, ScriptResponse
from rpd.providers import scripted_wire as wire
from rpd.providers.scripted import ScriptedReply
from rpd.providers.scripted_wire import Json
from rpd.text import estimate_tokens

MODEL_NAME = "scripted"
MAX_REQUEST_BYTES = 64 << 20
STATUS_BY_ERROR_CODE = {
    **dict.fromkeys((CONTEXT_TOO_LONG, "request_rejected", "refused", "no_tool_calls"), 400),
    "bad_key": 401,
    "no_credit": 402,
    "unknown_model": 404,
    "rate_limited": 429,
}
STREAM_ERROR_CODES = ("reply_cut", "unreachable", "stalled")


class MockModel:
    def __init__(self, script: PlaytestScript, *, repeat: bool = False) -> None:
        self.replies = deque(reply for step in script.turns for reply in step.model)
        self._repeat = repeat
        self._call_counter = count(1)

    def create_app(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes(
            [web.get("/v1/models", self._list_models), web.post("/v1/chat/completions", self._handle_completion)]
        )
        return app

    async def _list_models(self, _request: web.Request) -> web.Response:
        model_entry = {"id": MODEL_NAME, "object": "model", "created": 1, "owned_by": "rpd"}
        return web.json_response({"object": "list", "data": [model_entry]})

    async def _handle_completion(self, request: web.Request) -> web.StreamResponse:
        try:
            body = await request.json()
        except ValueError, RecursionError:
            body = None
        if not isinstance(body, dict) or not isinstance(body.get("messages"), list):
            return _build_error_response(400, "Send a JSON object with a list of messages.", "invalid_request")
        if not self.replies:
            return _build_error_response(
                400, "The script has no reply left. Start again, or use --repeat.", "script_ended"
            )
        reply, is_streaming = self._pop_reply().to_scripted_reply(), body.get("stream")
        if (error := reply.error) and error.code not in STREAM_ERROR_CODES:
            return _build_error_response(STATUS_BY_ERROR_CODE.get(error.code, 500), error.message, error.code)
        calls = [
            (call.id or f"call_{next(self._call_counter)}", call.tool, call.arguments_json) for call in reply.calls
        ]
        usage = wire.build_usage(estimate_tokens(await request.text()), 0, estimate_tokens(reply.text))
        if not (is_streaming or error):
            return web.json_response(_build_completion(reply, calls) | {"usage": usage})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for event in _iter_stream_events(reply, calls, usage, body.get("stream_options")) if is_streaming else ():
            await response.write(wire.format_sse_event(event).encode())
        if error and request.transport:
            request.transport.close()
        return response

    def _pop_reply(self) -> ScriptResponse:
        reply = self.replies.popleft()
        if self._repeat:
            self.replies.append(reply)
        return reply


def _iter_stream_events(
    reply: ScriptedReply, calls: list[tuple[str, str, str]], usage: Json, options: Any
) -> Iterator[Json | str]:
    deltas = [wire.INITIAL_DELTA, *wire.build_reasoning_deltas(reply.reasoning), *wire.build_text_deltas(reply.text)]
    deltas += [delta for index, call in enumerate(calls) for delta in wire.build_call_deltas(index, *call)]
    yield from (wire.build_chunk(MODEL_NAME, delta) for delta in deltas)
    if not reply.error:
        yield wire.build_chunk(MODEL_NAME, {}, _get_finish_reason(reply))
        if isinstance(options, dict) and options.get("include_usage"):
            yield wire.build_usage_chunk(MODEL_NAME, usage)
        yield wire.DONE


def _build_completion(reply: ScriptedReply, calls: list[tuple[str, str, str]]) -> Json:
    tool_calls = [
        {"id": id, "type": "function", "function": {"name": tool, "arguments": text}} for id, tool, text in calls
    ]
    extras = {"reasoning_content": reply.reasoning, "tool_calls": tool_calls}
    message = {"role": "assistant", "content": reply.text or None} | {k: v for k, v in extras.items() if v}
    choice = {"index": 0, "message": message, "finish_reason": _get_finish_reason(reply)}
    return wire.build_envelope(MODEL_NAME, "chat.completion") | {"choices": [choice]}


def _get_finish_reason(reply: ScriptedReply) -> str:
    return "length" if reply.truncated else "tool_calls" if reply.calls else "stop"


def _build_error_response(status: int, message: str, code: str) -> web.Response:
    return web.json_response(wire.build_error_body(message, code), status=status)
