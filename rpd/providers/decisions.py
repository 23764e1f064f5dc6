"""The prompt, schema and parser of a decision: the tool calls of a model that has no native ones, as JSON."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from rpd.loop.disclosure import USE_TOOL_NAME, list_callable_names, list_disclosed_specs
from rpd.loop.history import append_message, escape_context_tags, wrap_in_context_tag
from rpd.loop.lenient_json import parse_lenient_json
from rpd.loop.model import AssistantMessage, AssistantText, LlmMessage, LlmRequest, ToolCall, ToolMessage, UserMessage
from rpd.loop.response_buffer import JsonObjectBuffer
from rpd.loop.schema import build_object_schema
from rpd.loop.tools import render_json

OUTPUT_TOKENS_PER_CALL = 256
TOOLS_HEADING = "## Tools\nCall these only when a note asks for your decision. Write every other reply as prose."
DECISION_INSTRUCTION = (
    "Decide which tools to call now, before you answer. Repeat no call whose result is above. Reply with JSON alone: "
    '{"calls":[{"tool":"NAME","arguments":{...}}]}, or {"calls":[]} if none is needed.'
)
_NO_CALLS_PATTERN = re.compile(r"\s*(```\w*\s*)?\[\s*\]")


def build_narration_request(request: LlmRequest) -> LlmRequest:
    """Return `request` with its tool definitions in the system text, and its calls and results in user messages."""
    definitions = [f"- {tool.name}: {tool.description} {render_json(tool.parameters)}" for tool in request.tools]
    system = "\n".join([TOOLS_HEADING, *definitions, "", request.system]) if definitions else request.system
    messages: list[LlmMessage] = []
    for message in _iter_text_messages(request.messages):
        append_message(messages, message)
    return replace(request, system=system, tools=(), messages=tuple(messages))


def build_decision_request(request: LlmRequest, min_call_count: int, max_output_tokens: int) -> LlmRequest:
    """Return the narration request, whose cached prefix it shares, followed by the instruction to decide."""
    narration_request = build_narration_request(request)
    messages = list(narration_request.messages)
    append_message(messages, UserMessage(wrap_in_context_tag("note", DECISION_INSTRUCTION)))
    schema = _build_decision_schema(request, min_call_count, max(max_output_tokens // OUTPUT_TOKENS_PER_CALL, 1))
    return replace(
        narration_request, messages=tuple(messages), response_schema=schema, max_output_tokens=max_output_tokens
    )


def parse_decision(text: str) -> list[tuple[str, str]] | None:
    """Return the tool name and JSON arguments of each call, or None if `text` contains no complete decision."""
    if _NO_CALLS_PATTERN.match(text):
        return []
    entries: list[Any] = []
    for value in _iter_json_objects(text):
        if isinstance(value.get("calls"), list):
            return _parse_calls(value["calls"])
        entries.append(value)
    return _parse_calls(entries) or None


def _parse_calls(entries: list[Any]) -> list[tuple[str, str]] | None:
    calls = []
    for entry in entries:
        fields = dict(entry) if isinstance(entry, dict) else {}
        name = fields.pop("tool", None) or fields.pop("name", None)
        if not isinstance(name, str):
            return None
        arguments = fields.get("arguments", fields.get("parameters", fields)) or {}
        calls.append((name, arguments if isinstance(arguments, str) else render_json(arguments)))
    return calls


def _iter_json_objects(text: str) -> Iterator[dict[str, Any]]:
    """Yield the top-level objects in `text`, ignoring prose and code fences. Stop at an unterminated object."""
    while (start := text.find("{")) >= 0:
        buffer = JsonObjectBuffer()
        remainder = buffer.append_chunk(text[start:])
        if remainder is None:
            return
        if isinstance(value := parse_lenient_json("".join(buffer.chunks)), dict):
            yield value
        text = remainder


def _build_decision_schema(request: LlmRequest, min_call_count: int, max_call_count: int) -> dict[str, Any]:
    """The schema is not part of the prompt, so adding a disclosed tool to it does not invalidate the cache."""
    schemas = {tool.name: tool.parameters for tool in request.tools}
    if USE_TOOL_NAME in schemas:
        # A disclosed tool is called directly, so that its arguments are constrained too.
        schemas[USE_TOOL_NAME] = build_object_schema(["name"], name=schemas[USE_TOOL_NAME]["properties"]["name"])
        callable_names = list_callable_names(request.tools)
        disclosed_specs = list_disclosed_specs(request.messages)
        schemas |= {tool.name: tool.parameters for tool in disclosed_specs if tool.name in callable_names}
    variants = [
        build_object_schema(["tool", "arguments"], tool={"enum": [name]}, arguments=schema)
        for name, schema in schemas.items()
    ]
    return build_object_schema(
        ["calls"],
        calls={
            "type": "array",
            "items": {"anyOf": variants},
            "minItems": min_call_count,
            "maxItems": max_call_count,
        },
    )


def _iter_text_messages(messages: Sequence[LlmMessage]) -> Iterator[LlmMessage]:
    calls: dict[str, ToolCall] = {}
    for message in messages:
        match message:
            case AssistantMessage(calls=[_, *_]):
                calls = {call.id: call for call in message.calls}
                if message.text.strip():
                    yield AssistantMessage((AssistantText(message.text),))
            case ToolMessage():
                # `message.text` is already escaped, and may end with a note from the loop.
                title = escape_context_tags(f"{message.tool}: {calls[message.call_id].arguments}")
                text = f'<context channel="result">\n[{title}]\n{message.text}\n</context>'
                yield UserMessage(text, message.pictures)
            case _:
                yield message
