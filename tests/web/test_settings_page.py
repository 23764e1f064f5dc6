import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.narration import build_decision
from tests.support.scripted_server import build_tool_call


async def test_startup_settings_are_read_only_and_can_still_be_tested(model, page):
    model.script = [build_tool_call("roll_die", {"sides": 20})]
    await page.goto("/settings")
    await expect(page.locator("[data-role=chat]")).to_contain_text("RPD_MODEL RPD_BASE_URL")
    await expect(page.get_by_label("Context window")).to_be_disabled()
    await page.get_by_role("button", name="Test", exact=True).click()
    await expect(page.get_by_text("The model works.")).to_be_visible()
    await expect(page.get_by_role("article").filter(has_text="Game master")).to_contain_text("Dice and draws")
    await assert_accessible(page)


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": None}])
async def test_limits_and_the_card_directory_are_saved(rpd, page, tmp_path):
    await page.goto("/settings")
    await page.get_by_label("Context window").fill("16384")
    await page.get_by_label("Spending cap").fill("2.5")
    await page.keyboard.press("Enter")
    await expect(page.locator("#limits")).to_contain_text("Saved.")
    await page.get_by_label("Card folder").fill(str(tmp_path))
    await page.keyboard.press("Enter")
    await expect(page.locator("#cards")).to_contain_text("Saved.")
    settings = rpd.daemon.config.settings
    assert (settings.context_tokens, settings.spending_cap, settings.cards_directory) == (16384, 2.5, tmp_path)


async def test_a_default_macro_is_added_removed_and_restored(rpd, page):
    await page.goto("/settings")
    await page.get_by_label("Macro", exact=True).fill("{{User}}")
    await page.get_by_label("Stands for").fill("Ash")
    await page.keyboard.press("Enter")
    await page.get_by_role("button", name="Remove user").click()
    await expect(page.get_by_role("button", name="Undo")).to_be_focused()
    assert rpd.daemon.config.settings.macros == {}
    await page.keyboard.press("Enter")
    await expect(page.locator("#macros")).to_contain_text("Ash")
    assert rpd.daemon.config.settings.macros == {"user": "Ash"}


async def test_a_fallback_model_is_saved_and_removed(rpd, model, page):
    model.script = [build_tool_call("roll_die", {"sides": 20})]
    await page.goto("/settings")
    await page.get_by_text("Fallback model").click()
    form = page.locator("[data-role=fallback]")
    await form.get_by_label("Another address").check()
    await form.get_by_label("Server address").fill(model.url)
    await form.get_by_label("Model name").fill("spare")
    await page.keyboard.press("Enter")
    await expect(page.locator("#fallback-name")).to_have_text("spare")
    assert model.requests[-1]["model"] == rpd.daemon.config.get_endpoint("fallback_").model == "spare"
    await form.get_by_role("button", name="Remove").click()
    await expect(form).to_contain_text("Removed.")
    assert rpd.daemon.config.get_endpoint("fallback_") is None


async def test_the_connection_test_saves_the_two_phase_mode(rpd, model, page):
    model.script = ["I rolled a 12.", build_decision(("roll_die", {"sides": 20}))]
    await page.goto("/settings")
    await page.get_by_text("Fallback model").click()
    form = page.locator("[data-role=fallback]")
    await form.get_by_label("Another address").check()
    await form.get_by_label("Server address").fill(model.url)
    await form.get_by_label("Model name").fill("tiny")
    await page.keyboard.press("Enter")
    await expect(form).to_contain_text("decides first and narrates")
    assert rpd.daemon.config.get_endpoint("fallback_").tool_mode == "two_phase"


async def test_theme_and_language_settings_override_the_browser(open_page):
    page = await open_page(**PHONE)
    await page.goto("/settings")
    await page.get_by_label("Dark").click()
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await expect(page.get_by_label("Dark")).to_be_focused()
    await page.get_by_label("简体中文").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("设置")
    await expect(page.get_by_label("简体中文")).to_be_focused()
    await assert_accessible(page)


async def test_the_owner_sets_vision_support(rpd, page):
    for label, vision in (("No", False), ("Yes", True), ("Find out", None)):
        await page.goto("/settings")
        await page.get_by_label(label, exact=True).check()
        await expect(page.locator("#vision")).to_contain_text("Saved.")
        assert rpd.daemon.config.settings.vision is vision
