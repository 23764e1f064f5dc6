"""Requires the owner's approval before the model edits a style layer that other campaigns share."""

from rpd.features.style.tools import NAME
from rpd.loop.hooks import ALLOW, Guard, ToolUse, Verdict


async def _check_layer(use: ToolUse) -> Verdict:
    if use.tool == NAME and use.arguments.get("layer", "session") != "session":
        return Verdict("ask", "This changes the table style of other campaigns too, and a rewind will not undo it.")
    return ALLOW


SHARED_LAYER_GUARD = Guard("shared-style", _check_layer)
