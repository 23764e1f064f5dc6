"""The combat strip, the action picker and the result lines in Chromium."""

import re

from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.model_server import StreamPause
from tests.support.play import PlayPage
from tests.support.rules import END_TURN, create_campaign, fix_dice, resolve_actions, seat_player, start_fight
from tests.support.seats import set_rules

WIZARD = {"class": "wizard", "level": 3, "spells": ["Fire Bolt", "Magic Missile", "Shield", "Burning Hands"]}
RECORD_SPEECH_SCRIPT = "window.spoken = []; speechSynthesis.speak = (utterance) => spoken.push(utterance.text)"


async def open_player_page(open_page, player, **options):
    page = await open_page(logged_in=False, **PHONE, **options)
    await page.goto(player.url)
    return await PlayPage(page, player).open_game()


async def tap_buttons(page, *names):
    for name in names:
        await page.locator("#combat").get_by_role("button", name=name).first.click()


async def test_two_players_fight_on_phones(rpd, model, open_page):
    game = await create_campaign(rpd, "Brann")
    await fix_dice(game)
    await game.call_tool("create_sheet", character="Mira", **WIZARD)
    players = [await seat_player(game, "Ana", "Brann"), await seat_player(game, "Ben", "Mira")]
    await set_rules(game, rounds=True)
    ana = (await open_player_page(open_page, players[0])).page
    ben = (await open_player_page(open_page, players[1], locale="zh-CN", color_scheme="dark")).page
    await start_fight(game, zones=["Gate", "Yard"])

    await expect(ana.locator(".combat-bar")).to_contain_text("Brann’s turn")
    await expect(ben.locator(".combat-bar")).to_contain_text("轮到Brann")
    await expect(ben.locator(".combat-picker")).to_have_count(0)
    await expect(ana.locator(".combat-zones")).to_contain_text("Yardnobody")
    await tap_buttons(ana, "Longsword")
    await assert_accessible(ana)
    await tap_buttons(ana, "Ogre 1", "Longsword", "Ogre 2")
    await expect(ana.locator(".combat-unavailable")).to_contain_text("Action already usedLongsword")
    await tap_buttons(ana, "All actions")
    await expect(ana.locator(".combat-unavailable")).to_be_visible()
    await assert_accessible(ana)
    await tap_buttons(ana, "All actions")
    await ana.locator("#composer textarea").fill("For the gate!")
    await game.call_tool("update_encounter", action="add", auto=False)
    model.script = [pause := StreamPause("Steel")]
    await tap_buttons(ana, "Send and end turn")
    attack_lines = ana.locator(".result-row", has_text="vs AC")
    await expect(attack_lines).to_have_count(2)
    await attack_lines.first.locator("summary").click()
    await expect(attack_lines.first.locator(".die.d20")).to_be_visible()
    await pause.reached.wait()
    pause.release.set()
    await game.wait_until_idle()
    assert len(model.requests) == 1
    assert "For the gate!" in model.requests[0]["messages"][-1]["content"]

    while (await game.call_tool("update_encounter", action="get"))["current"] != "Mira":
        await resolve_actions(game, END_TURN)
    await tap_buttons(ben, "魔法飞弹")
    await expect(ben.locator(".combat-targets")).to_contain_text("最多选择 3 个目标")
    await ben.get_by_role("combobox", name="法术位").select_option(label="2 环")
    await expect(ben.locator(".combat-targets")).to_contain_text("最多选择 4 个目标")
    await assert_accessible(ben)
    await tap_buttons(ben, "食人魔 1", "食人魔 2", "选好了")
    await ben.locator(".send").click()
    await expect(ben.locator(".result-row").last).to_contain_text("Mira施放魔法飞弹")
    await game.wait_until_idle()
    assert "魔法飞弹（2 环） → 食人魔 1、食人魔 2" in await game.get_texts()
    assert (await game.call_tool("get_sheet", character="Mira"))["spell_slots"]["2"]["current"] == 1

    # Magic Missile triggers Shield with any dice.
    prompt = ben.locator("[data-prompt]")
    attack = {"type": "cast", "actor": "Mage", "spell": "Magic Missile", "target": "Mira"}
    await game.call_tool("update_encounter", action="add", monsters=[{"name": "Mage"}])
    await game.call_tool("update_sheet", character="Mage", reactions={"*": "never"})
    while (await game.call_tool("update_encounter", action="get"))["current"] != "Mage":
        await resolve_actions(game, END_TURN)
    await game.post("/messages", {"actions": [attack]})
    await expect(prompt).to_contain_text("对法师的反应")
    await expect(prompt).to_contain_text("Mira可以使用护盾术")
    await expect(prompt).to_be_in_viewport()
    await expect(ana.locator("[data-prompt]")).to_have_count(0)
    await assert_accessible(ben)
    await prompt.locator(".primary").click()
    await expect(ana.locator(".result-row").last).to_contain_text("Mage casts Magic Missile · Mira casts Shield")
    await expect(ben.locator(".result-row").last).to_contain_text("Mira施放护盾术")
    await expect(ben.locator(".result-line", has_text="护盾术")).to_have_text(re.compile("护盾术 · 未受伤害$"))
    await game.wait_until_idle()

    await resolve_actions(game, {"type": "damage", "target": "Mira", "amount": 25})
    await expect(ana.locator('.combat-card[data-key="Mira"]')).to_contain_text("0/")
    await expect(ana.locator('.combat-card[data-key="Mira"]')).to_contain_text("Dying: 0 saved, 0 failed")
    await expect(ben.locator(".result-row").last).to_have_text("Mira受到 25 点伤害 · 倒下")
    assert "0 hit points" not in " ".join((await game.get("/sheet", character="Mira"))["lines"])
    for page in (ana, ben):
        await assert_accessible(page)
    await game.call_tool("update_encounter", action="end")
    await expect(ana.locator("#combat")).to_be_hidden()


async def test_a_solo_owner_plays_a_toml_party_by_keyboard(rpd, page):
    game = await create_campaign(rpd, ruleset="percentile")
    await fix_dice(game)
    for name in ("Edith", "Tom"):
        await game.call_tool("create_sheet", character=name)
    await game.call_tool("update_encounter", action="start", monsters=[{"name": "Cultist", "count": 2}])
    await PlayPage(page, game).open_game()
    actors = set()
    for _ in range(2):
        actors.add(actor := (await game.call_tool("update_encounter", action="get"))["current"])
        await page.locator(f'.combat-picker[data-actor="{actor}"] [data-option]').first.press("Enter")
        await page.keyboard.press("Enter")
        await page.get_by_role("button", name="Send and end turn").press("Enter")
        await expect(page.locator("details.result-row", has_text=f"{actor} ").last).to_be_visible()
        await expect(page.locator(".combat-bar")).not_to_contain_text(actor)
    assert actors == {"Edith", "Tom"}
    await assert_accessible(page)


async def test_a_round_of_eight_creatures_is_collapsed(rpd, open_page):
    game = await create_campaign(rpd, "Brann")
    await fix_dice(game)
    await game.call_tool("update_encounter", action="start", monsters=[{"name": "Goblin", "count": 7}])
    page = await open_page(**PHONE)
    await PlayPage(page, game).open_game()
    await tap_buttons(page, "Longsword", "Goblin 1", "Send and end turn")
    card = page.locator(".result-card", has_text="vs AC")
    await expect(card).to_contain_text("more results")
    heights = [(await locator.bounding_box())["height"] for locator in (card, page.locator("#composer"))]
    assert max(heights) < PHONE["viewport"]["height"] / 3


async def test_read_aloud_is_off_by_default_and_speaks_only_new_narration(game, model, page):
    await page.add_init_script(RECORD_SPEECH_SCRIPT)
    play_page = await PlayPage(page, game).open_game()
    model.script = ["Silence.", "The **door** opens. Rain falls."]
    await play_page.play_turn("I wait.", 1)
    await page.get_by_text("More", exact=True).click()
    await play_page.get_button("Read aloud").click()
    await play_page.open_game()
    await play_page.play_turn("I knock.", 2)
    assert await page.evaluate("spoken") == ["The door opens.", "Rain falls."]
