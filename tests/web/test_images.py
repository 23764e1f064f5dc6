"""Images on the Play page, in the gallery and in Settings."""

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.images import build_image, decode_image, get_request_images, is_near_colour, list_assets
from tests.support.model_server import build_tool_call
from tests.support.panel import PanelPage, click_button, save_form
from tests.support.play import PlayPage

XSS_PAYLOAD = '"><img src=x onerror=alert(1)>'
DISPATCH_FILE_EVENT_JS = """(element, [type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], `${type}.png`));
  const init = { bubbles: true, dataTransfer: data, clipboardData: data };
  element.dispatchEvent(type === "drop" ? new DragEvent(type, init) : new ClipboardEvent(type, init));
}"""


async def test_an_image_model_is_configured_and_its_image_replaces_the_placeholder(page, game, model, image_server):
    await page.goto("/settings")
    await page.get_by_text("Image model").click()
    form = page.locator("[data-role=image]")
    await form.get_by_text("Another address").click()
    await form.get_by_label("Server address").fill(image_server.url)
    await form.get_by_label("Model name").fill("painter")
    await click_button(form, "Test and save")
    await expect(form.locator(".status")).to_contain_text("makes pictures", timeout=90_000)

    image_server.script = [build_image((200, 40, 90), (600, 400))]
    image_server.responses_enabled.clear()
    model.script = [build_tool_call("generate_image", {"prompt": "A door", "label": XSS_PAYLOAD}), "It creaks."]
    player = await PlayPage(page, game).open_game()
    await player.submit_message("I look.")
    await expect(page.get_by_text("Painting a picture…")).to_be_visible()
    image_server.responses_enabled.set()
    image = page.get_by_alt_text(XSS_PAYLOAD)
    await expect(image).to_have_js_property("naturalWidth", 600)
    assert is_near_colour(decode_image(await image.screenshot()).getpixel((100, 100)), (200, 40, 90))
    await expect(page.get_by_text("Painting a picture…")).to_be_hidden()
    await assert_accessible(page)


@pytest.mark.parametrize("rpd_settings", [{"vision": True}])
async def test_images_are_attached_by_button_drop_and_paste(open_page, game, model):
    page = await open_page(**PHONE)
    player = await PlayPage(page, game).open_game()
    async with page.expect_file_chooser() as chooser_info:
        await player.get_button("Attach a picture").click()
    await (await chooser_info.value).set_files({"name": "a.png", "mimeType": "image/png", "buffer": build_image()})
    await player.input_box.evaluate(DISPATCH_FILE_EVENT_JS, ["drop", list(build_image("lime"))])
    await player.input_box.evaluate(DISPATCH_FILE_EVENT_JS, ["paste", list(build_image("blue"))])
    await player.get_button("Take off “drop”").click()
    await player.get_button("Send").click()
    await expect(player.get_turn_menu(1)).to_be_visible()
    assert [image.getpixel((0, 0)) for image in get_request_images(model.requests[-1])] == [(255, 0, 0), (0, 0, 255)]
    await expect(page.locator(".by-player img")).to_have_count(2)
    await expect(page.locator("#attachments button")).to_have_count(0)
    await assert_accessible(page)


async def test_the_gallery_uploads_tags_sets_the_style_and_removes(page, rpd, game, image_server, console):
    console.allow_error("400")
    await rpd.request_json("PUT", "/api/settings/models/image", {"model": "painter", "base_url": image_server.url})
    panel = await PanelPage(page, game).open_panel()
    section = await panel.open_section("gallery")
    await section.evaluate(DISPATCH_FILE_EVENT_JS, ["paste", list(b"words")])
    await expect(section.locator(".status")).to_contain_text("paste.png: This is not a PNG")
    await section.evaluate(DISPATCH_FILE_EVENT_JS, ["drop", list(build_image())])

    form = await panel.open_editor("gallery", "Edit drop")
    await form.get_by_label("Kind").select_option("portrait")
    await form.get_by_label("Characters").fill("Odo")
    await form.get_by_label("Tags").fill("ferry, old")
    await save_form(form)
    await expect(section.locator(".tile .tag")).to_have_text("Portrait")
    assert (await list_assets(game, characters=["Odo"]))[0]["tags"] == ["ferry", "old"]
    await assert_accessible(page)

    form = await panel.open_editor("gallery", "Edit New pictures")
    await form.get_by_label("Art style").select_option("")
    await form.locator("textarea").fill("Woodcut")
    await form.get_by_label("Most pictures").fill("5")
    await save_form(form)
    await expect(section.locator(".with-actions")).to_contain_text("Woodcut New pictures · 0 of 5 made")

    await click_button(await panel.open_editor("gallery", "Edit drop"), "Remove")
    await click_button(page.locator("#campaign-question"), "Remove")
    await expect(section).to_contain_text("No pictures yet.")
