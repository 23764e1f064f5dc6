import asyncio
import json

import pytest

from tests.support.client import InProcessRpd, get_prompt_text
from tests.support.seats import PlayerClient, invite_player, set_rules


@pytest.fixture
def rpd_settings(postgres_url):
    return {"database_url": postgres_url}


async def test_rounds_whispers_and_revocation_work_across_nodes(game, model, postgres_url, tmp_path):
    ana = await invite_player(game, "Ana")
    invitation = await game.post("/invites", {"name": "Ben"})
    await set_rules(game, rounds=True)
    async with InProcessRpd(model, database_url=postgres_url, home=tmp_path / "second") as second_node:
        ben = PlayerClient(second_node, game.id, invitation)
        async with ben.open_event_stream() as stream:
            model.script = ["The ring is yours.", "You both set off."]
            await ana.say("I take the ring.", whisper=True)
            await ana.send_message("I go left.")
            await stream.wait_for_event("table", lambda table: any(person["acted"] for person in table["people"]))
            await ben.send_message("I go right.")
            await stream.wait_for_event("message", lambda message: message["text"] == "You both set off.")
            await game.rpd.request_json("DELETE", f"{game.path}/seats/{ben.seat}")
            await asyncio.wait_for(stream.response.read(), 10)
    assert " ring" not in json.dumps(stream.received)
    assert 'I go left.</said>\n\n<said by="Ben">I go right.' in get_prompt_text(model.requests[1])
