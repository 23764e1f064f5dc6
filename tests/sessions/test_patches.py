"""A user's edit follows the head as a patch of the fields that it changed."""

import pytest

from tests.support.bundles import download_export, restore_bundle
from tests.support.client import get_prompt_text
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call


def build_hit_point_change(**change):
    return {"action": "set", "counters": [{"character": "Wren", "name": "HP", **change}]}


async def get_hit_points(game):
    (wren,) = (await game.call_tool("rp_state", action="get"))["party"]
    return wren["counters"][0]["value"]


async def list_warning_codes(game):
    return [item["error"]["code"] for item in await game.get_story() if item["type"] == "warning"]


async def play_tool_call(game, model, tool, **arguments):
    model.script = [build_tool_call(tool, arguments), "Done."]
    await game.say("Go on.")
    assert not any(item.get("error") for item in await game.get_tool_results(tool))


async def save_world_book(game, transform):
    await game.wait_until_idle()
    path = game.directory / "rp-worldbook.md"
    path.write_bytes(transform(path.read_bytes().decode()).encode())


async def test_regenerate_leaves_a_correction_of_the_turns_change_with_its_version(game, model):
    await game.call_tool("rp_state", action="set", party=[{"character": "Wren"}])
    await game.call_tool("rp_state", **build_hit_point_change(value=12))
    await play_tool_call(game, model, "rp_state", **build_hit_point_change(add=-5))
    await game.call_tool("rp_state", **build_hit_point_change(add=1))
    await game.call_tool("rp_state", action="set", scene="Cellar")
    model.script = [build_tool_call("rp_state", build_hit_point_change(add=-5)), "Again."]
    await game.regenerate()
    assert await get_hit_points(game) == 7
    assert (await game.call_tool("rp_state", action="get"))["scene"] == "Cellar"
    assert "HP 12" in get_prompt_text(model.requests[-2]) and "HP 8" not in get_prompt_text(model.requests[-2])
    assert await list_warning_codes(game) == ["edits_not_carried"]
    await game.post("/switch", {"id": (await game.get("/turns/1/versions"))["versions"][0]})
    assert await get_hit_points(game) == 8


async def test_regenerate_does_not_double_loot_that_the_host_corrected(game, model):
    def build_gem_change(quantity):
        return {"action": "set", "items": [{"name": "Gem", "quantity": quantity, "to": "Wren"}]}

    await game.call_tool("rp_state", action="set", party=[{"character": "Wren", "inventory": ["Gem"]}])
    await play_tool_call(game, model, "rp_state", **build_gem_change(2))
    await game.call_tool("rp_state", **build_gem_change(1))
    model.script = [build_tool_call("rp_state", build_gem_change(2)), "Again."]
    await game.regenerate()
    (wren,) = (await game.call_tool("rp_state", action="get"))["party"]
    assert wren["inventory"] == [{"name": "Gem", "quantity": 3}]


async def list_items(game):
    facts = (await game.call_tool("rp_state", action="get"))["facts"]
    return [(fact["whose"], fact["name"]) for fact in facts if fact["what"] == "item"]


async def test_regenerate_omits_a_whole_transfer_and_the_edits_that_depend_on_it(game, model):
    loot = {"action": "set", "items": [{"name": "sword", "to": "Kira"}]}
    await play_tool_call(game, model, "rp_state", **loot)
    for sender, recipient in (("Kira", "Odo"), ("Odo", "Mara")):
        await game.call_tool("rp_state", action="set", items=[{"name": "sword", "from": sender, "to": recipient}])
    model.script = [build_tool_call("rp_state", loot), "Again."]
    await game.regenerate()
    assert await list_items(game) == [("Kira", "sword")]
    assert await list_warning_codes(game) == ["edits_not_carried"]


async def test_regenerate_does_not_keep_a_purchase_without_its_payment(game, model):
    gold = {"character": "Kira", "name": "Gold"}
    await game.call_tool("rp_state", action="set", counters=[gold | {"value": 10}])
    await play_tool_call(game, model, "rp_state", action="set", counters=[gold | {"add": 100}])
    await game.call_tool(
        "rp_state", action="set", counters=[gold | {"spend": 100}], items=[{"name": "plate", "to": "Kira"}]
    )
    await game.regenerate()
    assert await list_items(game) == []


async def test_regenerate_omits_a_link_to_a_discarded_place_with_a_warning(game, model):
    await game.call_tool("map", **CASTLE_MAP)
    await play_tool_call(game, model, "map", places=["Tunnel"])
    await game.call_tool("map", links=[{"from": "Tower", "to": "Tunnel", "via": "chute"}])
    await game.call_tool("map", links=[{"from": "Tower", "to": "Roof", "via": "ladder"}])
    model.script = [build_tool_call("map", {"places": ["Tunnel"]}), "Again."]
    await game.regenerate()
    places = str(await game.call_tool("map"))
    assert "ladder" in places and "chute" not in places
    assert await list_warning_codes(game) == ["edits_not_carried"]


async def test_a_roll_made_after_a_turn_stays_with_that_version(game, model):
    await game.say("I wait.")
    await game.call_tool("rp_random", dice="d20", reason="Afterthought")
    await game.regenerate()
    assert await game.get_tool_results("rp_random") == []
    assert "Afterthought" not in get_prompt_text(model.requests[-1])
    assert await list_warning_codes(game) == ["edits_not_carried"]


async def test_regenerate_adds_no_warning_when_it_keeps_every_edit(game, model):
    await play_tool_call(game, model, "rp_state", action="set", time="Noon")
    await game.call_tool("rp_state", action="set", scene="Cellar")
    await game.regenerate()
    assert await list_warning_codes(game) == []


MOVES = {
    "rewind": lambda game: game.rewind(0),
    "regenerate": lambda game: game.regenerate(),
    "load": lambda game: game.post("/saves/load", {"name": "start"}),
}
EDITS = {
    "tool": (lambda game: game.call_tool("rp_lore", action="set", title="Mill", keys=["wheel"]), ["wheel"]),
    "file": (lambda game: save_world_book(game, lambda text: text.replace("flour", "wheel")), ["wheel"]),
    "crlf": (lambda game: save_world_book(game, lambda text: text.replace("\n", "\r\n")), ["flour"]),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("edit", EDITS)
async def test_a_lore_edit_never_carries_the_dms_abandoned_text(game, model, move, edit):
    await game.call_tool("rp_lore", action="set", title="Mill", content="It turns.", keys=["flour"])
    await game.post("/saves", {"name": "start"})
    model.script = [
        build_tool_call("rp_lore", {"action": "set", "title": "Mill", "content": "ABANDONED"}),
        build_tool_call("rp_lore", {"action": "set", "title": "Ashes", "content": "ABANDONED", "constant": True}),
        "Done.",
    ]
    await game.say("I light a torch.")
    apply_edit, expected_keys = EDITS[edit]
    await apply_edit(game)
    await MOVES[move](game)
    (entry,) = (await game.call_tool("rp_lore", action="list"))["entries"]
    assert (entry["excerpt"], entry["keys"]) == ("It turns.", expected_keys)
    await game.say(f"I look at the {expected_keys[0]}.")
    assert "It turns." in get_prompt_text(model.requests[-1]) and "ABANDONED" not in get_prompt_text(model.requests[-1])


async def test_a_text_edit_does_not_carry_the_dms_abandoned_paragraph(game, model):
    await game.call_tool("rp_lore", action="set", title="Mill", content="It turns.")
    await play_tool_call(game, model, "rp_lore", action="set", title="Mill", content="It turns.\n\nABANDONED")
    await save_world_book(game, lambda text: text.replace("turns", "spins"))
    await game.rewind(0)
    assert (await game.call_tool("rp_lore", action="get", title="Mill"))["content"] == "It spins."


async def test_a_character_created_on_two_branches_is_merged(game, model):
    await play_tool_call(game, model, "rp_character", action="set", name="Odo", description="A miller.")
    head = (await game.get())["head"]
    await game.rewind(0)
    await game.call_tool("rp_character", action="set", name="Odo", speech="Slow.")
    await game.post("/switch", {"id": head})
    odo = await game.call_tool("rp_character", action="get", name="Odo")
    assert (odo["description"], odo["speech"]) == ("A miller.", "Slow.")


async def test_a_patch_without_effect_on_one_branch_still_reaches_the_next(rpd, game, model):
    await play_tool_call(game, model, "rp_lore", action="set", title="Mill", content="It turns.")
    await game.post("/saves", {"name": "built"})
    await game.call_tool("rp_lore", action="set", title="Mill", keys=["wheel"])
    await game.rewind(0)
    assert (await game.call_tool("rp_lore", action="list"))["entries"] == await game.get_tool_results("rp_lore") == []
    restored = await restore_bundle(rpd, await download_export(game))
    await restored.post("/saves/load", {"name": "built"})
    assert (await restored.call_tool("rp_lore", action="get", title="Mill"))["keys"] == ["wheel"]


async def test_a_fork_has_the_corrections_of_its_messages(rpd, game, model):
    model.script = ["One.", "Two.", "Three.", "Four."]
    for text in ("a", "b", "c", "d"):
        await game.say(text)
    for message in (await game.messages())[3::4]:
        await rpd.request_json("PATCH", f"{game.path}/messages/{message['id']}", {"text": "Corrected."})
    fork = await game.fork(3)
    assert await fork.get_texts() == ["a", "One.", "b", "Corrected.", "c", "Three."]
    await fork.say("e")
    assert "Corrected." in get_prompt_text(model.requests[-1]) and "Two." not in get_prompt_text(model.requests[-1])
    await restore_bundle(rpd, await download_export(fork))
