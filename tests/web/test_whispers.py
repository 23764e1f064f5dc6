import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call
from tests.support.panel import PanelPage
from tests.support.seats import invite_player


async def open_as_player(open_page, player):
    page = await open_page(logged_in=False)
    await page.goto(player.url)
    await page.get_by_role("radio", name="Decide later").check()
    await page.get_by_role("button", name="Take my seat").click()
    return page


@pytest.mark.parametrize("button_name", ["The iron key", "north arch"])
async def test_a_choice_or_exit_tapped_in_whisper_mode_is_private(game, model, open_page, button_name):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await game.call_tool("map", **CASTLE_MAP)
    model.script = [
        build_tool_call("ask_user", {"question": "Which?", "choices": ["The iron key", "Neither"]}),
        "Done.",
    ]
    await ben.say("We search.")
    public_texts = await ben.get_texts()
    page = await open_as_player(open_page, ana)
    await PanelPage(page, game).open_section("map")
    await page.get_by_role("radio", name="Whisper").check()
    await page.get_by_role("button", name=button_name).click()
    await expect(page.locator("#story")).to_contain_text("Done.")
    assert await ben.get_texts() == public_texts


async def test_the_host_reveals_whispered_changes_from_the_panel(game, model, open_page):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await game.call_tool("map", **CASTLE_MAP)
    await game.call_tool("rp_state", action="set", party=[{"character": "Kira"}])
    model.script = [
        build_tool_call(
            "rp_state",
            {"action": "set", "time": "Midnight", "items": [{"name": "stolen purse", "to": "Kira"}]},
        ),
        build_tool_call("map", {"links": [{"from": "Gate", "to": "Tunnel", "via": "drain"}], "move": "Tunnel"}),
        "Done.",
    ]
    await ana.say("I steal it.", whisper=True)
    player_page, host_page = await open_as_player(open_page, ben), await open_page(**PHONE)
    player_map = await PanelPage(player_page, game).open_section("map")
    section = await (await PanelPage(host_page, game).open_panel()).open_section("seats")
    await section.get_by_text("Changes from whispers").click()
    await assert_accessible(host_page)
    await expect(player_page.get_by_text("stolen purse")).to_have_count(0)
    await section.get_by_role("button", name="Reveal Kira · stolen purse").click()
    await expect(player_page.locator("[data-section=party]")).to_contain_text("stolen purse")
    await section.get_by_role("button", name="Reveal Tunnel").click()
    await expect(player_map).to_contain_text("Tunnel")
