from playwright.async_api import expect

from rpd.web.pages.campaigns import PAGE_SIZE
from tests.support.browser import PHONE, assert_accessible, wait_for_game
from tests.support.cards import build_card, build_card_png, encode_json


async def create_titled_game(rpd, title):
    game = await rpd.new_game()
    await rpd.request_json("PATCH", game.path, {"title": title})
    return game


async def list_titles(rpd, **query):
    return [row["title"] for row in (await rpd.request_json("GET", "/api/sessions", params=query))["sessions"]]


async def click_menu_action(page, title, action):
    await page.get_by_text(f"More: {title}").click()
    await page.get_by_role("button", name=action).click()


async def test_campaigns_are_searched_archived_and_unarchived(rpd, page):
    await create_titled_game(rpd, "The Salt Road")
    await (await create_titled_game(rpd, "雾港旧事")).say("Hello")
    covers = page.locator(".cover")
    await page.goto("/")
    await expect(page.get_by_role("listitem").first).to_contain_text("1 turn just now")
    await assert_accessible(page)

    await page.get_by_role("searchbox").fill("salt")
    await expect(covers).to_have_text(["The Salt Road"])
    await click_menu_action(page, "The Salt Road", "Archive")
    await expect(page.get_by_text("No campaign has that in its name")).to_be_visible()
    assert await list_titles(rpd, archived="true") == ["The Salt Road"]

    await page.get_by_label("Archived").check()
    await click_menu_action(page, "The Salt Road", "Bring back")
    await expect(covers).to_have_count(0)
    assert await list_titles(rpd, archived="true") == []


async def test_the_keyboard_alone_renames_deletes_and_undoes(rpd, page):
    await create_titled_game(rpd, "Old name")
    await page.goto("/")
    await page.get_by_role("searchbox").focus()
    for key in ("Tab", "Tab", "Enter", "Tab", "Enter"):
        await page.keyboard.press(key)
    await page.keyboard.type("<b>New</b> name\n")
    await expect(page.locator(".cover")).to_have_text("<b>New</b> name")
    await expect(page.locator("summary")).to_be_focused()

    for key in ("Enter", "Tab", "Escape", "Enter", "Tab", "Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    for key in ("Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_role("button", name="Undo")).to_be_focused()
    assert await list_titles(rpd) == []
    await page.keyboard.press("Enter")
    await expect(page.locator(".cover")).to_have_count(1)
    assert await list_titles(rpd) == ["<b>New</b> name"]


async def test_deletion_needs_confirmation_and_the_deleted_list_restores_the_campaign(rpd, page):
    await (await create_titled_game(rpd, "<i>Salt</i> Road")).say("Hello")
    await page.goto("/")
    dialog = page.get_by_role("dialog", name="Delete “<i>Salt</i> Road”?")
    await click_menu_action(page, "<i>Salt</i> Road", "Delete")
    await assert_accessible(page)
    await dialog.get_by_role("button", name="Cancel").click()
    assert await list_titles(rpd) == ["<i>Salt</i> Road"]

    await click_menu_action(page, "<i>Salt</i> Road", "Delete")
    await dialog.get_by_role("button", name="Delete").click()
    await expect(page.locator(".cover")).to_have_count(0)
    await page.reload()
    await page.get_by_role("radio", name="Deleted").check()
    await expect(page.get_by_role("listitem")).to_contain_text("1 turn Deleted just now")
    await assert_accessible(page)
    await page.get_by_role("button", name="Restore").click()
    await expect(page.get_by_text("There are no deleted campaigns.")).to_be_visible()
    assert await list_titles(rpd) == ["<i>Salt</i> Road"]


async def test_a_long_campaign_list_is_paginated_and_fits_a_phone(rpd, open_page):
    for number in range(PAGE_SIZE + 1):
        await create_titled_game(rpd, f"Campaign {number} " + "W" * 150)
    page = await open_page(color_scheme="dark", **PHONE)
    await page.goto("/")
    await expect(page.locator(".cover")).to_have_count(PAGE_SIZE)
    await assert_accessible(page)
    await page.get_by_role("link", name="Next").click()
    await expect(page.locator(".cover")).to_have_count(1)
    await expect(page.locator(".cover")).to_contain_text("Campaign 0 ")


async def test_an_empty_first_message_shows_an_error_and_creates_no_campaign(rpd, page, console):
    console.allow_error("400")
    await page.goto("/")
    await page.get_by_label("What shall we play?").fill("   ")
    await page.get_by_role("button", name="Begin").click()
    await expect(page.locator("#begin .status")).to_contain_text("empty")
    assert await list_titles(rpd) == []


async def test_a_card_image_becomes_the_cover(rpd, page):
    await rpd.request_json("POST", "/api/import/start", build_card_png(), params={"name": "mara.png"})
    await page.goto("/")
    await expect(page.locator(".cover img")).to_have_js_property("naturalWidth", 8)


async def test_a_dropped_card_starts_a_campaign(rpd, page):
    await page.goto("/")
    data_transfer = await page.evaluate_handle(
        "text => { const it = new DataTransfer(); it.items.add(new File([text], 'mara.json')); return it }",
        encode_json(build_card()).decode(),
    )
    await page.dispatch_event("main", "drop", {"dataTransfer": data_transfer})
    await page.get_by_role("button", name="Import and start").click()
    assert await (await wait_for_game(rpd, page)).get_texts() == ["Welcome aboard, Player."]


async def test_an_exported_campaign_is_restored(rpd, game, page):
    await game.say("I open the door.")
    async with rpd.request_raw("GET", f"{game.path}/export/bundle") as response:
        bundle = {"name": "door.rpd.zip", "mimeType": "application/zip", "buffer": await response.read()}
    await page.goto("/")
    await page.set_input_files("#file", bundle)
    restored = await wait_for_game(rpd, page)
    assert restored.id != game.id
    assert await restored.get_texts() == await game.get_texts()
