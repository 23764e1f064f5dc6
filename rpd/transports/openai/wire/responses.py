"""Serialises a response as one completion or as a stream of chunks."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from aiohttp import web
from pydantic_core import to_json

from rpd.errors import RpdError
from rpd.transports.openai.completion_stream import CompletionStream
from rpd.transports.openai.wire.errors import build_error_body
from rpd.web.api.stream import SSE_HEADERS

type Json = dict[str, Any]


async def build_completion(model: str, answer: CompletionStream, text_chunks: AsyncIterator[str]) -> Json:
    message = {"role": "assistant", "content": "".join([text async for text in text_chunks]), "refusal": None}
    choices = _build_choices(_get_finish_reason(answer), message=message)
    return _build_envelope("chat.completion", model) | choices | _build_usage(answer)


async def stream_completion(
    request: web.Request, model: str, answer: CompletionStream, text_chunks: AsyncIterator[str], *, include_usage: bool
) -> web.StreamResponse:
    # Await the first chunk before sending headers, so that an early error can set the HTTP status.
    first_text = await anext(text_chunks, "")
    response = web.StreamResponse(headers=SSE_HEADERS)
    with suppress(ConnectionError):
        await response.prepare(request)
        async for data in _iter_chunks(
            _build_envelope("chat.completion.chunk", model), answer, first_text, text_chunks, include_usage
        ):
            await response.write(b"data: " + to_json(data) + b"\n\n")
        await response.write(b"data: [DONE]\n\n")
    return response


async def _iter_chunks(
    envelope: Json, answer: CompletionStream, first_text: str, text_chunks: AsyncIterator[str], include_usage: bool
) -> AsyncIterator[Json]:
    yield envelope | _build_choices(None, delta={"role": "assistant", "content": first_text})
    try:
        async for text in text_chunks:
            yield envelope | _build_choices(None, delta={"content": text})
    except RpdError as error:
        yield build_error_body(error.status, error.code, error.message)
        return
    yield envelope | _build_choices(_get_finish_reason(answer), delta={})
    if include_usage:
        yield envelope | {"choices": []} | _build_usage(answer)


def _build_envelope(kind: str, model: str) -> Json:
    return {
        "id": f"chatcmpl-{secrets.token_hex(12)}",
        "object": kind,
        "created": int(time.time()),
        "model": model,
    }


def _build_choices(finish_reason: str | None, **content: Json) -> Json:
    return {"choices": [{"index": 0, **content, "logprobs": None, "finish_reason": finish_reason}]}


def _get_finish_reason(answer: CompletionStream) -> str:
    return "length" if answer.truncated else "stop"


def _build_usage(answer: CompletionStream) -> Json:
    usage = answer.usage
    return {
        "usage": {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.input_tokens + usage.output_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }
    }
