"""On-demand tool disclosure. A definition is returned as a tool result, so the cached prefix does not change."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rpd.loop.model import LlmMessage, ToolMessage, ToolSpec
from rpd.loop.tools import Arguments, Outcome, Tool, ToolContext, get_tool

USE_TOOL_NAME = "use_tool"
_DESCRIPTION = (
    "Reach more tools, or all parameters of one whose description ends in …. "
    "name alone returns its definition; with arguments, runs it."
)


class UseToolArguments(Arguments):
    name: str
    arguments: dict[str, Any] | None = None
    """Never reaches the tool: `repair_calls` replaces such a call with a direct one."""


def create_use_tool(tools: Mapping[str, Tool[Any]]) -> Tool[UseToolArguments]:
    async def describe_tool(arguments: UseToolArguments, _context: ToolContext) -> Outcome:
        tool = get_tool(tools, arguments.name)
        return Outcome(vars(tool.complete_spec) | ({"guidance": tool.guidance} if tool.guidance else {}))

    return Tool(USE_TOOL_NAME, _DESCRIPTION, UseToolArguments, describe_tool, is_builtin=True)


def append_use_tool_spec(listed_specs: Sequence[ToolSpec], tools: Iterable[Tool[Any]]) -> tuple[ToolSpec, ...]:
    """Append the definition of `use_tool`, if `listed_specs` omits or shortens any of `tools`."""
    names = [tool.name for tool in tools if tool.complete_spec not in listed_specs]
    if not names:
        return tuple(listed_specs)
    properties = {"name": {"type": "string", "enum": names}, "arguments": {"type": "object"}}
    schema = {"type": "object", "properties": properties, "required": ["name"]}
    return (*listed_specs, ToolSpec(USE_TOOL_NAME, _DESCRIPTION, schema))


def list_callable_names(specs: Iterable[ToolSpec]) -> list[str]:
    """Return the names of the tools in `specs` and of those that `use_tool` discloses, without `use_tool` itself."""
    names: list[str] = []
    for spec in specs:
        names += spec.parameters["properties"]["name"]["enum"] if spec.name == USE_TOOL_NAME else [spec.name]
    return list(dict.fromkeys(names))


def list_disclosed_specs(messages: Iterable[LlmMessage]) -> list[ToolSpec]:
    """Return the definitions that `use_tool` returned in `messages`."""
    # The loop may append a note to a result, so only the leading JSON object is decoded.
    definitions = (
        json.JSONDecoder().raw_decode(message.text)[0]
        for message in messages
        if isinstance(message, ToolMessage) and message.tool == USE_TOOL_NAME and message.text.startswith("{")
    )
    return [ToolSpec(value["name"], value["description"], value["parameters"]) for value in definitions]
