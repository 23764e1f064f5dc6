from pydantic import TypeAdapter
from sqlalchemy import text

from rpd.loop.model import LlmRequest
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import ReasoningPart, build_tool_call


async def test_every_request_can_be_rebuilt_from_the_log_with_or_without_checkpoints(rpd, game, model, monkeypatch):
    monkeypatch.setattr("rpd.loop.replay.EVENTS_PER_CHECKPOINT", 5)
    await game.call_tool("rp_lore", action="set", title="Well", content="The well is dry.")
    model.script = [
        [ReasoningPart("Hmm."), build_tool_call("rp_random", {"dice": "d6"})],
        build_tool_call("rp_random", "{oops"),
        "Done.",
    ]
    await game.say("The well.")
    await game.call_tool("rp_session", action="set", world="雨の国 at {{time}}.")
    await game.say("Again.")
    originals = list(model.requests)
    for statement in ("SELECT 1", "DELETE FROM checkpoints"):
        await rpd.daemon.services.database.run_write(
            lambda connection, sql=statement: connection.execute(text(sql)).close()
        )
        await rpd.restart()
        chat_model = await rpd.daemon.services.models.get_current_model()
        for (turn, step), original in zip([(1, 1), (1, 2), (1, 3), (2, 1)], originals, strict=True):
            rebuilt = (await game.get("/inspect", turn=turn, step=step))["request"]
            await chat_model.complete(TypeAdapter(LlmRequest).validate_python(rebuilt), lambda _: None)
            assert model.requests[-1] == original


async def test_a_keyword_in_the_first_message_injects_its_entry_and_records_the_reason(game, model):
    await game.call_tool("rp_lore", action="set", title="Old Well", keys=["well"], content="It is dry.")
    await game.say("I look down the WELL.")
    assert "It is dry." in get_prompt_text(model.requests[0])
    (block,) = [block for block in (await game.get("/inspect"))["blocks"] if "Old Well" in block["title"]]
    assert (block["channel"], "well" in block["reason"]) == ("rp:turn", True)
    assert (await expect_api_error(game.get("/inspect", step=2))).code == "step_not_found"


async def test_usage_is_kept_per_turn_and_per_campaign(game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d6"})]
    await game.say("One.")
    await game.say("Two.")
    usage = await game.get("/usage")
    assert [(turn["turn"], turn["requests"]) for turn in usage["turns"]] == [(1, 2), (2, 1)]
    assert usage["input_tokens"] == sum(turn["input_tokens"] for turn in usage["turns"]) > 0
    assert usage["turns"][1]["cache_hit_rate"] > 0.9
    assert (await game.get("/inspect"))["usage"]["cached_tokens"] == usage["turns"][1]["cached_tokens"]
