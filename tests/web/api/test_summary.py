import json

import pytest

from tests.support.client import expect_api_error
from tests.support.seats import invite_player
from tests.support.summarizing_server import CONTEXT_WINDOW, SummarizingServer, play_until_summarised


@pytest.fixture
async def model():
    async with SummarizingServer(context_limit=CONTEXT_WINDOW) as server:
        yield server


@pytest.fixture
def rpd_settings():
    return {"context_tokens": CONTEXT_WINDOW}


async def test_saving_a_summary_with_a_stale_if_match_header_is_rejected(rpd, game, model):
    await play_until_summarised(game, model)
    headers = {"If-Match": f'"{(await game.get())["head"]}"'}
    await game.call_tool("rp_random", dice="d6")
    await rpd.request_json("PUT", f"{game.path}/summary", {"text": "Mine."}, headers=headers)
    error = await expect_api_error(
        rpd.request_json("PUT", f"{game.path}/summary", {"text": "Theirs."}, headers=headers)
    )
    assert (error.code, (await game.get("/summary"))["text"]) == ("stale", "Mine.")


async def test_a_player_gets_neither_the_summary_nor_its_correction(rpd, game, model):
    ana = await invite_player(game, "Ana")
    async with ana.open_event_stream() as stream:
        await play_until_summarised(game, model)
        await rpd.request_json("PUT", f"{game.path}/summary", {"text": "Mara is owed fifty crowns."})
        await stream.wait_for_event("corrected")
    await ana.post("/recap")
    player_data = [
        stream.received,
        await ana.get_story(),
        await ana.get("/recall", q="Mara crowns"),
        model.requests[-1],
    ]
    assert "crowns" not in json.dumps(player_data)
