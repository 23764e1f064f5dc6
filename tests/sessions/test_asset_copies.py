from tests.support.bundles import download_export, restore_bundle
from tests.support.images import build_image, fetch_asset, list_assets, upload_asset


async def test_a_fork_has_an_independent_asset_library(game, rpd):
    asset_id = await upload_asset(game, build_image())
    fork = await game.fork(0)
    await rpd.request_json("DELETE", f"{game.path}/assets/{asset_id}")
    await upload_asset(game, build_image("blue"))
    assert [asset["id"] for asset in await list_assets(fork)] == [asset_id]
    assert await fetch_asset(fork, asset_id) == build_image()


async def test_a_bundle_includes_the_library_and_deleted_images_that_the_story_references(game, rpd):
    portrait_id = await upload_asset(game, build_image(), kind="portrait", characters="Odo", tags="old")
    attached_id = await upload_asset(game, build_image("blue"))
    await game.say("See this.", pictures=[attached_id])
    await rpd.request_json("DELETE", f"{game.path}/assets/{attached_id}")
    copy = await restore_bundle(rpd, await download_export(game))
    assert await list_assets(copy) == await list_assets(game)
    assert [await fetch_asset(copy, asset_id) for asset_id in (portrait_id, attached_id)] == [
        build_image(),
        build_image("blue"),
    ]
