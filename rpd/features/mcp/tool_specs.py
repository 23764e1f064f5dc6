"""Converts an MCP server's tool definitions to specs that every model provider accepts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rpd.loop.model import ToolSpec
from rpd.store.blobs import compute_digest

MAX_NAME_CHARS = 64
DIGEST_LENGTH = 6


@dataclass(frozen=True)
class McpToolDefinition:
    name: str
    description: str
    schema: dict[str, Any]


def build_tool_specs(server_name: str, definitions: Sequence[McpToolDefinition]) -> dict[str, ToolSpec]:
    """Return specs keyed by the server's tool names, sorted because a change of order invalidates the prompt cache."""
    tools = sorted(definitions, key=lambda tool: tool.name)
    sanitized_names = {tool.name: _sanitize_name(f"{server_name}_{tool.name}") for tool in tools}
    name_counts = Counter(sanitized_names.values())

    def make_unique_name(original_name: str) -> str:
        name = sanitized_names[original_name]
        if len(name) <= MAX_NAME_CHARS and name_counts[name] == 1:
            return name
        return f"{name[: MAX_NAME_CHARS - DIGEST_LENGTH - 1]}_{compute_digest(original_name.encode())[:DIGEST_LENGTH]}"

    return {
        tool.name: ToolSpec(make_unique_name(tool.name), tool.description or tool.name, _normalize_schema(tool.schema))
        for tool in tools
    }


def _sanitize_name(name: str) -> str:
    """OpenAI allows only these characters, and Gemini requires a leading letter or underscore."""
    return re.sub(r"[^a-zA-Z0-9_-]|^(?=[0-9-])", "_", name)


def _normalize_schema(schema: dict[str, Any]) -> dict[str, Any]:
    retained_keys = {key: value for key, value in schema.items() if key not in ("$schema", "title")}
    return {"properties": {}, **retained_keys, "type": "object"}
