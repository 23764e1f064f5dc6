"""The fixed prompt of a campaign with a ruleset: its guidance, and shorter definitions of the other tools."""

from dataclasses import replace
from typing import Any

from rpd.features.rules.engine import has_ruleset
from rpd.loop.model import ToolSpec
from rpd.loop.schema import build_object_schema, select_properties
from rpd.loop.tools import Tool
from rpd.sessions.extensions import ToolAdapter
from rpd.sessions.sheet_rolls import SheetRollArguments
from rpd.tools.random import RANDOM_TOOL
from rpd.tools.state import STATE_TOOL

GUIDANCE = (
    "## Rules\n"
    "Code resolves checks, fights, spells, rests and trade, and keeps hit points, conditions, items and money: "
    "use resolve_actions for them, not rp_random or rp_state. Put a player's whole turn in one call, with end_turn "
    "last in a fight; foes then act by themselves. Narrate only what the results say, without foes' numbers. "
    "Actions sent with a message are already applied: just narrate them."
)

_LEAN_ACTION = build_object_schema(
    ["type"],
    type={"enum": ["attack", "cast", "check", "use", "end_turn"]},
    dc={"type": "integer"},
    **{name: {"type": "string"} for name in ("actor", "target", "weapon", "spell", "skill", "item")},
)
LEAN_RESOLVE_SPEC = ToolSpec(
    "resolve_actions",
    "Resolve a player's actions; update_encounter starts a fight…",
    build_object_schema(["actions"], actions={"type": "array", "items": _LEAN_ACTION, "minItems": 1}),
)

_LISTED_PARAMETERS = frozendict(
    rp_state=("action", "scene", "time", "location", "present", "add_clues", "flags", "visibility"),
    rp_random=("dice", "reason", "target", "secret", "character"),
    rp_session=("action", "world", "pin"),
    rp_lore=("action", "query", "title", "content", "keys"),
    **dict.fromkeys(("rp_table", "rp_config", "rp_assets"), ("action",)),
)
"""By tool, the parameters that stay in every request: those that the ruleset does not replace, in frequent use."""


def _shorten_definition(tool: Tool[Any]) -> Tool[Any]:
    if tool.name not in _LISTED_PARAMETERS:
        return tool
    if tool.name == RANDOM_TOOL.name:
        tool = replace(
            tool, description="Roll dice that no action covers, such as d20+STR", arguments=SheetRollArguments
        )
    names, lean_spec = _LISTED_PARAMETERS[tool.name], tool.lean_spec
    if lean_spec and tool.name == STATE_TOOL.name:
        properties = select_properties(lean_spec.parameters, names)["properties"]
        lean_spec = ToolSpec(tool.name, "Record the place and time…", build_object_schema(["action"], **properties))
    return replace(tool, listed_parameters=names, lean_spec=lean_spec)


TOOL_ADAPTER = ToolAdapter(has_ruleset, _shorten_definition)
