import json

from tests.support.client import expect_api_error, get_prompt_text
from tests.support.imports import import_file
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call

CHAT = b"""{"name": "Me", "is_user": true, "mes": "Hello."}
{"name": "Odo", "is_user": false, "mes": "Well met."}
"""


def build_lorebook(entry_count):
    entries = {
        str(index): {"key": [f"k{index}"], "comment": f"E{index}", "content": f"Text {index}."}
        for index in range(entry_count)
    }
    return json.dumps({"entries": entries}).encode()


async def list_titles(game):
    return [entry["title"] for entry in (await game.call_tool("rp_lore", action="list"))["entries"]]


async def undo_latest_edit(game):
    return await game.post(f"/edits/{(await game.get('/edits'))['edits'][0]['id']}/undo")


async def test_undo_of_an_import_keeps_other_edits_and_can_be_undone(game):
    await import_file(game, build_lorebook(3), "book.json")
    await game.call_tool("rp_lore", action="set", title="Mine", content="Kept.")
    _, imported = (await game.get("/edits"))["edits"]
    assert (imported["tool"], imported["written"], imported["undone"]) == ("import", 3, False)
    assert await game.post(f"/edits/{imported['id']}/undo") == {"restored": 3, "messages_kept": 0}
    assert await list_titles(game) == ["Mine"]
    assert (await game.get("/edits"))["edits"][-1]["undone"]
    assert (await expect_api_error(game.post(f"/edits/{imported['id']}/undo"))).code == "nothing_to_undo"
    await undo_latest_edit(game)
    assert await list_titles(game) == ["E0", "E1", "E2", "Mine"]
    assert not (await game.get("/edits"))["edits"][-1]["undone"]


async def test_a_file_that_removes_entries_is_reported_and_undone(game):
    await import_file(game, build_lorebook(5), "book.json")
    await game.wait_until_idle()
    text = (path := game.directory / "rp-worldbook.md").read_text()
    path.write_text(text[: text.index("## E0")] + text[text.index("## E4") :])
    assert await list_titles(game) == ["E4"]
    assert [result["removed"] for result in await game.get_tool_results("file")] == [4]
    await undo_latest_edit(game)
    assert await list_titles(game) == ["E0", "E1", "E2", "E3", "E4"]


async def test_a_removal_by_the_dm_is_undone(game, model):
    await game.call_tool("rp_character", action="set", name="Odo", speech="Slow.")
    model.script = [build_tool_call("rp_character", {"action": "remove", "name": "Odo"}), "Gone."]
    await game.say("Go on.")
    await undo_latest_edit(game)
    await game.say("Where is Odo?")
    assert "Slow." in get_prompt_text(model.requests[-1])


async def test_an_undone_removal_does_not_carry_the_dms_text_through_a_rewind(game, model):
    await game.call_tool("rp_lore", action="set", title="Mill", content="It turns.")
    model.script = [build_tool_call("rp_lore", {"action": "set", "title": "Mill", "content": "It burns."}), "Done."]
    await game.say("Go on.")
    await game.call_tool("rp_lore", action="remove", title="Mill")
    await undo_latest_edit(game)
    await game.rewind(0)
    assert (await game.call_tool("rp_lore", action="get", title="Mill"))["content"] == "It turns."


async def test_undo_keeps_a_field_that_changed_again(game):
    await game.call_tool("rp_character", action="set", name="Odo", speech="Slow.", appearance="Tall.")
    await game.call_tool("rp_character", action="set", name="Odo", speech="Quick.", appearance="Short.")
    await game.call_tool("rp_character", action="set", name="Odo", speech="Mute.")
    await game.post(f"/edits/{(await game.get('/edits'))['edits'][1]['id']}/undo")
    odo = await game.call_tool("rp_character", action="get", name="Odo")
    assert (odo["speech"], odo["appearance"]) == ("Mute.", "Tall.")


async def test_undo_of_a_chat_import_removes_its_messages_unless_a_turn_followed(game):
    await import_file(game, CHAT, "chat.jsonl")
    assert (await undo_latest_edit(game))["messages_kept"] == 0
    assert await game.get_texts() == []
    await import_file(game, CHAT, "chat.jsonl")
    await game.say("Go on.")
    assert (await undo_latest_edit(game))["messages_kept"] == 2
    assert (await game.get_texts())[:3] == ["Hello.", "Well met.", "Go on."]


async def test_a_roll_is_not_an_undoable_edit(game):
    await game.call_tool("rp_random", dice="d20")
    (roll,) = await game.get_tool_results("rp_random")
    assert (await game.get("/edits"))["edits"] == []
    assert (await expect_api_error(game.post(f"/edits/{roll['id']}/undo"))).code == "edit_not_found"


async def test_undo_of_a_chat_import_keeps_later_state_and_map_edits(game):
    await import_file(game, CHAT, "chat.jsonl")
    await game.call_tool("rp_state", action="set", scene="Cellar")
    await game.call_tool("map", **CASTLE_MAP)
    expected = [await game.call_tool("rp_state", action="get"), await game.call_tool("map")]
    await game.post(f"/edits/{(await game.get('/edits'))['edits'][2]['id']}/undo")
    assert await game.get_texts() == []
    assert [await game.call_tool("rp_state", action="get"), await game.call_tool("map")] == expected
    assert [item for item in await game.get_story() if item["type"] == "warning"] == []
