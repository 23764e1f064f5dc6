import asyncio

from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.client import get_prompt_text
from tests.support.model_server import build_tool_call
from tests.support.panel import PanelPage
from tests.support.seats import invite_player, set_rules


async def send_message(page, text, mode="Act"):
    await page.get_by_role("radio", name=mode).check()
    await page.get_by_role("textbox", name="Your message").fill(text)
    await page.get_by_role("button", name="Send").click()
    await expect(page.get_by_role("textbox", name="Your message")).to_have_value("")


async def test_an_owner_and_two_players_play_a_round(game, model, page, open_page, console):
    await game.call_tool("rp_session", action="set", campaign_name="The Drowned Bell")
    await game.call_tool("rp_character", action="set", name="Kestrel", player=True)
    await page.goto(f"/play/{game.id}")
    await PanelPage(page, game).open_section("seats")
    await page.get_by_role("button", name="Invite a friend").click()
    links = []
    for name in ("Ana", "Ben"):
        await page.get_by_label("Their name").fill(name)
        await page.get_by_role("button", name="Make a link").click()
        links.append(await page.get_by_label(f"{name}’s link").input_value())
    await expect(page.get_by_text("will not open on a phone")).to_contain_text("public_url")
    await page.context.grant_permissions(["clipboard-read"])
    await page.get_by_role("button", name="Copy").click()
    assert await page.evaluate("navigator.clipboard.readText()") == links[1]
    await page.keyboard.press("Escape")
    await page.get_by_label("Play in rounds").check()

    ana, ben = [await open_page(logged_in=False, **PHONE) for _ in links]
    await ana.goto(links[0])
    await ana.get_by_role("radio", name="Kestrel").check()
    await ana.get_by_role("button", name="Take my seat").click()
    await expect(ana.locator(".people")).to_contain_text("Ana")
    await ben.goto(links[1])
    await ben.get_by_label("Character’s name").fill("Brother Moss")
    await assert_accessible(ben)
    await ben.get_by_role("button", name="Take my seat").click()
    await expect(ana.locator(".people")).to_contain_text("Ben")

    roll_request = build_tool_call(
        "ask_roll", {"player": "Kestrel", "dice": "d20+3", "target": 12, "reason": "Climb the tower"}
    )
    whisper_call = build_tool_call("whisper", {"player": "Ben", "text": "The bell has no tongue."})
    model.script = [["The rungs are slick with weed.", roll_request], whisper_call, "The bell rings all the same."]
    await send_message(ana, "I climb the tower.")
    await send_message(ben, "Back in a minute.", "Table talk")
    await expect(ana.locator("#unread")).to_have_text("1")
    await send_message(ben, "I hold the rope.")
    await expect(ana.get_by_text("Waiting for Host.")).to_be_visible()
    assert model.requests == []
    await send_message(page, "I keep watch.")

    await expect(ben.get_by_text("Waiting for Kestrel (Ana) to roll")).to_be_visible()
    await assert_accessible(ana)
    await ana.get_by_role("button", name="Roll", exact=True).click()
    for viewer_page in (page, ana, ben):
        await expect(viewer_page.locator("#story")).to_contain_text("The bell rings all the same.")
        await expect(viewer_page.locator(".roll-card")).to_contain_text("Kestrel (Ana)")
    await expect(ben.locator(".private")).to_contain_text("no tongue")
    await expect(ana.get_by_text("no tongue")).to_have_count(0)
    await expect(ana.get_by_role("button", name="Regenerate")).to_have_count(0)
    assert get_prompt_text(model.requests[0]).count("</said>") == 3

    console.allow_error("401")
    await page.get_by_role("button", name="Remove Ben").click()
    await page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    await expect(ben.get_by_role("alert")).to_contain_text("Ask the host for a new one")


async def test_a_player_who_joins_a_solo_game_cannot_select_the_hosts_character(game, open_page):
    await game.call_tool("rp_session", action="set", macro_name="user", macro_value="Wren")
    for name in ("Wren", "Kestrel"):
        await game.call_tool("rp_character", action="set", name=name, player=True)
    for text in ("One.", "Two.", "Three."):
        await game.say(text)
    page = await open_page(logged_in=False, **PHONE)
    await page.goto((await invite_player(game, "Ana")).url)
    await expect(page.locator(".choice")).to_have_text(["Someone new", "Kestrel", "Decide later"])
    await page.get_by_label("Character’s name").fill("Moss")
    await page.get_by_role("button", name="Take my seat").click()

    recap_button = page.get_by_role("button", name="Remind me what happened")
    await expect(recap_button).to_be_visible()
    await send_message(page, "I follow.")
    await expect(recap_button).to_be_hidden()


async def test_whisper_mode_that_is_selected_before_the_scripts_load_is_kept(game, open_page):
    ana = await invite_player(game, "Ana")
    page = await open_page(logged_in=False)
    await page.goto(ana.url)
    await page.get_by_role("radio", name="Decide later").check()
    delayed_routes = asyncio.Queue()
    await page.route("**/js/play/main.js", lambda route: delayed_routes.put_nowait(route))
    await page.get_by_role("button", name="Take my seat").click()
    route = await delayed_routes.get()
    await page.get_by_role("radio", name="Whisper").check()
    await page.locator("#composer textarea").fill("I take the key.")
    await route.continue_()
    await page.wait_for_load_state()
    await expect(page.get_by_role("radio", name="Whisper")).to_be_checked()


async def test_a_whisper_and_the_answer_to_its_question_stay_private(game, model, open_page):
    ana, ben = await invite_player(game, "Ana"), await invite_player(game, "Ben")
    await set_rules(game, rounds=True)
    page = await open_page(logged_in=False, locale="zh-CN", **PHONE)
    await page.goto(ana.url)
    await page.get_by_role("radio", name="稍后再定").check()
    await page.get_by_role("button", name="入座").click()
    await page.get_by_role("radio", name="悄悄话").check()
    await page.locator("#composer textarea").fill("我想偷走钥匙。")
    await page.reload()
    model.script = [build_tool_call("ask_user", {"question": "哪一把？", "choices": ["铜钥匙", "铁钥匙"]}), "得手了。"]
    await page.locator(".send").click()
    await page.get_by_role("button", name="铜钥匙").click()
    await expect(page.locator("#story .private")).to_have_count(4)
    assert await ben.get_texts() == []
    await game.regenerate()
    await expect(page.get_by_text("房主重新生成了一个回合。")).to_be_visible()
    await game.post("/talk", {"text": "稍等。"})
    await expect(page.locator(".talk")).to_contain_text("房主 稍等。")
    await page.locator("#toggle-panel").click()
    await PanelPage(page, game).open_section("seats")
    await expect(page.locator(".hash")).to_be_visible()
    await assert_accessible(page)
