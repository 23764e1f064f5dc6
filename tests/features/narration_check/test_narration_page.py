"""The notice of a stopped turn and the chips of a side request, in the browser."""

from playwright.async_api import expect

from tests.support.browser import assert_accessible
from tests.support.model_server import build_tool_call
from tests.support.play import PlayPage
from tests.support.rules import create_campaign


async def test_the_notice_opens_the_sheet_and_a_chip_can_be_undone(game, model, page):
    item_call = build_tool_call("rp_state", {"action": "set", "items": [{"name": "brass key", "to": "Mira"}]})
    model.script = ["A dart flies. You take 7 damage.", "HP: 13/20", "You pick up the brass key.", item_call]
    await page.set_viewport_size({"width": 390, "height": 800})
    play = await PlayPage(page, game).open_game()
    await play.play_turn("I step in.", 1)
    await play.play_turn("I search.", 2)
    await expect(play.story).to_contain_text("contradicted the dice or the sheet")
    await expect(play.story).to_contain_text("+1 brass key")
    await assert_accessible(page)
    await play.get_button("Undo").click()
    await play.get_button("Fix the sheet").click()
    await expect(page.locator("#panel [data-section=party] > summary")).to_be_focused()
    await expect(page.locator("#panel")).to_contain_text("Mira")
    await expect(page.locator("#panel")).not_to_contain_text("brass key")


async def test_the_notice_opens_the_sheet_page_in_a_ruleset_campaign(rpd, model, page):
    game = await create_campaign(rpd, "Brann")
    model.script = ["You take 7 damage.", "You take 8 damage."]
    play = await PlayPage(page, game).open_game()
    await play.play_turn("I step in.", 1)
    await page.get_by_role("radio", name="Campaign").check()
    await play.get_button("Fix the sheet").click()
    await expect(page).to_have_url(f"/play/{game.id}/sheet?character=Brann")
