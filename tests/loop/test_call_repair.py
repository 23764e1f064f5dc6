import json

import pytest
from pydantic import model_validator

from rpd.errors import Invalid
from rpd.loop.call_repair import repair_calls
from rpd.loop.model import AssistantMessage, ToolCall
from rpd.loop.tools import Arguments
from rpd.tools.characters import CHARACTER_TOOL
from rpd.tools.lore import LORE_TOOL
from rpd.tools.random import RANDOM_TOOL
from rpd.tools.state import STATE_TOOL
from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call

TOOLS = {tool.name: tool for tool in (CHARACTER_TOOL, LORE_TOOL, RANDOM_TOOL, STATE_TOOL)}
ZERO_FILLED_ROLL = {"dice": "", "target": 0, "min": 0, "max": 0, "choices": [], "probability": 0, "count": 0}
ZERO_FILLED_COUNTER = {"name": "HP", "value": 0, "add": 0, "spend": 0, "min": 0, "max": 0}


def repair_arguments(tool, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return text, repair_calls(AssistantMessage((ToolCall("1", tool, text),)), TOOLS).calls[0].arguments


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("rp_random", "{'dice': 'd6', 'secret': True, 'under': true,}", {"dice": "d6", "secret": True, "under": True}),
        ("rp_random", ZERO_FILLED_ROLL | {"dice": "d20"}, {"dice": "d20"}),
        ("rp_random", ZERO_FILLED_ROLL | {"max": 9}, {"min": 0, "max": 9}),
        ("rp_state", {"location": "Inn"}, {"action": "set", "location": "Inn"}),
        ("rp_state", {"action": "", "time": "Noon", "scene": "", "page": 0}, {"action": "set", "time": "Noon"}),
        (
            "rp_state",
            {"counters": [ZERO_FILLED_COUNTER | {"add": -3}, ZERO_FILLED_COUNTER]},
            {"action": "set", "counters": [{"name": "HP", "add": -3}, {"name": "HP", "value": 0}]},
        ),
        ("rp_lore", {"query": "bell"}, {"action": "find", "query": "bell"}),
        ("rp_character", {"name": "Bo", "speech": "Curt"}, {"action": "set", "name": "Bo", "speech": "Curt"}),
    ],
)
def test_an_unambiguous_mistake_is_repaired(tool, arguments, expected):
    assert json.loads(repair_arguments(tool, arguments)[1]) == expected


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rp_random", "{'dice': 'd2"),
        ("rp_random", "{'dice': open('file')}"),
        ("rp_random", "{'choices': {1, 2}, 'min': 1e999}"),
        ("rp_random", "{'reason': '\\ud800'}"),
        ("rp_random", "{'choices': " + "[" * 5_000),
        ("rp_random", {"dice": "4dF", "target": 0, "secret": False}),
        ("rp_random", {"dice": "d20", "min": 1, "max": 6}),
        ("rp_state", {"action": "set", "scene": "", "present": []}),
        ("rp_state", {"action": "set", "counters": [{"name": "Slots", "value": 0, "min": 0, "max": 0}]}),
        ("rp_random", {"min": -3, "max": 0, "target": 0, "under": False, "seed": 0}),
        ("rp_random", {"probability": 0, "secret": False}),
        ("rp_lore", {"action": "set", "title": "Bell", "constant": False, "order": 0, "keys": []}),
        ("rp_lore", {"query": "bell", "content": "It rings."}),
        ("rp_character", {"name": "Bo"}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_valid_or_ambiguous_call_is_unchanged(tool, arguments):
    original, repaired = repair_arguments(tool, arguments)
    assert repaired == original


async def test_a_repaired_call_runs_and_is_sent_back_as_json(rpd, model):
    game = await rpd.new_game()
    model.script = [build_tool_call("rp_random", str(ZERO_FILLED_ROLL | {"dice": "d20"}))]
    await game.say("I roll.")
    assert [result["error"] for result in await game.get_tool_results("rp_random")] == [None]
    assert model.requests[1]["messages"][-2]["tool_calls"][0]["function"]["arguments"] == '{"dice":"d20"}'


async def test_a_users_call_is_not_repaired(rpd):
    game = await rpd.new_game()
    for arguments in ({"location": "Inn"}, {"action": "set", "location": "Inn", "scene": "", "page": 0}):
        assert (await expect_api_error(game.call_tool("rp_state", **arguments))).status == 400


def test_a_validator_that_raises_an_rpd_error_leaves_the_call_unchanged():
    class StrictArguments(Arguments):
        low: int = 1
        high: int = 6

        @model_validator(mode="after")
        def reject_range(self):
            raise Invalid("empty_range", "low must be less than high.")

    assert StrictArguments.repair_arguments({"low": 0, "high": 0}) == {"low": 0, "high": 0}
