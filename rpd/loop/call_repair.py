"""Rewrites a model's tool calls in canonical form before they are stored, where their meaning is unambiguous."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile
from typing import Any

from rpd.loop.disclosure import USE_TOOL_NAME
from rpd.loop.lenient_json import parse_lenient_json
from rpd.loop.model import AssistantMessage, ToolCall
from rpd.loop.session_state import SessionState, parse_call_arguments
from rpd.loop.tools import Tool, render_json


def repair_calls(message: AssistantMessage, tools: Mapping[str, Tool[Any]]) -> AssistantMessage:
    return AssistantMessage(
        tuple(_repair_call(part, tools) if isinstance(part, ToolCall) else part for part in message.parts)
    )


def is_repeated_call(state: SessionState, tools: Mapping[str, Tool[Any]], call: ToolCall) -> bool:
    """Return whether `call`, once repaired, equals a call of the latest turn in `state`."""
    call = _repair_call(call, tools)
    entries = takewhile(lambda entry: entry.turn == state.turn, reversed(state.history.entries))
    return any(
        (other.name, parse_call_arguments(other)) == (call.name, parse_call_arguments(call))
        for entry in entries
        if isinstance(entry.message, AssistantMessage)
        for other in entry.message.calls
    )


def _repair_call(call: ToolCall, tools: Mapping[str, Tool[Any]]) -> ToolCall:
    name, arguments = call.name, parse_lenient_json(call.arguments)
    if not isinstance(arguments, dict):
        return call
    if name == USE_TOOL_NAME:
        name, arguments = _unwrap_use_tool_call(arguments, tools)
    if name in tools:
        arguments = tools[name].arguments.repair_arguments(arguments)
    if (name, arguments) == (call.name, parse_call_arguments(call)):
        return call
    return replace(call, name=name, arguments=render_json(arguments))


def _unwrap_use_tool_call(arguments: dict[str, Any], tools: Mapping[str, Tool[Any]]) -> tuple[str, dict[str, Any]]:
    """Return the name and arguments of the direct call, so that guards, views and audits see the tool that runs."""
    name, inner_arguments = arguments.get("name"), arguments.get("arguments")
    if isinstance(inner_arguments, str):
        inner_arguments = parse_lenient_json(inner_arguments)
    if isinstance(name, str) and name in tools and isinstance(inner_arguments, dict):
        return name, inner_arguments
    return USE_TOOL_NAME, arguments
