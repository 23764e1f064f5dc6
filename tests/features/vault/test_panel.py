import pytest
from playwright.async_api import expect

from tests.support.browser import assert_accessible
from tests.support.dm_calls import play_tool_call, write_file
from tests.support.panel import PanelPage, click_button, save_form
from tests.support.play import PlayPage
from tests.support.vault import vault_directory, vault_game

__all__ = ["vault_directory", "vault_game"]


async def test_a_vault_is_attached_checked_refreshed_and_detached(vault_directory, game, page, console, model):
    console.allow_error("404")
    panel = await PanelPage(page, game).open_panel()
    form = await panel.open_editor("vault", "Attach a folder")
    await form.locator("[name=path]").fill(f"{vault_directory}s")
    await click_button(form, "Save")
    await expect(form).to_contain_text("folder is not there")
    await form.locator("[name=path]").fill(str(vault_directory))
    await save_form(form)

    section = await panel.open_section("vault")
    await expect(section).to_contain_text("The DM has yet to read CONTRACT.md.")
    write_file(vault_directory / "drafts/Fog.md", "[[<img src=x>]]")
    await click_button(section, "Refresh")
    await expect(section).to_contain_text("2 in drafts/")
    await click_button(section, "Check links")
    await expect(section).to_contain_text("[[<img src=x>]] No such note or file")
    await play_tool_call(game, model, "read", path="vault/CONTRACT.md")
    await expect(page.locator("#story .aside").last).to_have_text("The DM consulted the files.")
    await play_tool_call(game, model, "write", path="vault/drafts/Mist.md", text="Thin.")
    await expect(page.locator("#story .aside").last).to_have_text("The DM updated the files.")
    await assert_accessible(page)
    await click_button(section, "Forget the contract")
    await expect(section).to_contain_text("The DM has yet to read CONTRACT.md.")

    await click_button(section, "Detach")
    await click_button(page.get_by_role("dialog").or_(page.get_by_role("alertdialog")), "Detach")
    await expect(section.get_by_role("button", name="Attach a folder")).to_be_visible()


@pytest.mark.parametrize(
    ("locale", "action", "expected_text"),
    [("en", "CHECK", "1 broken link among 2."), ("zh-CN", "", "drafts/ 中有 1 篇")],
)
async def test_the_kb_command_answers_in_a_dialog(
    vault_directory, vault_game, open_page, locale, action, expected_text
):
    page = await open_page(locale=locale)
    player = await PlayPage(page, vault_game).open_game()
    await player.input_box.fill("/k")
    await expect(page.locator("#completions")).to_contain_text("/kb")
    await player.submit_message(f"/kb {action}")
    await expect(page.locator("dialog.vault")).to_contain_text(expected_text)
    await page.locator("dialog.vault button").click()
    await expect(page.locator("dialog.vault")).to_have_count(0)


async def test_the_kb_command_is_not_offered_without_a_vault(game, page):
    await (await PlayPage(page, game).open_game()).input_box.fill("/")
    await expect(page.locator("#completions")).to_contain_text("/roll")
    await expect(page.locator("#completions")).not_to_contain_text("/kb")
