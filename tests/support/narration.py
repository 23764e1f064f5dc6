"""Scripted replies and queries for the tests of the narration check and the two-phase mode."""

import json

from tests.support.model_server import build_tool_call

NO_CALLS = '{"calls": []}'


def build_decision(*calls):
    return json.dumps({"calls": [{"tool": tool, "arguments": arguments} for tool, arguments in calls]})


def serialize_prompt(request):
    return "".join(message["role"] + message["content"] for message in request["messages"])


def build_roll_call(**arguments):
    return build_tool_call("rp_random", {"dice": "d20", **arguments})


async def list_catches(game):
    return [(event["catch"]["category"], event["action"]) for event in (await game.get("/inspect"))["catches"]]


async def list_error_codes(game, tool):
    return [result["error"] and result["error"]["code"] for result in await game.get_tool_results(tool)]
