import json

from tests.support.model_server import build_tool_call
from tests.support.recall import build_message_events


async def test_the_model_reads_passages_with_their_turns(game, model):
    model.script = ["The password is\nblue heron.", build_tool_call("recall", {"q": "password"}), "Yes."]
    await game.say("Hello.")
    await game.say("Look it up.")
    assert model.requests[-1]["messages"][-1]["content"].startswith("Turn 1, assistant: The password is blue heron.")


async def test_the_model_is_told_when_nothing_is_found(game, model):
    model.script = [build_tool_call("recall", {"q": "zyzzyva"}), "No."]
    await game.say("Hello.")
    assert "Nothing was found" in model.requests[-1]["messages"][-1]["content"]


async def test_a_user_gets_results_within_the_budget(game, model):
    model.script = ["The password is blue heron."]
    await game.say("Hello.")
    (result,) = (await game.call_tool("recall", q="password", chars=30))["results"]
    assert (result["turn"], result["role"], result["text"]) == (1, "assistant", "The password is blue heron.")


async def test_the_models_result_size_is_capped_by_the_context_window(rpd, game, model):
    log = (await rpd.daemon.get_session(game.id)).log
    await log.append_events(*build_message_events(*(f"Opal {number} lies in the dust. " * 8 for number in range(150))))
    model.script = [build_tool_call("recall", {"q": "opal", "chars": 99_999}), "Many."]
    await game.say("Count them.")
    (answer,) = await log.read_branch_events(kinds=("tool_answered",))
    assert 10_000 < sum(len(result["text"]) for result in answer.body.value["results"]) <= 32768 // 8 * 4


async def test_the_definition_is_small(game, model):
    await game.say("Hello.")
    (tool,) = (tool for tool in model.requests[0]["tools"] if tool["function"]["name"] == "recall")
    assert len(json.dumps(tool, separators=(",", ":"))) <= 300
