"""Serialises a scripted reply in the OpenAI Chat Completions format."""

import json
from collections.abc import Iterator
from typing import Any

type Json = dict[str, Any]

CHUNK_CHARS = 16
INITIAL_DELTA: Json = {"role": "assistant", "content": ""}
DONE = "[DONE]"


def split_chunks(text: str) -> list[str]:
    return [text[offset : offset + CHUNK_CHARS] for offset in range(0, len(text), CHUNK_CHARS)]


def build_text_deltas(text: str) -> list[Json]:
    return [{"content": fragment} for fragment in split_chunks(text)]


def build_reasoning_deltas(text: str) -> list[Json]:
    return [{"reasoning_content": fragment} for fragment in split_chunks(text)]


def build_call_deltas(index: int, call_id: str, tool: str, arguments: str) -> Iterator[Json]:
    initial_delta: Json = {"id": call_id, "type": "function", "function": {"name": tool}}
    for fragment in [initial_delta, *({"function": {"arguments": fragment}} for fragment in split_chunks(arguments))]:
        yield {"tool_calls": [{"index": index, **fragment}]}


def build_envelope(model: str, kind: str = "chat.completion.chunk") -> Json:
    return {"id": "reply", "object": kind, "created": 1, "model": model}


def build_chunk(model: str, delta: Json, finish_reason: str | None = None) -> Json:
    finish_fields = {"finish_reason": finish_reason} if finish_reason else {}
    return build_envelope(model) | {"choices": [{"index": 0, "delta": delta, **finish_fields}]}


def build_usage_chunk(model: str, counts: Json) -> Json:
    return build_envelope(model) | {"choices": [], "usage": counts}


def build_usage(prompt_tokens: int, cached_tokens: int, output_tokens: int) -> Json:
    return {
        "prompt_tokens": prompt_tokens,
        "prompt_tokens_details": {"cached_tokens": cached_tokens},
        "completion_tokens": output_tokens,
        "total_tokens": prompt_tokens + output_tokens,
    }


def build_error_body(message: str, code: str | None) -> Json:
    return {"error": {"message": message, "type": "error", "code": code}}


def format_sse_event(event: Json | str) -> str:
    return f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n"
