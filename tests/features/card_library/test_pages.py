import pytest
from playwright.async_api import expect

from rpd.formats.import_warnings import WARNING_MESSAGES
from rpd.web.i18n import load_translator
from tests.support.browser import PHONE, assert_accessible, wait_for_game
from tests.support.cards import (
    build_book_entry,
    build_card,
    build_card_image,
    build_card_png,
    build_charx,
    build_world_entry,
    build_world_info,
    encode_json,
)
from tests.support.client import get_prompt_text

SCRIPTS = {"regex_scripts": [{"scriptName": "Status bar"}]}


@pytest.fixture
def add_card(rpd):
    def write_card(path, data):
        file = rpd.daemon.config.settings.cards_directory / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)

    return write_card


def build_file_payload(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_every_import_note_is_translated():
    assert {f"import.notes.{code}" for code in WARNING_MESSAGES} <= load_translator("zh").messages.keys()


async def test_an_unreadable_file_error_is_localized(open_page, add_card):
    add_card("plain.png", build_card_image())
    page = await open_page(locale="zh-CN")
    await page.goto("/library")
    await expect(page.locator("li", has_text="plain.png")).to_contain_text("这张图片里没有角色卡")


async def test_a_card_is_found_previewed_and_started_with_the_choices_made(rpd, model, page, add_card):
    mara = build_card(alternate_greetings=["Late again, {{user}}."], entries=[build_book_entry()], extensions=SCRIPTS)
    add_card("Sea & sky/mara #1.png", build_card_png(mara))
    add_card("Sea & sky/tobias.json", encode_json(build_card("Tobias")))
    add_card("quill.json", encode_json(build_card("Quill")))
    add_card("broken.json", b"{")
    await page.goto("/library")
    await expect(page.locator(".cover img")).to_have_js_property("naturalWidth", 8)
    await expect(page.get_by_text("1 file could not be read")).to_be_visible()
    await assert_accessible(page)
    await page.get_by_label("Category").select_option("Sea & sky")
    await expect(page.locator(".cover")).to_have_text(["Mara Venn", "Tobias"])
    await page.get_by_role("searchbox").fill("mara")
    await expect(page.locator(".cover")).to_have_text(["Mara Venn"])

    await page.get_by_role("button", name="Mara Venn").press("Enter")
    dialog = page.get_by_role("dialog", name="Mara Venn")
    await expect(dialog).to_contain_text("1 lore entry")
    await expect(dialog).to_contain_text("rpd does not run regex scripts. Status bar")
    await dialog.get_by_label("Opening").select_option("1")
    await expect(dialog.get_by_text("Late again")).to_be_visible()
    await assert_accessible(page)
    await dialog.get_by_label("Your name").fill("Ash")
    await page.keyboard.press("Enter")

    game = await wait_for_game(rpd, page)
    assert await game.get_texts() == ["Late again, Ash."]
    await game.say("I look at the harbour.")
    assert "The harbour freezes in winter." in get_prompt_text(model.requests[-1])


async def test_a_file_is_imported_into_a_running_game(model, game, open_page):
    await game.say("Hello")
    page = await open_page(locale="zh-CN", color_scheme="dark", **PHONE)
    await page.goto(f"/library?into={game.id}")
    await page.set_input_files("#file", build_file_payload("coast.json", build_world_info(build_world_entry(sticky=3))))
    await expect(page.get_by_role("dialog")).to_contain_text("没有黏性")
    await page.get_by_role("button", name="导入当前游戏").click()
    await expect(page.get_by_role("dialog")).to_contain_text("+ 1 条设定")
    await expect(page.get_by_role("link", name="进入游戏")).to_have_attribute("href", f"/play/{game.id}")
    await assert_accessible(page)
    await game.say("To the harbour.")
    assert "The harbour freezes in winter." in get_prompt_text(model.requests[-1])


async def test_card_text_executes_no_script_and_loads_no_resource(model, page, add_card):
    tracking_url = f"{model.url}/pixel.png"
    text = f"\"><img src='{tracking_url}' onerror=alert(1)><script>alert(1)</script>"
    prose = f"{text}\n\n![map]({tracking_url}) [go](javascript:alert(1))"
    fields = {
        "first_mes": prose,
        "creator_notes": prose,
        "creator": text,
        "tags": [text],
        "description": text,
    }
    add_card("'onfocus=alert(1) &x/a.json", encode_json(build_card(text, **fields)))
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    await page.goto("/library")
    await page.locator(".cover").click()
    await expect(page.get_by_role("dialog").get_by_role("heading").first).to_contain_text("<script>")
    await expect(page.locator("main :is(img, script, [onerror], [onfocus], [href^=javascript])")).to_have_count(0)
    assert tracking_url not in requested_urls


async def test_a_file_without_a_card_shows_an_inline_error(page, console):
    console.allow_error("400")
    await page.goto("/library")
    await expect(page.get_by_text("No cards yet")).to_be_visible()
    await page.set_input_files("#file", build_file_payload("photo.png", build_card_image()))
    await expect(page.locator("header .status")).to_contain_text("get the original PNG")


async def test_a_card_without_an_image_keeps_the_default_cover(page, add_card, console):
    console.allow_error("404")
    add_card("mara.charx", build_charx())
    await page.goto("/library")
    await expect(page.locator(".cover .icon")).to_be_visible()
