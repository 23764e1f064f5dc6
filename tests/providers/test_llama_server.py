"""Opt in with RPD_TEST_LLAMA_URL=http://127.0.0.1:8080/v1, where `llama-server --jinja` runs."""

import os
from collections import Counter
from types import SimpleNamespace

import pytest

from tests.support.client import InProcessRpd
from tests.support.process import RpdProcess

URL = os.environ.get("RPD_TEST_LLAMA_URL")


@pytest.mark.skipif(not URL, reason="RPD_TEST_LLAMA_URL is not set")
@pytest.mark.timeout(900)
async def test_a_real_llama_server_reuses_its_cache_from_turn_to_turn():
    async with InProcessRpd(None, model="local", base_url=URL) as rpd:
        game = await rpd.new_game()
        await game.call_tool("rp_lore", action="set", title="Well", content="The well is dry.")
        for move in ("I walk to the well.", "I look down.", "I call out.", "I walk away."):
            assert (await game.say(move))["status"] == "completed"
        turns = (await game.get("/usage"))["turns"]
    print([(turn["input_tokens"], turn["cached_tokens"]) for turn in turns])
    assert all(turn["cache_hit_rate"] > 0.8 for turn in turns[1:])


MOVES = (
    "I pick the lock of the cellar door.",
    "I walk down into the cellar.",
    "I search the barrels.",
    "I take the lantern from the hook.",
    "I attack the rat with my knife.",
    "I climb back up to the kitchen.",
    "I ask the cook about the missing key.",
    "I pay her two gold coins.",
    "I go out to the stable.",
    "I try to calm the horse.",
    "I ride to the old mill.",
    "I listen at the door.",
    "I force the door open.",
    "I look around the mill.",
    "I jump across the broken floor.",
    "I open the chest.",
    "I hide behind the millstone.",
    "I run to the river.",
    "I swim across.",
    "I make camp for the night.",
)


@pytest.mark.skipif(not URL, reason="RPD_TEST_LLAMA_URL is not set")
@pytest.mark.timeout(7200)
async def test_a_real_llama_server_plays_20_turns_in_a_4096_token_window(tmp_path):
    choice = {"model": "local", "base_url": URL}
    environment = {"RPD_MODEL": "", "RPD_BASE_URL": "", "RPD_CONTEXT_TOKENS": "4096"}
    async with RpdProcess(tmp_path / "served", SimpleNamespace(url=URL), **environment) as rpd:
        probe = await rpd.request_json("POST", "/api/settings/models/chat/test", choice)
        assert probe["tool_mode"], probe
        await rpd.request_json("PUT", "/api/settings/models/chat", choice | {"tool_mode": probe["tool_mode"]})
        game = await rpd.new_game()
        await game.call_tool("rp_session", action="set", world="A small village with an inn, a mill and a river.")
        await game.call_tool("rp_state", action="set", location="The inn", party=[{"character": "Mara"}])
        results = []
        for move in MOVES:
            results.append(await game.say(move))
            print(results[-1], flush=True)
        story, usage = await game.get_story(), await game.get("/usage")
    calls = [item for item in story if item["type"] == "tool" and item["turn"] > 0]
    print(probe["tool_mode"], Counter((call["tool"], str(call["error"])) for call in calls))
    print(Counter(item["type"] for item in story), usage["turns"])
    assert [result["status"] for result in results] == ["completed"] * len(MOVES)
    assert [call["error"] for call in calls if call["error"]] == []
    assert any(call["tool"] == "rp_random" for call in calls)
    assert any(call["tool"] == "rp_state" and call["value"].get("changed") for call in calls)
