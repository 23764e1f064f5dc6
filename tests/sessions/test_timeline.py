import json

from tests.support.client import expect_api_error, get_prompt_text
from tests.support.model_server import StreamPause, build_tool_call

ROLL_CALL = build_tool_call("rp_random", {"dice": "d1000"})


def build_state_call(**fields):
    return build_tool_call("rp_state", {"action": "set", **fields})


async def play_turns(game, model, *turns):
    for turn in turns:
        model.script.append(f"Answer {turn}.")
        await game.say(f"Move {turn}.")


async def list_roll_totals(game):
    return [result["value"]["total"] for result in await game.get_tool_results("rp_random")]


async def test_regenerate_keeps_the_dice_and_earlier_versions_stay_selectable(game, model):
    model.script = [ROLL_CALL, ROLL_CALL, "First.", ROLL_CALL, ROLL_CALL, "Second."]
    await game.say("I jump.")
    first = await list_roll_totals(game)
    assert (await game.regenerate())["turn"] == 1
    assert (await list_roll_totals(game), await game.get_texts()) == (first, ["I jump.", "Second."])
    assert model.requests[3] == model.requests[0]
    versions = (await game.get("/turns/1/versions"))["versions"]
    for version, text in [(0, "First."), (1, "Second."), (0, "First.")]:
        await game.post("/switch", {"id": versions[version]})
        assert await game.get_texts() == ["I jump.", text]
        assert await game.get("/turns/1/versions") == {"versions": versions, "current": versions[version]}


async def test_rewind_removes_a_turns_changes_from_state_history_and_recall(game, model):
    await play_turns(game, model, 1)
    model.script = [
        build_state_call(party=[{"character": "Wren", "inventory": ["MOONBLADE"]}]),
        build_tool_call("rp_lore", {"action": "set", "title": "Blade", "content": "MOONBLADE", "constant": True}),
        build_tool_call("rp_character", {"action": "set", "name": "MOONBLADE"}),
        build_tool_call("write", {"path": "MOONBLADE.md", "text": "MOONBLADE"}),
        "You find the MOONBLADE.",
    ]
    await game.say("I open the chest.")
    assert not any(item.get("error") for item in await game.get_story())
    await game.rewind(1)
    model.script = [build_tool_call("recall", {"q": "moonblade"}), build_tool_call("search", {})]
    assert (await game.say("What blade do I have?"))["turn"] == 2
    assert "MOONBLADE" not in json.dumps(model.requests[-1])


async def test_rewind_keeps_a_users_setting_edits_but_not_their_state_edits(game, model):
    model.script = [build_tool_call("rp_character", {"action": "set", "name": "Mara", "speech": "Terse."})]
    await play_turns(game, model, 1)
    model.script = [build_tool_call("rp_character", {"action": "set", "name": "Mara", "speech": "Drunk."})]
    await play_turns(game, model, 2)
    await game.call_tool("rp_character", action="set", name="Mara", appearance="Tall.")
    await game.call_tool("rp_state", action="set", scene="Later")
    await game.rewind(1)
    mara = json.dumps(await game.call_tool("rp_character", action="get", name="Mara"))
    assert ("Tall." in mara, "Terse." in mara, "Drunk." in mara) == (True, True, False)
    assert not (await game.call_tool("rp_state", action="get"))["scene"]


async def test_regenerate_keeps_every_user_edit(rpd, game, model):
    await play_turns(game, model, 1)
    model.script = [build_state_call(time="Noon")]
    await play_turns(game, model, 2)
    await game.call_tool("rp_state", action="set", scene="Cellar")
    for message in (await game.messages())[1:3]:
        await rpd.request_json(
            "PATCH", f"{game.path}/messages/{message['id']}", {"text": f"Corrected {message['role']}."}
        )
    for _ in range(2):
        await game.regenerate()
        request = get_prompt_text(model.requests[-1])
        assert all(text in request for text in ("Cellar", "Corrected dm.", "Corrected player."))
        assert not any(text in request for text in ("Noon", "Answer 1.", "Move 2."))


async def test_a_correction_stays_in_place_with_later_turns(rpd, game, model):
    model.script = [["The guard is DEAD.", ROLL_CALL]]
    await play_turns(game, model, 1, 2)
    await rpd.request_json("PATCH", f"{game.path}/messages/{(await game.messages())[1]['id']}", {"text": "He sleeps."})
    await rpd.restart()
    await play_turns(game, model, 3)
    assert (await game.get_texts())[:5] == ["Move 1.", "He sleeps.", "Answer 1.", "Move 2.", "Answer 2."]
    assert "DEAD" not in get_prompt_text(model.requests[-1])
    assert model.rejected == []


async def test_editing_a_message_starts_a_new_branch_and_keeps_the_old_one(game, model):
    await play_turns(game, model, 1, 2, 3)
    before = await game.get_texts()
    model.script = ["Another answer."]
    await game.post(f"/messages/{(await game.messages())[2]['id']}/edit", {"text": "Other."}, wait="true")
    assert await game.get_texts() == ["Move 1.", "Answer 1.", "Other.", "Another answer."]
    current, old = (await game.get("/branches"))["branches"]
    assert (current["current"], old["turn"], old["text"]) == (True, 3, "Answer 3.")
    await game.post("/switch", {"id": old["id"]})
    assert await game.get_texts() == before


async def test_a_fork_is_a_snapshot_and_then_independent(game, model):
    await play_turns(game, model, 1, 2)
    await game.call_tool("rp_session", action="set", world="Edited later.")
    fork = await game.fork(1)
    await play_turns(fork, model, "fork")
    assert "Edited later." not in get_prompt_text(model.requests[-1])
    await play_turns(game, model, 3)
    assert await fork.get_texts() == ["Move 1.", "Answer 1.", "Move fork.", "Answer fork."]
    assert "fork" not in " ".join(await game.get_texts())
    assert (await expect_api_error(fork.post("/switch", {"id": (await game.get())["head"]}))).code == "branch_not_found"


async def test_a_fork_closes_the_dice_secret(game, model):
    model.script = [build_tool_call("rp_random", {"dice": "d1000", "count": 4}), "One."] * 3
    await game.say("Roll.")
    values = [await game.get_tool_results("rp_random")]
    for session in (await game.fork(1), game):
        await session.regenerate()
        values.append(await session.get_tool_results("rp_random"))
    assert len({json.dumps(results[0]["value"]) for results in values}) == 3


async def test_the_head_does_not_move_during_a_turn(game, model):
    await play_turns(game, model, 1)
    model.script = [pause := StreamPause()]
    await game.post("/messages", {"text": "Move 2."})
    await pause.reached.wait()
    for request in (game.rewind(1), game.regenerate(), game.fork(2)):
        assert (await expect_api_error(request)).code == "turn_running"
    assert await (await game.fork(1)).get_texts() == ["Move 1.", "Answer 1."]


async def test_head_moves_to_nonexistent_targets_are_rejected(game):
    assert (await expect_api_error(game.regenerate())).code == "nothing_to_regenerate"
    assert (await expect_api_error(game.rewind(3))).code == "turn_not_found"
    assert (await expect_api_error(game.rewind(-1))).code == "invalid_request"
    assert (await expect_api_error(game.post("/messages/1/edit", {"text": "x"}))).code == "message_not_found"


async def test_the_second_of_two_saves_from_one_version_gets_a_conflict(rpd, game):
    async def save_character(**fields):
        body = {"action": "set", "name": "Mara", **fields}
        return await rpd.request_json("POST", f"{game.path}/ops/rp_character", body, headers={"If-Match": version})

    async with rpd.request_raw(
        "POST", f"{game.path}/ops/rp_character", json={"action": "set", "name": "Mara"}
    ) as reply:
        version = reply.headers["ETag"]
    await save_character(speech="Terse.")
    assert (await expect_api_error(save_character(speech="Florid."))).code == "stale"
    await save_character(appearance="Tall.")
    assert "Terse." in json.dumps(await game.call_tool("rp_character", action="get", name="Mara"))


async def test_a_users_table_edit_survives_a_rewind_with_its_matching_dice(game, model):
    await game.call_tool("rp_table", action="set", name="Sky", entries=["Sun", "Rain", "Fog", "Hail"])
    model.script = [build_tool_call("rp_table", {"action": "set", "name": "Sky", "entries": ["Sun", "Rain"]})]
    await play_turns(game, model, 1)
    await game.call_tool("rp_table", action="set", name="Sky", entries=["Sun", "Snow"])
    await game.rewind(0)
    result = await game.call_tool("rp_table", action="roll", name="Sky", count=40)
    assert {roll["result"] for roll in result["rolls"]} == {"Sun", "Snow"}
