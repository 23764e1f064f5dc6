from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import NARRATION, StreamPause, build_tool_call


async def list_save_names(game):
    return [point["name"] for point in (await game.get("/saves"))["saves"]]


async def test_loading_restores_the_saved_turn_and_keeps_later_lore(game, model):
    await game.say("I enter.")
    assert (await game.post("/saves", {"name": " 龙 / lair "}))["turn"] == 1
    model.script = [build_tool_call("write", {"path": "doom.md", "text": "Doom"}), "You burn."]
    await game.say("I wake the dragon.")
    await game.call_tool("rp_lore", action="set", title="Dragon", content="It sleeps lightly.")

    assert (await game.post("/saves/load", {"name": "龙 / lair"}))["turn"] == 1
    assert await game.get_texts() == ["I enter.", NARRATION]
    assert [branch["text"] for branch in (await game.get("/branches"))["branches"]] == [
        NARRATION,
        "You burn.",
    ]
    await game.say("I creep past the dragon.")
    request = get_prompt_text(model.requests[-1])
    assert "It sleeps lightly." in request
    assert "You burn." not in request and "doom.md" not in request


async def test_a_save_point_on_an_abandoned_branch_still_loads(game):
    await game.say("Left.")
    await game.post("/saves", {"name": "Left"})
    await game.rewind(0)
    await game.say("Right.")
    await game.post("/saves/load", {"name": "Left"})
    assert await game.get_texts() == ["Left.", NARRATION]


async def test_save_points_are_listed_newest_first_and_can_be_deleted(game):
    for name in ("One", "Two"):
        await game.post("/saves", {"name": name})
    assert await list_save_names(game) == ["Two", "One"]
    assert await list_save_names(await game.fork(0)) == []
    await game.rpd.request_json("DELETE", f"{game.path}/saves", params={"name": "Two"})
    assert await list_save_names(game) == ["One"]


async def test_a_duplicate_blank_or_unknown_name_is_rejected(game):
    await game.post("/saves", {"name": "One"})
    assert (await expect_api_error(game.post("/saves", {"name": "One"}))).code == "save_point_exists"
    assert (await expect_api_error(game.post("/saves", {"name": " "}))).code == "invalid_name"
    assert (await expect_api_error(game.post("/saves/load", {"name": "Two"}))).code == "save_point_not_found"
    assert (await expect_api_error(game.rpd.request_json("DELETE", f"{game.path}/saves?name=Two"))).status == 404


async def test_saving_is_rejected_during_a_turn(game, model):
    model.script = [pause := StreamPause()]
    await game.post("/messages", {"text": "I knock."})
    await pause.reached.wait()
    assert (await expect_api_error(game.post("/saves", {"name": "Now"}))).code == "turn_running"
    pause.release.set()
