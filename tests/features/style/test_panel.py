"""Table style in the campaign panel."""

from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.client import get_prompt_text
from tests.support.model_server import build_tool_call
from tests.support.panel import PanelPage, click_button, save_form


async def test_the_owner_sets_a_style_a_dial_and_a_global_limit(open_page, game, model, home):
    page = await open_page(**PHONE)
    panel = await PanelPage(page, game).open_panel()
    form = await panel.open_editor("style", "Choose a style")
    await form.locator("[name=style]").select_option("Gritty")
    await save_form(form)
    section = await panel.open_section("style")
    await expect(section.get_by_role("heading", name="Gritty")).to_be_visible()
    form = await panel.open_editor("style", "Edit Table style")
    await form.locator("[name=pace]").select_option("Headlong")
    await assert_accessible(page)
    await save_form(form)
    form = await panel.open_editor("style", "Add a line")
    await form.get_by_label("Topic").fill("<b>spiders</b>")
    await form.get_by_label("Apply to").select_option("Every workspace")
    await save_form(form)
    await expect(section).to_contain_text("<b>spiders</b>")
    await assert_accessible(page)

    await game.say("Onward.")
    assert all(text in get_prompt_text(model.requests[0]) for text in ("pace 5/5", "danger 5/5", "<b>spiders</b>"))
    await section.get_by_role("button", name="Remove").click()
    await click_button(page.locator("#campaign-question"), "Remove")
    await expect(section).not_to_contain_text("spiders")
    assert "spiders" not in (home / "style.toml").read_text()


async def test_the_owner_approves_a_global_change_and_the_panel_shows_it(page, game, model):
    section = await (await PanelPage(page, game).open_panel()).open_section("style")
    model.script = [build_tool_call("table_style", {"style": "cosy", "layer": "global"}), "Tea is poured."]
    await game.post("/messages", {"text": "Keep all our games cosy."})
    await expect(page.locator(".approval")).to_contain_text("other campaigns too")
    await click_button(page.locator(".approval"), "Allow")
    await expect(section.get_by_role("heading", name="Cosy")).to_be_visible()
