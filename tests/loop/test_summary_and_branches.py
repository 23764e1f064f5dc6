"""How regenerating or editing a turn affects the summary and the owner's correction of it."""

import pytest

from tests.support.client import get_prompt_text
from tests.support.model_server import build_tool_call
from tests.support.summarizing_server import CONTEXT_WINDOW, SummarizingServer, play_until_summarised

CORRECTED_SUMMARY = "Mara is owed fifty crowns."


def summarize_moves(body):
    """Return a summary that lists every move in the request `body`."""
    return "Read: " + " ".join(line for line in get_prompt_text(body).splitlines() if line.startswith("Move "))


@pytest.fixture
async def model():
    async with SummarizingServer(context_limit=CONTEXT_WINDOW) as server:
        yield server


@pytest.fixture
def rpd_settings():
    return {"context_tokens": CONTEXT_WINDOW}


async def correct_summary(game):
    await game.rpd.request_json("PUT", f"{game.path}/summary", {"text": CORRECTED_SUMMARY})


async def edit_player_message(game, turn, text):
    player_message = next(
        message for message in await game.messages() if (message["turn"], message["role"]) == (turn, "player")
    )
    await game.post(f"/messages/{player_message['id']}/edit", {"text": text}, wait="true")
    await game.wait_until_idle()


async def read_until_the_turn_is_summarised(game, model):
    await game.call_tool("write", path="notes.md", text="A long note. " * 200)
    model.script = [build_tool_call("read", {"path": "notes.md"}) for _ in range(14)]
    await game.say("Read it all.")
    await game.wait_until_idle()
    assert (await game.get("/summary"))["text"]


@pytest.mark.parametrize("corrected", [False, True])
async def test_regenerate_reuses_the_summary_without_another_request(rpd, game, model, corrected):
    await play_until_summarised(game, model)
    if corrected:
        await correct_summary(game)
    summary = await game.get("/summary")
    for _ in range(2):
        await game.regenerate()
        await game.wait_until_idle()
        assert summary["text"] in get_prompt_text(model.requests[-1])
        await rpd.restart()
    assert (await game.get("/summary"), len(model.summary_requests)) == (summary, 1)
    assert model.rejected == []


async def test_a_reused_summary_excludes_the_replaced_turn(game, model):
    model.summary = summarize_moves
    turn = await play_until_summarised(game, model)
    await edit_player_message(game, turn, "Another way.")
    assert len(model.summary_requests) == 1
    assert "Read: Move 1." in get_prompt_text(model.requests[-1])
    assert f"Move {turn}." not in get_prompt_text(model.requests[-1])

    request_count = len(model.requests)
    await edit_player_message(game, turn - 1, "A third way.")
    assert f"Move {turn - 1}." not in get_prompt_text(model.requests[request_count])


async def test_a_summary_of_the_regenerated_turns_steps_is_discarded(game, model):
    await read_until_the_turn_is_summarised(game, model)
    await game.regenerate()
    assert model.summary not in get_prompt_text(model.requests[-1])


async def test_a_corrected_mid_turn_summary_survives_regenerate(game, model):
    await read_until_the_turn_is_summarised(game, model)
    await correct_summary(game)
    for _ in range(2):
        await game.regenerate()
        assert all(text in get_prompt_text(model.requests[-1]) for text in (CORRECTED_SUMMARY, "Read it all."))
    assert model.rejected == []
