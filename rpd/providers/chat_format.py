"""Serialises a request in the Chat Completions format.

pydantic-ai's own mapping has a per-message overhead. It also adds a reasoning field to the current turn's tool calls
and removes it a turn later, which would invalidate the cached prefix.
"""

import re
from typing import Any

from rpd.loop.model import (
    AssistantMessage,
    AssistantReasoning,
    LlmMessage,
    LlmRequest,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from rpd.providers.vision import MultimodalMessage

type Json = dict[str, Any]

REASONING_FIELDS = ("reasoning_content", "reasoning")
ANGLE_TOKEN = re.compile(r"<(?=[|｜][^\s<>|｜]{1,64}[|｜]?>|[a-z_]{1,32}\|>|(?:start|end)_of_turn>)")
BRACKET_TOKEN = re.compile(r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_RESULTS|TOOL_CALLS)\])")


def build_chat_body(request: LlmRequest, required_field: str | None) -> Json:
    """Build the request body. `required_field` is a reasoning field that the server requires on assistant messages."""
    system = [{"role": "system", "content": _escape_special_tokens(request.system)}] if request.system else []
    body: Json = {"messages": system + [_serialize_message(message, required_field) for message in request.messages]}
    if request.tools:
        body["tools"] = [{"type": "function", "function": vars(tool)} for tool in request.tools]
    if request.response_schema:
        # llama.cpp, Ollama, LM Studio and vLLM all read the schema from OpenAI's nested form.
        json_schema = {"name": "response", "schema": request.response_schema}
        body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
    return body


def _serialize_message(message: LlmMessage, required_field: str | None) -> Json:
    match message:
        case MultimodalMessage():
            images = [{"type": "image_url", "image_url": {"url": url}} for url in message.data_urls]
            return {
                "role": "user",
                "content": [{"type": "text", "text": _escape_special_tokens(message.text)}, *images],
            }
        case UserMessage():
            return {"role": "user", "content": _escape_special_tokens(message.text)}
        case ToolMessage():
            return {"role": "tool", "tool_call_id": message.call_id, "content": _escape_special_tokens(message.text)}
        case AssistantMessage():
            return _serialize_assistant_message(message, required_field)


def _serialize_assistant_message(message: AssistantMessage, required_field: str | None) -> Json:
    payload: Json = {"role": "assistant", "content": _escape_special_tokens(message.text) or None}
    for part in message.parts:
        if isinstance(part, ToolCall):
            payload.setdefault("tool_calls", []).append(_serialize_call(part))
        elif isinstance(part, AssistantReasoning) and part.origin and part.origin.id in REASONING_FIELDS:
            payload[part.origin.id] = payload.get(part.origin.id, "") + part.text
    if required_field:
        payload.setdefault(required_field, "")
    return payload


def _serialize_call(call: ToolCall) -> Json:
    payload = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    # Gemini's compatible API keeps its thought signature here.
    if call.origin and call.origin.details and "extra_content" in call.origin.details:
        payload["extra_content"] = call.origin.details["extra_content"]
    return payload


def _escape_special_tokens(text: str) -> str:
    """Insert a zero-width joiner into chat template tokens, which local servers would parse as turn boundaries."""
    if "<" in text:
        text = ANGLE_TOKEN.sub("<\u200d", text)
    return BRACKET_TOKEN.sub("[\u200d", text) if "[" in text else text
