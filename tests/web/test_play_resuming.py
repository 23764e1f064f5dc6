"""The Play page across reloads, lost connections and long stories."""

import json

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE
from tests.support.model_server import NARRATION, StreamPause
from tests.support.panel import PanelPage
from tests.support.play import PlayPage, import_chat


@pytest.fixture
async def player(page, game):
    return await PlayPage(page, game).open_game()


async def test_a_reload_in_mid_reply_loses_and_repeats_nothing(player, page, model):
    hold = StreamPause("The tide turns.\n\n*The bell", rest=" rings.*")
    model.script = [hold]
    await player.submit_message("I wait.")
    await expect(player.draft.locator("em")).to_have_text("The bell")
    await player.input_box.fill("Half a thought")
    await page.reload()
    await expect(player.draft).to_have_text("The tide turns. The bell")
    await expect(player.input_box).to_have_value("Half a thought")
    await expect(player.get_button("Stop")).to_be_visible()

    hold.release.set()
    await expect(player.texts).to_have_text(["I wait.", "The tide turns. The bell rings."])
    await expect(player.draft).to_be_empty()
    await expect(player.get_button("Stop")).to_be_hidden()


async def test_the_page_reconnects_and_syncs_after_a_restart(player, page, rpd, game, model, console):
    console.allow_error("net::ERR_")
    model.script = [StreamPause("The rope")]
    await player.submit_message("I climb.")
    await expect(player.draft).to_have_text("The rope")
    rpd.settings["port"] = int(rpd.url.rpartition(":")[2])
    await rpd.__aexit__()
    await expect(page.get_by_text("The connection to rpd is lost")).to_be_visible()
    await rpd.__aenter__()
    await game.say("From another device.")

    await expect(player.get_turn_menu(2)).to_be_visible()
    await expect(player.texts).to_have_text(await game.get_texts())
    await expect(page.get_by_text("rpd stopped in the middle of this turn.")).to_be_visible()
    await expect(page.get_by_text("The connection to rpd is lost")).to_be_hidden()


async def test_a_message_resent_after_a_lost_response_is_deduplicated(page, game, console):
    async def drop_response(route):
        await route.fetch()
        await route.abort()

    console.allow_error("net::ERR_")
    await page.add_init_script("delete Crypto.prototype.randomUUID")
    await page.route("**/events?*", lambda route: route.abort())
    await page.goto(f"/play/{game.id}")
    await page.route("**/api/**/messages", drop_response, times=1)
    player = PlayPage(page, game)
    await player.submit_message("I knock.")
    await expect(page.get_by_text("rpd cannot be reached")).to_be_visible()
    await expect(player.input_box).to_have_value("I knock.")

    await player.input_box.press("Enter")
    await expect(player.input_box).to_have_value("")
    await page.unroute("**/events?*")
    await game.wait_until_idle()
    await expect(player.texts).to_have_text(["I knock.", NARRATION])


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])  # The reply repeats one sentence.
async def test_a_reply_auto_scrolls_only_if_the_page_is_at_the_bottom(page, game, model):
    await import_chat(game, 30)
    first, second = StreamPause("Rain.\n\n" * 30 + "First pause."), StreamPause("\n\nWind." * 30 + "\n\nSecond pause.")
    model.script = [[first, second]]
    player = await PlayPage(page, game).open_game()
    await player.submit_message("I listen.")
    await expect(player.draft).to_contain_text("First pause.")
    await player.get_button("Jump to the latest").click()
    await expect(page.get_by_text("First pause.")).to_be_in_viewport()

    await page.mouse.move(300, 300)
    await page.mouse.wheel(0, -500)
    await expect(player.get_button("Jump to the latest")).to_be_visible()
    scroll_y = await page.evaluate("scrollY")
    first.release.set()
    await expect(player.draft).to_contain_text("Second pause.")
    second.release.set()
    await expect(player.get_button("Regenerate")).to_be_attached()
    assert await page.evaluate("scrollY") == scroll_y

    await player.get_button("Jump to the latest").click()
    await expect(page.get_by_text("Second pause.")).to_be_in_viewport()


LONG_REPLY = "First words.\n\n" + "Rain.\n\n" * 40 + "Last words."


async def assert_reply_start_in_viewport(player):
    await expect(player.page.get_by_text("Last words.")).to_be_attached()
    await expect(player.get_button("Jump to the latest")).to_be_visible()
    await expect(player.page.get_by_text("First words.")).to_be_in_viewport()


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])  # The reply repeats one sentence.
async def test_a_reply_taller_than_the_viewport_is_shown_from_its_first_line(open_page, game, model):
    await import_chat(game, 30)
    hold = StreamPause(LONG_REPLY)
    model.script = [hold, LONG_REPLY]
    player = await PlayPage(await open_page(**PHONE), game).open_game()
    await player.input_box.fill("I listen.")
    await player.get_button("Send").tap()
    await assert_reply_start_in_viewport(player)
    await player.page.reload()
    await assert_reply_start_in_viewport(player)
    hold.release.set()
    await expect(player.get_button("Regenerate")).to_be_attached()
    await assert_reply_start_in_viewport(player)

    await player.page.reload()
    await expect(player.get_button("Regenerate")).to_be_in_viewport()


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])  # The reply repeats one sentence.
async def test_the_first_turn_opens_at_its_first_line(page, game, model):
    model.script = [LONG_REPLY]
    await game.say("Begin.")
    await assert_reply_start_in_viewport(await PlayPage(page, game).open_game())


async def test_a_long_greeting_opens_at_its_first_line(page, game):
    card = {"name": "Keeper", "description": "Tends the light.", "first_mes": LONG_REPLY}
    await game.post("/import", json.dumps(card).encode(), name="keeper.json")
    await assert_reply_start_in_viewport(await PlayPage(page, game).open_game())


async def test_tabbing_into_the_panel_keeps_the_scroll_position(page, game):
    await import_chat(game, 30)
    await PanelPage(page, game).open_panel()
    scroll_y = await page.evaluate("scrollY")
    await page.locator("#composer .send").focus()
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("radio", name="At the table")).to_be_focused()
    assert await page.evaluate("scrollY") == scroll_y


async def test_a_large_import_renders_its_last_page_and_loads_the_rest_on_scroll_or_search(player, page, game):
    def locate_line(number):
        return player.story.get_by_text(f"Line {number} of the tale.")

    await page.evaluate("heard = []; document.addEventListener('rpd:update', (e) => heard.push(e.detail.type))")
    await import_chat(game, 2000)
    await expect(locate_line(1999)).to_be_in_viewport()
    rendered_count = await player.texts.count()
    update_types = await page.evaluate("heard")
    assert rendered_count < 100 and len(update_types) < 20 and "branched" in update_types

    await page.evaluate("scrollTo(0, 0)")
    await expect(locate_line(2000 - rendered_count - 1)).to_be_attached()
    await expect(locate_line(2000 - rendered_count)).to_be_in_viewport()

    await player.submit_message("/search 700")
    await page.locator(".hit", has_text="Line 700 of").click()
    await expect(locate_line(700)).to_be_in_viewport()
    await player.play_turn("Back to now.", turn=1001)
    await expect(player.texts.last).to_be_in_viewport()
