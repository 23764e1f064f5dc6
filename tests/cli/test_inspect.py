import json

from tests.support.command import run_cli
from tests.support.model_server import build_tool_call


async def test_a_step_shows_its_exact_request_and_its_injected_and_omitted_blocks(game, model):
    await game.call_tool("rp_lore", action="set", title="Salt Road", content="It is [bold]long.\x1b[2J\x9b")
    await game.call_tool("rp_lore", action="set", title="Tollhouse", content="A toll. " * 9000)
    model.script = [build_tool_call("rp_random", {"dice": "d6"})]
    await game.say("We take the salt road to the tollhouse.")

    request, findings = (await run_cli("inspect", "last")).split("Turn 1, step 1 of 2")
    injected, omitted = findings.split("\nCut\n")
    assert model.requests[0]["messages"][0]["content"] in request
    assert "It is [bold]long.\\u001b[2J\\u009b" in request
    assert "Salt Road (rp:turn" in injected
    assert "Tollhouse" in omitted
    assert "── result of rp_random" in await run_cli("inspect", game.id, "--turn", "1", "--step", "2")

    json_output = await run_cli("inspect", game.id, "--json")
    assert "\x9b" not in json_output
    assert json.loads(json_output)["request"]["messages"][0]["text"] == model.requests[0]["messages"][1]["content"]


async def test_a_nonexistent_step_is_rejected(game):
    assert "has no step 1" in await run_cli("inspect", game.id, expected_status=1)
