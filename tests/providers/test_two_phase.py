import json

import jsonschema
import pytest

from rpd.providers.decisions import parse_decision
from rpd.providers.two_phase import PROSE_PROMPT
from tests.support.client import get_prompt_text
from tests.support.model_server import HttpError, build_tool_call
from tests.support.narration import NO_CALLS, build_decision, serialize_prompt

ROLL = ("rp_random", {"dice": "d20", "target": 10})
MOVE = ("rp_state", {"action": "set", "location": "Cellar"})
two_phase_mode = pytest.mark.parametrize("rpd_settings", [{"tool_mode": "two_phase"}])


def is_permitted(request, *calls):
    schema = request["response_format"]["json_schema"]["schema"]
    return jsonschema.Draft202012Validator(schema).is_valid(json.loads(build_decision(*calls)))


@two_phase_mode
async def test_a_decision_runs_tools_and_only_the_narration_is_shown(rpd, model):
    game = await rpd.new_game()
    model.script = [build_decision(ROLL), build_decision(MOVE), "You drop into the cellar.", NO_CALLS, "It is dark."]
    assert (await game.say("I force the hatch."))["text"] == "You drop into the cellar."
    assert (await game.say("I look around."))["text"] == "It is dark."
    (roll,) = await game.get_tool_results("rp_random")
    assert (await game.call_tool("rp_state", action="get"))["location"] == "Cellar"
    assert ["response_format" in request for request in model.requests] == [True, True, False, True, False]
    assert not any("tools" in request for request in model.requests)
    assert is_permitted(model.requests[0], ROLL, MOVE)
    assert not is_permitted(model.requests[0], ("rp_state", {"action": "erase"}))
    narration = serialize_prompt(model.requests[2])
    assert roll["value"]["text"] in narration
    assert all(serialize_prompt(request).startswith(narration) for request in model.requests[3:])
    assert '"calls"' not in serialize_prompt(model.requests[4])
    assert (await game.get("/usage"))["turns"][1]["output_tokens"] == 40


@two_phase_mode
async def test_an_unknown_tool_is_refused_and_a_repeated_call_is_dropped(rpd, model):
    game = await rpd.new_game()
    model.script = [build_decision(ROLL, ("shell", {})), build_decision(ROLL), "Nothing happens."]
    assert (await game.say("I try."))["text"] == "Nothing happens."
    assert len(await game.get_tool_results("rp_random")) == 1
    assert "unknown_tool" in get_prompt_text(model.requests[1])


@two_phase_mode
async def test_a_disclosed_tool_joins_the_schema(rpd, model):
    game, travel = await rpd.new_game(), ("map", {"places": [{"name": "Mill"}]})
    model.script = [build_decision(("use_tool", {"name": "map"})), build_decision(travel), NO_CALLS, "A mill."]
    assert (await game.say("I look."))["text"] == "A mill."
    assert [is_permitted(request, travel) for request in model.requests[:2]] == [False, True]
    assert [result["error"] for result in await game.get_tool_results("map")] == [None]


async def test_a_server_that_rejects_tools_and_schemas_still_plays(rpd, model):
    game = await rpd.new_game()
    model.script = [
        HttpError(400, "gemma:2b does not support tools"),
        HttpError(400, "response_format is not supported"),
        "Sure!\n```json\n{'calls': [{'tool': 'rp_state', 'arguments': {'location': 'Cellar'}},]}\n```",
        NO_CALLS,
        "You climb down.",
    ]
    assert (await game.say("I climb down."))["text"] == "You climb down."
    assert (await game.call_tool("rp_state", action="get"))["location"] == "Cellar"
    options = [request.keys() & {"tools", "response_format"} for request in model.requests]
    assert options == [{"tools"}, {"response_format"}, set(), set(), set()]


@two_phase_mode
async def test_an_unreadable_decision_fails_the_turn_and_is_not_shown(rpd, model):
    game = await rpd.new_game()
    model.script = ["You win."] * 3
    result = await game.say("I attack.")
    assert (result["error"]["code"], result["text"]) == ("bad_decision", "")


@pytest.mark.parametrize("rpd_settings", [{"model": None, "base_url": None}])
async def test_the_mode_that_the_connection_test_selects_is_saved_with_the_model(rpd, model):
    path, choice = "/api/settings/models/chat", {"model": "tiny", "base_url": model.url}
    model.script = ["I rolled a 12.", build_decision(("roll_die", {"sides": 20})), NO_CALLS, "Hello."]
    probe = await rpd.request_json("POST", f"{path}/test", choice)
    assert (probe["code"], probe["calls_tools"], probe["tool_mode"]) == (None, False, "two_phase")
    await rpd.request_json("PUT", path, choice | {"tool_mode": probe["tool_mode"]})
    await rpd.restart()
    assert (await (await rpd.new_game()).say("Hi."))["text"] == "Hello."
    assert (await rpd.request_json("PUT", path, choice | {"model": "large"}))["models"]["chat"]["tool_mode"] is None


@pytest.mark.parametrize("tool_mode", ["native", "two_phase"])
async def test_every_provider_accepts_a_history_in_either_mode(harness, tool_mode):
    await harness.play_step(["I roll.", build_tool_call("roll", {"dice": "d20"})])
    harness.model.primary.tool_mode = tool_mode
    reply = await harness.play_step(*([NO_CALLS] if tool_mode == "two_phase" else []), "It opens.")
    assert (reply.message.text, harness.get_streamed_text()) == ("It opens.", "I roll.It opens.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[]", []),
        ('I need {no} tool. {"calls": []}', []),
        ('[{"name": "a", "parameters": {"x": 1}}, {"tool": "b"}]', [("a", '{"x":1}'), ("b", "{}")]),
        ('{"tool": "a", "name": "Mara"}', [("a", '{"name":"Mara"}')]),
        ('{"calls": [{"tool": "a", "arguments": {}}, {"tool": "b", "argu', None),
        ('{"calls": ["a"]}', None),
        ("The door opens.", None),
    ],
)
def test_parse_decision(text, expected):
    assert parse_decision(text) == expected


@two_phase_mode
async def test_an_echoed_context_block_is_followed_by_a_prompt_for_prose(rpd, model):
    game = await rpd.new_game()
    model.script = [NO_CALLS, '<context channel="note">\nA cellar.\n</context>', "It is dark."]
    assert (await game.say("I look."))["text"] == "It is dark."
    assert [PROSE_PROMPT in get_prompt_text(request) for request in model.requests] == [False, False, True]
