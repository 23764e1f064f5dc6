import pytest
from PIL import ImageColor

from rpd.tools.asset_library import AssetLibrary, AssetMetadata
from tests.support.cards import build_card, build_card_png
from tests.support.client import expect_api_error
from tests.support.images import build_image, decode_image, is_near_colour, list_assets, upload_asset
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player

NAME = "Mara Venn"


@pytest.fixture(autouse=True)
async def card_image_id(game):
    await game.post("/import", build_card_png(build_card()), name="m.png", kind="character")
    return await get_portrait_id(game)


async def get_portrait_id(game):
    (asset_id,) = (await game.get("/pictures"))["portraits"].values()
    return asset_id


async def upload_portrait(game, colour, name=NAME):
    return await upload_asset(game, build_image(colour), kind="portrait", characters=name)


async def add_generated_portrait(game, colour):
    library = AssetLibrary((await game.rpd.daemon.get_session(game.id)).log)
    asset = await library.add_asset(build_image(colour), "generated", AssetMetadata("portrait", characters=[NAME]))
    await game.call_tool("rp_assets", action="get", id=asset.id)
    return asset.id


def has_colour(image, colour):
    return is_near_colour(decode_image(image).convert("RGB").getpixel((0, 0)), ImageColor.getrgb(colour))


async def fetch_file(client, path, **parameters):
    async with client.rpd.request_raw("GET", client.path + path, params=parameters) as response:
        assert response.status == 200
        return response.content_type, await response.read()


@pytest.mark.parametrize("arguments", [{"portrait_of": "Mara"}, {"kind": "portrait"}, {"characters": [NAME]}])
async def test_a_choice_takes_effect_for_an_image_of_any_source(game, card_image_id, arguments):
    generated_id = await add_generated_portrait(game, "green")
    earlier_id, newest_id = await upload_portrait(game, "red"), await upload_portrait(game, "blue")
    for asset_id in (earlier_id, generated_id, card_image_id, newest_id, card_image_id):
        await game.call_tool("rp_assets", action="tag", id=asset_id, **arguments)
        assert await get_portrait_id(game) == asset_id

    await game.call_tool("rp_assets", action="tag", id=earlier_id, label="Young")
    await add_generated_portrait(game, "pink")
    assert await get_portrait_id(game) == card_image_id
    assert await upload_portrait(game, "red") == await get_portrait_id(game) == earlier_id


async def test_uploading_a_stored_scene_as_a_portrait_takes_effect(game):
    scene_id = await upload_asset(game, build_image("red"), kind="scene", characters="Odo")
    assert await upload_portrait(game, "red") == await get_portrait_id(game) == scene_id


async def test_deleting_the_newest_portrait_selects_the_previous_one(rpd, game, card_image_id):
    asset_ids = [card_image_id, await add_generated_portrait(game, "green")]
    asset_ids += [await upload_portrait(game, colour) for colour in ("red", "blue", "pink")]
    while len(asset_ids) > 1:
        await rpd.request_json("DELETE", f"{game.path}/assets/{asset_ids.pop()}")
        assert await get_portrait_id(game) == asset_ids[-1]


async def test_a_misspelt_name_is_rejected_and_changes_nothing(game, model, card_image_id):
    error = await expect_api_error(upload_portrait(game, "red", "Mara Ven"))
    assert (error.code, NAME in error.message) == ("character_not_found", True)
    for name in ("Marra", "Zed"):
        call = game.call_tool("rp_assets", action="tag", id=card_image_id, portrait_of=name)
        assert (await expect_api_error(call)).code == "character_not_found"
    assert [asset["characters"] for asset in await list_assets(game)] == [[NAME]]

    asset_id = await upload_asset(game, build_image("red"))
    arguments = {"action": "tag", "id": asset_id, "kind": "portrait"}
    model.script = [build_tool_call("rp_assets", arguments | {"characters": [name]}) for name in ("Marra", "Zed")]
    await game.say("Who is this?")
    *_, misspelt, new = await game.get_tool_results("rp_assets")
    assert (misspelt["error"]["code"], new["value"]["characters"]) == ("character_not_found", ["Zed"])


async def test_gallery_search_matches_the_current_name_and_aliases(game):
    asset_id = await upload_portrait(game, "red")
    await game.call_tool("rp_character", action="set", name=NAME, new_name="The Captain", aliases=["Skipper"])
    for query in ("captain", "skipper", "mara"):
        assert asset_id in [asset["id"] for asset in await list_assets(game, q=query)]


async def test_the_exported_card_has_the_portrait(game):
    await upload_portrait(game, "blue")
    _, card = await fetch_file(game, "/export/character", name=NAME)
    assert has_colour(card, "blue")


async def test_a_player_gets_only_the_portraits_of_player_characters_and_shown_ones(game):
    player = await invite_player(game, "Ana")
    await player.update_seat(name="Ana", character="Wren")
    await upload_portrait(game, "red", "Wren")
    asset_id = await upload_portrait(game, "blue")

    assert has_colour((await fetch_file(player, "/portrait", character="Wren"))[1], "red")
    content_type, initial = await fetch_file(player, "/portrait", character=NAME)
    assert (content_type, b">M</text>" in initial) == ("image/svg+xml", True)
    await game.call_tool("rp_assets", action="get", id=asset_id)
    assert has_colour((await fetch_file(player, "/portrait", character=NAME))[1], "blue")
