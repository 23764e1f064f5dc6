"""Helpers that script a single tool call by the model, for tests of tools and guards."""

import json

from tests.support.model_server import build_tool_call


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


async def play_tool_call(game, model, tool, /, **arguments):
    """Play a turn in which the model calls `tool`, and return the result text that the model receives."""
    model.script = [build_tool_call(tool, arguments), "Play goes on."]
    assert (await game.say("Go on."))["status"] == "completed"
    return model.requests[-1]["messages"][-1]["content"]


async def play_call_with_approval(game, model, tool, arguments, allow):
    """Play a turn whose call needs approval, answer with `allow`, and return the approval request."""
    model.script = [build_tool_call(tool, arguments), "Play goes on."]
    async with game.open_event_stream() as stream:
        await game.post("/messages", {"text": "Go on."})
        (approval,) = (await stream.wait_for_event("waiting", lambda update: update["approvals"]))["approvals"]
        await game.post(f"/approvals/{approval['id']}", {"allow": allow})
        await stream.wait_for_event("turn_ended")
    return approval


def measure_definition_bytes(request, name):
    (tool,) = (tool for tool in request["tools"] if tool["function"]["name"] == name)
    return len(json.dumps(tool, separators=(",", ":")).encode())
