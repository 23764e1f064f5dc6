import asyncio
import json

import pytest
from aiohttp import web

from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.images import build_image, fetch_asset, list_assets, upload_asset
from tests.support.model_server import build_tool_call

GENERATE_CALL = build_tool_call(
    "generate_image", {"prompt": "A harbour at dusk", "label": "Harbour", "tags": "Sea, night"}
)


@pytest.fixture
def rpd_settings(image_server):
    return image_server.settings


def get_tool_definitions(request):
    return {tool["function"]["name"]: tool for tool in request["tools"]}


async def configure_images(game, **settings):
    return await game.rpd.request_json("PATCH", f"{game.path}/pictures", settings)


async def test_a_generated_image_is_stored_searchable_and_reusable_after_a_regenerate(game, model, image_server):
    image_server.script = [build_image("navy")]
    model.script = [GENERATE_CALL, "Gulls cry."]
    await game.say("We reach the port.")
    (result,) = await game.get_tool_results("generate_image")
    (image,) = result["value"]["pictures"]
    assert await fetch_asset(game, image["id"]) == build_image("navy")
    assert (image_server.requests[0]["size"], image_server.requests[0]["key"]) == ("1536x1024", "Bearer sk-paint")

    list_call = build_tool_call("rp_assets", {"action": "list", "q": "DUSK", "tags": ["sea"], "kind": "scene"})
    model.script = [list_call, build_tool_call("rp_assets", {"action": "get", "id": image["id"]}), "The same gulls."]
    await game.regenerate()
    assert f"{image['id']} scene | Harbour | #sea #night" in get_prompt_text(model.requests[-2])
    assert (await game.get_tool_results("rp_assets"))[1]["value"]["pictures"] == [image]
    assert len(image_server.requests) == 1
    assert has_request_prefix(model.requests[-1], model.requests[-2])


async def test_the_prompt_includes_style_and_appearance_and_the_portrait_is_a_reference(game, image_server):
    await game.call_tool("rp_character", action="set", name="Mara Venn", appearance="a grey braid")
    await configure_images(game, style="woodcut")
    image_server.script = [build_image("green")]
    portrait = await game.call_tool("generate_image", prompt="Smiling", kind="portrait", characters=["Mara"])
    assert image_server.requests[0]["prompt"] == "Smiling\nMara Venn: a grey braid\nStyle: woodcut"

    await game.call_tool("generate_image", prompt="At the helm", characters=["Mara Venn"])
    assert image_server.requests[1]["pictures"] == [build_image("green")]

    edited = await game.call_tool("edit_image", id=portrait["id"], instruction="Add a scar")
    assert image_server.requests[2]["pictures"] == [build_image("green")]
    assert [*(await game.get("/pictures"))["portraits"].values()] == [edited["id"]]

    uploaded_id = await upload_asset(game, build_image("pink"), kind="portrait", characters="Mara")
    image_server.supports_edits = False
    await game.call_tool("generate_image", prompt="Older", kind="portrait", characters=["Mara"])
    assert image_server.requests[3]["action"] == "generations"
    assert [*(await game.get("/pictures"))["portraits"].values()] == [uploaded_id]


async def test_calls_run_concurrently_within_the_cap_and_finish_after_a_cancel(game, model, image_server):
    await configure_images(game, cap=2)
    image_server.responses_enabled.clear()
    model.script = [[GENERATE_CALL, GENERATE_CALL, GENERATE_CALL]]
    await game.post("/messages", {"text": "Look around."})
    await image_server.wait_for_requests(2)
    await game.post("/cancel")
    image_server.responses_enabled.set()
    while len(await list_assets(game)) < 2:
        await asyncio.sleep(0.02)
    assert (await expect_api_error(game.call_tool("generate_image", prompt="More"))).code == "picture_cap"
    assert len(image_server.requests) == 2


async def test_a_failure_is_reported_once_without_the_key_and_the_turn_completes(game, model, image_server):
    image_server.script = [web.json_response({"error": {"message": "sk-paint broke us"}}, status=500)]
    model.script = [GENERATE_CALL, "Gulls cry."]
    assert (await game.say("We reach the port."))["status"] == "completed"
    (failed_result,) = await game.get_tool_results("generate_image")
    assert failed_result["error"]["code"] == "provider_error"
    assert "[key] broke us" in get_prompt_text(model.requests[-1])
    assert len(image_server.requests) == 1

    image_server.script = [b"<html>", f"{image_server.root}/files/a"]
    image_server.files = {"a": "/files/b", "b": build_image("teal")}
    assert (await expect_api_error(game.call_tool("generate_image", prompt="A"))).code == "not_a_picture"
    assert await fetch_asset(game, (await game.call_tool("generate_image", prompt="B"))["id"]) == build_image("teal")
    assert image_server.requests[-1] == {"action": "download", "key": None}


async def test_tool_definitions_are_small_and_omitted_when_disabled(game, model):
    await upload_asset(game, build_image())
    await game.say("Hello.")
    tools = get_tool_definitions(model.requests[-1])
    for names, limit in ((("generate_image", "edit_image"), 800), (("rp_assets",), 400)):
        assert sum(len(json.dumps(tools[name]["function"], separators=",:")) for name in names) <= limit
    assert "Pictures:" in get_prompt_text(model.requests[-1])

    await configure_images(game, enabled=False)
    await game.rewind(0)
    await game.say("Again.")
    assert "generate_image" not in get_tool_definitions(model.requests[-1])
    assert "Pictures:" not in get_prompt_text(model.requests[-1])
    assert (await expect_api_error(game.call_tool("generate_image", prompt="A"))).code == "pictures_off"


@pytest.mark.parametrize("rpd_settings", [{}])
async def test_generation_tools_are_disabled_without_a_provider(game, model):
    await game.say("Hello.")
    assert not {"generate_image", "edit_image"} & get_tool_definitions(model.requests[-1]).keys()
    assert "Pictures:" not in get_prompt_text(model.requests[-1])


@pytest.mark.parametrize("deleted", ["the earlier", "the later"])
async def test_a_rewind_restores_no_deleted_portrait_and_keeps_the_others(rpd, game, model, image_server, deleted):
    await game.call_tool("rp_character", action="set", name="Mara")
    image_server.script = [build_image("red"), build_image("blue")]
    for _ in range(2):
        model.script = [build_tool_call("generate_image", {"prompt": "Her", "kind": "portrait", "characters": "Mara"})]
        await game.say("Show me Mara.")
    later, earlier = (asset["id"] for asset in await list_assets(game))
    await game.call_tool("rp_session", action="set", world="A coast.")
    await game.say("Onwards.")
    await rpd.request_json("DELETE", f"{game.path}/assets/{earlier if deleted == 'the earlier' else later}")
    await game.rewind(1)

    expected_ids = [earlier] * (deleted == "the later")
    assert [*(await game.get("/pictures"))["portraits"].values()] == expected_ids
    model.script = [build_tool_call("generate_image", {"prompt": "Her at sea", "characters": "Mara"})]
    await game.say("To sea.")
    assert ("Characters with a portrait" in get_prompt_text(model.requests[-1])) == bool(expected_ids)
    assert image_server.requests[-1].get("pictures", []) == [build_image("red")] * len(expected_ids)
