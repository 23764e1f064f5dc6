"""Identifies the tool results that are rolls."""

from collections.abc import Mapping
from typing import Any

from rpd.loop.tools import Tool, ToolValue
from rpd.tools.random import RANDOM_TOOL
from rpd.tools.tables import TABLE_TOOL

ROLL_TOOLS: Mapping[str, Tool[Any]] = {
    RANDOM_TOOL.name: RANDOM_TOOL,
    TABLE_TOOL.name: TABLE_TOOL,
    "ask_roll": RANDOM_TOOL,
}


def is_roll(tool: str, value: ToolValue | None) -> bool:
    return tool in ROLL_TOOLS and value is not None and (tool != TABLE_TOOL.name or "table" in value)
