import re

import pytest

from tests.support.bundles import UnpackedBundle, download_export, restore_bundle
from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.process import RpdProcess
from tests.support.rules import (
    ATTACK,
    END_TURN,
    capture_fight,
    create_campaign,
    get_hit_points,
    resolve_actions,
    start_fight,
    verify_bundle,
)

DAMAGE = {"type": "damage", "target": "Ogre 1", "amount": "2d6"}


@pytest.fixture
async def fight(rpd):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    return game


async def test_earlier_operations_precede_the_actions_in_the_request(fight, model):
    await fight.post("/messages", {"actions": [ATTACK]}, wait="true")
    prompt = get_prompt_text(model.requests[-1])
    assert prompt.count("Brann rolls initiative") == 1
    assert prompt.index("Brann rolls initiative") < prompt.index("Brann attacks")


async def test_a_turn_with_actions_takes_one_request(fight, model):
    for _ in range(2):
        assert (await fight.post("/messages", {"actions": [ATTACK, END_TURN]}, wait="true"))["status"] == "completed"
    first, second = model.requests
    result = (await fight.get_tool_results("resolve_actions"))[-1]
    assert [entry["type"] for entry in result["value"]["results"]] == ["attack", "end_turn"]
    for line in (line for entry in result["value"]["results"] for line in entry["lines"]):
        assert line in second["messages"][-1]["content"]
    assert has_request_prefix(second, first)
    assert (await fight.get_texts())[0] == "Attack: Longsword → Ogre 1 · End turn"
    page = await fight.rpd.request_json("GET", f"/play/{fight.id}/story/{result['id']}")
    assert re.findall(r'class="result-line">(\w+)', page["html"]) == ["Brann", "Ogre", "Ogre", "Round"]


async def test_illegal_actions_are_refused_at_submission(fight, model):
    error = await expect_api_error(fight.say("Thrice!", actions=[ATTACK] * 3))
    assert error.status == 400
    assert (await expect_api_error(fight.say("", actions=[{"type": "attack", "power": 9}]))).code == "invalid_arguments"
    assert (await expect_api_error(fight.post("/messages", {}))).code == "empty_message"
    assert (await fight.get_texts(), model.requests) == ([], [])


async def test_a_resent_message_is_not_refused_or_applied_again(fight, model):
    first = await fight.say("Twice!", actions=[ATTACK] * 2, client_id="a")
    before = await capture_fight(fight)
    assert await fight.say("Twice!", actions=[ATTACK] * 2, client_id="a") == first
    assert (await capture_fight(fight), len(model.requests)) == (before, 1)


async def test_queued_actions_that_became_illegal_are_reported(fight, model):
    model.script = [pause := StreamPause("You")]
    await fight.post("/messages", {"actions": [ATTACK] * 2})
    await pause.reached.wait()
    await fight.post("/messages", {"actions": [ATTACK]})
    pause.release.set()
    await fight.wait_until_idle()
    assert "sent with the message: refused" in model.requests[1]["messages"][-1]["content"]
    assert "Not applied: " in (await fight.rpd.request_json("GET", f"/play/{fight.id}/story"))["html"]


async def test_regenerate_repeats_the_dice_and_applies_the_actions_once(fight, model):
    await fight.say("I strike.", actions=[DAMAGE, ATTACK, END_TURN])
    after = await capture_fight(fight)
    await fight.regenerate()
    assert await capture_fight(fight) == after
    assert get_prompt_text(model.requests[0]).count("already applied]") == 1
    assert model.requests[0]["messages"] == model.requests[1]["messages"]


async def test_regenerate_omits_a_later_batch_as_a_whole_and_undo_lists_none(fight):
    await fight.say("I strike.", actions=[DAMAGE])
    after = await capture_fight(fight)
    await resolve_actions(fight, {"type": "damage", "targets": ["Ogre 2", "Brann"], "amount": 3})
    assert {edit["tool"] for edit in (await fight.get("/edits"))["edits"]} <= {"create_sheet"}
    await fight.regenerate()
    assert await capture_fight(fight) == after


async def test_a_fight_survives_rewind_fork_bundle_and_verify(fight, rpd, model, tmp_path):
    await fight.say("I strike.", actions=[DAMAGE, ATTACK, END_TURN])
    after_first = await capture_fight(fight)
    model.script = [build_tool_call("resolve_actions", {"actions": [DAMAGE, END_TURN]}), "Again."]
    await fight.say("I strike again.")
    after_second = await capture_fight(fight)
    assert after_second != after_first
    assert await capture_fight(await fight.fork(1)) == after_first
    bundle = await download_export(fight)
    restored = await restore_bundle(rpd, bundle)
    assert await capture_fight(restored) == after_second
    assert (await restored.say("", actions=[ATTACK]))["status"] == "completed"
    await fight.rewind(1)
    assert await capture_fight(fight) == after_first
    result = await verify_bundle(tmp_path, bundle)
    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "Verified 3 of 3 rolls.")


async def test_verify_accepts_a_batch_that_regenerate_carried(rpd, tmp_path):
    game = await create_campaign(rpd, "Brann")
    await game.say("I wait.")
    await start_fight(game)
    before = await capture_fight(game)
    await game.regenerate()
    assert await capture_fight(game) == before
    assert (await verify_bundle(tmp_path, await download_export(game))).exit_code == 0


@pytest.mark.parametrize("key", ["faces", "dice"])
async def test_verify_rejects_an_edited_die(fight, tmp_path, key):
    await fight.say("I strike.", actions=[DAMAGE | {"amount": "1d100"}])
    bundle = UnpackedBundle(await download_export(fight))
    for event in bundle.events:
        if event["body"]["kind"] == "tool_answered":
            value = event["body"]["value"]
            dice = value["dice_sequence"]["faces"] if key == "faces" else value["results"][0]["rolls"][0]["dice"]
            dice[0][1] = dice[0][1] % 100 + 1
    result = await verify_bundle(tmp_path, bundle.to_zip())
    assert result.exit_code == 1
    assert "Turn 1: " in result.output


async def test_actions_survive_a_kill_and_apply_once(home, model):
    async with RpdProcess(home, model) as rpd:
        game = await create_campaign(rpd, "Brann")
        await start_fight(game)
        model.script = [pause := StreamPause("You")]
        await game.post("/messages", {"actions": [DAMAGE | {"amount": 5}]})
        await pause.reached.wait()
        queued = {"actions": [DAMAGE | {"amount": 7}], "client_id": "queued"}
        await game.post("/messages", queued)
        await rpd.kill()
        await rpd.start()
        assert (await game.post("/messages", queued, wait="true"))["status"] == "completed"
        assert await get_hit_points(game, "Ogre 1") == 59 - 5 - 7
