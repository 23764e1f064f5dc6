import json

import pytest

from tests.support.client import InProcessRpd, get_prompt_text, has_request_prefix
from tests.support.model_server import HttpError, StreamPause, build_tool_call
from tests.support.summarizing_server import (
    CHINESE_NARRATION,
    CONTEXT_WINDOW,
    ENGLISH_NARRATION,
    SummarizingServer,
    play_until_summarised,
)


@pytest.fixture
async def model():
    async with SummarizingServer(context_limit=CONTEXT_WINDOW) as server:
        yield server


@pytest.fixture
def rpd_settings():
    return {"context_tokens": CONTEXT_WINDOW}


@pytest.mark.parametrize("narration", [ENGLISH_NARRATION, CHINESE_NARRATION], ids=["english", "chinese"])
async def test_a_full_context_window_is_compacted_between_turns_and_recent_turns_stay(game, model, narration):
    model.narration = narration
    turn = await play_until_summarised(game, model)
    *_, earlier, latest, summary = model.requests
    assert has_request_prefix(summary, earlier)
    assert has_request_prefix(latest, summary | {"messages": summary["messages"][:-1]})
    await game.say("Onwards.")
    request = get_prompt_text(model.requests[-1])
    assert "Mara is owed forty crowns." in request
    assert f"Move {turn}." in request
    assert "Move 1." not in request
    assert "Reply with the summary" not in request
    assert model.rejected == []
    assert len(await game.get_texts()) == 2 * turn + 2


async def test_the_first_request_after_compaction_has_state_characters_lore_and_pins(game, model):
    model.script = [
        build_tool_call("rp_session", {"action": "set", "world": "A drowned coast."}),
        build_tool_call("rp_character", {"action": "set", "name": "Mara", "appearance": "A salt-white braid."}),
        build_tool_call("rp_state", {"action": "set", "location": "Gull Tower", "present": ["Mara"]}),
        build_tool_call("rp_lore", {"action": "set", "title": "Well", "content": "The well is dry."}),
    ]
    await game.call_tool("rp_session", action="set", pin="The ferry sails at dusk.")
    await game.say("The well.")
    await game.say("The well again.")
    await play_until_summarised(game, model)
    await game.say("Back to the well.")
    request = model.requests[-1]
    assert "A drowned coast." in request["messages"][0]["content"]
    for fact in ("Gull Tower", "A salt-white braid.", "The well is dry.", "The ferry sails at dusk."):
        assert fact in get_prompt_text(request)


async def test_a_summary_is_stored_without_inline_reasoning(game, model):
    model.summary = "SECRET plan.</think>Mara is owed forty crowns."
    await play_until_summarised(game, model)
    await game.say("Onwards.")
    assert "Mara is owed forty crowns." in get_prompt_text(model.requests[-1])
    assert "SECRET" not in get_prompt_text(model.requests[-1])


async def test_summarization_does_not_block_turns(game, model):
    model.summary = hold = StreamPause("Mara is owed", rest=" forty crowns.")
    while not hold.reached.is_set():
        await game.say("Onwards.")
    assert (await game.say("Still here."))["status"] == "completed"
    hold.release.set()
    await game.wait_until_idle()
    await game.say("And now?")
    assert "forty crowns" in get_prompt_text(model.requests[-1])
    assert "Still here." in get_prompt_text(model.requests[-1])


async def test_a_summary_of_an_abandoned_branch_is_discarded(game, model):
    model.summary = hold = StreamPause("A secret of", rest=" the other branch.")
    while not hold.reached.is_set():
        await game.say("Onwards.")
    await game.rewind(2)
    hold.release.set()
    await game.wait_until_idle()
    await game.say("Another way.")
    assert "A secret of" not in get_prompt_text(model.requests[-1])


@pytest.mark.parametrize(
    "summary", [HttpError(400, "No."), "Too long. " * 2000, build_tool_call("rp_state", {"action": "get"})], ids=type
)
async def test_turns_complete_when_every_summary_fails(game, model, summary):
    model.summary = summary
    for turn in range(40):
        assert (await game.say(f"Move {turn}."))["status"] == "completed"
        await game.wait_until_idle()
    assert "were not summarised" in get_prompt_text(model.requests[-1])
    assert len(await game.get_texts()) == 80
    assert (await game.get("/summary"))["gaps"]
    assert any(item["type"] == "warning" for item in (await game.get("/story", limit=1000))["items"])
    assert (await game.get("/recall", q="Move 0"))["results"][0]["text"] == "Move 0."


async def test_compaction_inside_a_long_turn_keeps_calls_with_their_results(game, model):
    await game.call_tool("write", path="notes.md", text="A long note. " * 200)
    await game.call_tool("rp_state", action="set", location="Gull Tower")
    model.script = [build_tool_call("read", {"path": "notes.md"}) for _ in range(14)]
    assert (await game.say("Read it all."))["status"] == "completed"
    assert model.summary_requests
    assert model.rejected == []
    for request in model.requests:
        assert "Read it all." in get_prompt_text(request)
        assert "Gull Tower" in get_prompt_text(request)


async def test_a_context_window_smaller_than_configured_is_compacted_and_retried(model):
    async with InProcessRpd(model, context_tokens=200_000) as rpd:
        game = await rpd.new_game()
        for turn in range(60):
            assert (await game.say(f"Move {turn}."))["status"] == "completed"
            await game.wait_until_idle()
    assert len(model.rejected) == 1
    assert "forty crowns" in get_prompt_text(model.requests[-1])


async def test_switching_to_a_much_smaller_model_mid_campaign(rpd, game, model):
    model.context_limit = None
    await rpd.restart(context_tokens=200_000)
    for turn in range(150):
        await game.say(f"Move {turn}.")
    assert model.summary_requests == []
    model.context_limit = CONTEXT_WINDOW
    await rpd.restart(context_tokens=CONTEXT_WINDOW)
    assert (await game.say("Onwards."))["status"] == "completed"
    assert "Move 149." in get_prompt_text(model.requests[-1])
    assert model.rejected == []


async def test_the_owner_can_read_and_correct_the_summary(rpd, game, model):
    await play_until_summarised(game, model)
    assert (await game.get("/summary"))["text"] == "Mara is owed forty crowns."
    await rpd.request_json("PUT", f"{game.path}/summary", {"text": "Mara is owed fifty crowns."})
    await game.say("Onwards.")
    assert "fifty crowns" in get_prompt_text(model.requests[-1])
    assert "forty crowns" not in get_prompt_text(model.requests[-1])


async def test_an_oversized_request_prefix_raises_an_actionable_error(game, model):
    await game.say("Hello.")
    await game.call_tool("rp_session", action="set", world="Mountains. " * 4000)
    error = (await game.say("Onwards."))["error"]
    assert error["code"] == "prompt_too_large"
    assert "RPD_CONTEXT_TOKENS" in error["message"]
    await game.call_tool("rp_session", action="set", world="Hills.")
    await game.say("Now?")
    assert "Hello." in get_prompt_text(model.requests[-1])


async def test_the_session_recovers_after_a_message_larger_than_the_context_window(game, model):
    assert (await game.say("Blah. " * 10_000))["error"]["code"] == "prompt_too_large"
    assert (await game.say("Sorry."))["status"] == "completed"


async def test_compaction_starts_only_when_the_context_window_is_mostly_full(game, model):
    await play_until_summarised(game, model)
    largest_request = model.requests[-2]
    assert len(json.dumps([largest_request["tools"], largest_request["messages"]])) / 4 > 0.65 * CONTEXT_WINDOW


async def test_a_summary_request_answered_with_a_tool_call_is_retried(game, model):
    def call_tool_until_warned(body):
        was_warned = "No tool works" in body["messages"][-1]["content"]
        return "Mara is owed forty crowns." if was_warned else build_tool_call("rp_state", "{broken")

    model.summary = call_tool_until_warned
    await play_until_summarised(game, model)
    assert (await game.get("/summary"))["text"] == "Mara is owed forty crowns."
    assert has_request_prefix(model.requests[-1], model.requests[-2])
    assert model.rejected == []
