import pytest

from rpd.errors import NotFound, RpdError
from rpd.loop.tools import ToolContext
from rpd.store.blobs import compute_digest
from rpd.tools.asset_library import show_picture
from tests.support.bundles import download_export
from tests.support.cards import build_card, build_card_png
from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.command import run_cli
from tests.support.images import (
    build_image,
    decode_image,
    fetch_asset,
    get_request_images,
    is_near_colour,
    list_assets,
    upload_asset,
)
from tests.support.model_server import HttpError, build_tool_call

with_vision = pytest.mark.parametrize("rpd_settings", [{"vision": True}])


async def test_the_same_content_is_one_asset_that_gains_tags(game):
    first = await upload_asset(game, build_image(), tags="Red")
    assert await upload_asset(game, build_image(), tags="flag", kind="item") == first
    (asset,) = await list_assets(game)
    assert (asset["kind"], asset["tags"]) == ("item", ["red", "flag"])
    await game.call_tool("rp_assets", action="tag", id=first, tags=["banner"])
    assert [len(await list_assets(game, tags=[tag])) for tag in ("red", "BANNER")] == [0, 1]


async def test_import_accepts_only_files_in_the_working_directory(game):
    await game.wait_until_idle()
    (game.directory / "seal.png").write_bytes(build_image())
    asset = await game.call_tool("rp_assets", action="import", path="seal.png", kind="item")
    assert await fetch_asset(game, asset["id"]) == build_image()
    assert (
        await expect_api_error(game.call_tool("rp_assets", action="import", path="../seal.png"))
    ).code == "file_not_found"


async def test_a_thumbnail_is_small_keeps_its_colour_and_is_cached(game, home):
    asset_id = await upload_asset(game, build_image((20, 120, 220), (1600, 800), "JPEG"))
    thumbnail = decode_image(await fetch_asset(game, asset_id, size="small"))
    assert thumbnail.size == (320, 160)
    assert is_near_colour(thumbnail.getpixel((100, 100)), (20, 120, 220))
    (cached,) = (home / "cache" / "thumbnails").iterdir()
    cached.write_bytes(b"from the cache")
    assert await fetch_asset(game, asset_id, size="small") == b"from the cache"


async def test_deleting_frees_content_unless_a_branch_shows_it(game, rpd):
    unused_id, shown_id = await upload_asset(game, build_image("red")), await upload_asset(game, build_image("blue"))
    await game.say("See this.", pictures=[shown_id])
    await game.rewind(0)
    for asset_id in (unused_id, shown_id):
        await rpd.request_json("DELETE", f"{game.path}/assets/{asset_id}")
    assert await list_assets(game) == []
    assert await fetch_asset(game, shown_id) == build_image("blue")
    with pytest.raises(NotFound):
        await (await rpd.daemon.get_session(game.id)).log.read_blob(compute_digest(build_image("red")))


async def test_another_session_cannot_access_an_image(game, rpd):
    asset_id, other = await upload_asset(game, build_image()), await rpd.new_game()
    assert (await expect_api_error(other.get(f"/assets/{asset_id}"))).code == "asset_not_found"
    assert (await expect_api_error(other.say("Mine?", pictures=[asset_id]))).code == "asset_not_found"


async def test_a_portrait_follows_a_rename_and_overrides_the_card_image(game, model):
    await game.post("/import", build_card_png(build_card()), name="m.png", kind="character")
    await game.call_tool("rp_character", action="set", name="Mara Venn", new_name="The Captain")
    (portrait,) = await list_assets(game, characters=["Captain"])
    assert [*(await game.get("/pictures"))["portraits"].values()] == [portrait["id"]]
    assert b"chara" not in await fetch_asset(game, portrait["id"])
    await game.say("Hello.")
    assert "## Characters with a portrait\nThe Captain" in get_prompt_text(model.requests[-1])

    uploaded_id = await upload_asset(game, build_image(), kind="portrait", characters="The Captain")
    assert [*(await game.get("/pictures"))["portraits"].values()] == [uploaded_id]
    await game.call_tool("rp_assets", action="tag", id=uploaded_id, kind="other")
    assert [*(await game.get("/pictures"))["portraits"].values()] == [portrait["id"]]


async def test_the_terminal_and_the_story_export_name_each_image(game, model):
    attached_id, shown_id = (
        await upload_asset(game, build_image("red")),
        await upload_asset(game, build_image("blue"), label="The *inn*"),
    )
    model.script = [build_tool_call("rp_assets", {"action": "get", "id": shown_id}), "Here."]
    await game.say("Like this?", pictures=[attached_id])
    story = (await download_export(game, "story")).decode()
    assert "Like this?\n\n> Picture: Untitled\n\n> Picture: The \\*inn\\*\n\n**DM**" in story
    terminal_output = await run_cli("play", game.id, input_text="")
    assert terminal_output.index("▣ A picture") < terminal_output.index("▣ The *inn*") < terminal_output.index("Here.")


async def test_an_uploaded_portrait_survives_a_rewind(game):
    await game.call_tool("rp_character", action="set", name="Mara")
    await game.say("Hello.")
    asset_id = await upload_asset(game, build_image(), kind="portrait", characters="Mara")
    await game.rewind(0)
    assert [*(await game.get("/pictures"))["portraits"].values()] == [asset_id]


async def test_any_tool_can_show_an_image(game, rpd):
    context = ToolContext((await rpd.daemon.get_session(game.id)).log, "model")
    outcome = await show_picture(context, build_image(), label="Vault", kind="map", to_model=True)
    assert [asset["id"] for asset in await list_assets(game, kind="map")] == [outcome.value["pictures"][0]["id"]]
    assert outcome.pictures[0].blob == compute_digest(build_image())


@with_vision
async def test_an_attachment_is_scaled_for_the_model_and_logged_as_a_reference(game, rpd, model):
    asset_id = await upload_asset(game, build_image("blue", (4096, 1024), "WEBP"))
    await game.say("What is this?", pictures=[asset_id])
    (sent_image,) = get_request_images(model.requests[-1])
    assert (sent_image.size, sent_image.format) == ((2048, 512), "JPEG")
    assert is_near_colour(sent_image.getpixel((9, 9)), (0, 0, 255))
    assert (await game.messages())[0]["pictures"][0]["id"] == asset_id
    events = await (await rpd.daemon.get_session(game.id)).log.read_branch_events()
    assert not any(b"base64" in event.to_row().data for event in events)

    await rpd.restart()
    await game.say("And now?")
    assert has_request_prefix(model.requests[-1], model.requests[-2])


@with_vision
async def test_read_image_sends_the_image_after_the_last_tool_result(game, model):
    asset_id = await upload_asset(game, build_image("blue"))
    model.script = [
        [build_tool_call("read_image", {"id": asset_id}), build_tool_call("rp_random", {"dice": "d6"})],
        "It is blue.",
    ]
    await game.say("Look.")
    assert [message["role"] for message in model.requests[-1]["messages"][-3:]] == ["tool", "tool", "user"]
    assert get_request_images(model.requests[-1])[0].getpixel((0, 0)) == (0, 0, 255)
    await game.say("Go on.")
    assert has_request_prefix(model.requests[-1], model.requests[-2])


async def test_a_model_without_known_vision_support_gets_a_text_placeholder(game, model):
    asset_id = await upload_asset(game, build_image(), label="My sketch")
    model.script = [build_tool_call("read_image", {"id": asset_id}), "Describe it."]
    await game.say("Look.", pictures=[asset_id])
    assert get_request_images(model.requests[-1]) == []
    assert '"My sketch", which you cannot see' in get_prompt_text(model.requests[-1])
    assert "You cannot see pictures" in get_prompt_text(model.requests[-1])


@with_vision
async def test_a_model_that_rejects_images_gets_text_placeholders_afterwards(game, model):
    model.script = [HttpError(400, "This model does not support image input."), "Describe it."]
    assert (await game.say("Look.", pictures=[await upload_asset(game, build_image())]))["status"] == "completed"
    await game.say("A red flag.")
    assert [len(get_request_images(request)) for request in model.requests] == [1, 0, 0]
    assert "cannot be shown to you" in get_prompt_text(model.requests[-1])


async def list_portrait_ids(game):
    return [*(await game.get("/pictures"))["portraits"].values()]


async def test_the_next_portrait_replaces_a_deleted_one_on_every_branch(rpd, game, model):
    await game.post("/import", build_card_png(build_card()), name="m.png", kind="character")
    (portrait,) = await list_portrait_ids(game)
    first = await upload_asset(game, build_image("red"), kind="portrait", characters="Mara Venn")
    await game.say("Hello.")
    await game.say("Onwards.")
    second = await upload_asset(game, build_image("blue"), kind="portrait", characters="Mara Venn")
    await rpd.request_json("DELETE", f"{game.path}/assets/{first}")
    fork = await game.fork(1)
    assert await list_portrait_ids(fork) == [portrait]
    await fork.call_tool("rp_assets", action="get", id=second)
    assert await list_portrait_ids(fork) == [second]


async def test_the_prompt_omits_a_deleted_card_portrait(rpd, game, model):
    await game.post("/import", build_card_png(build_card()), name="m.png", kind="character")
    await game.say("Hello.")
    await rpd.request_json("DELETE", f"{game.path}/assets/{(await list_portrait_ids(game))[0]}")
    await game.say("Onwards.")
    mentions_portrait = ["Characters with a portrait" in get_prompt_text(request) for request in model.requests]
    assert mentions_portrait == [True, False]


async def test_the_prompt_lists_a_deleted_portrait_after_it_is_uploaded_again(rpd, game, model):
    await game.call_tool("rp_character", action="set", name="Mara")
    portrait = await upload_asset(game, build_image(), kind="portrait", characters="Mara")
    await rpd.request_json("DELETE", f"{game.path}/assets/{portrait}")
    await game.say("Hello.")
    await upload_asset(game, build_image(), kind="portrait", characters="Mara")
    await game.say("Onwards.")
    assert ["Characters with a portrait" in get_prompt_text(request) for request in model.requests] == [False, True]


async def test_a_fork_is_rolled_back_if_its_images_cannot_be_stored(rpd, game, monkeypatch):
    def raise_storage_error(*_):
        raise RpdError("storage_failed", "The disk is full.")

    monkeypatch.setattr("rpd.store.assets.copy_assets", raise_storage_error)
    assert (await expect_api_error(game.fork(0))).code == "storage_failed"
    assert [session["id"] for session in (await rpd.request_json("GET", "/api/sessions"))["sessions"]] == [game.id]
