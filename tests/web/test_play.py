"""Browser tests of the Play page."""

import re

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.client import get_prompt_text
from tests.support.model_server import NARRATION, HttpError, ReasoningPart, StreamPause, build_tool_call
from tests.support.play import PlayPage

DAMAGE_ARGUMENTS = {"action": "set", "counters": [{"name": "HP", "character": "Wren", "add": -5}]}
QUESTION = build_tool_call("ask_user", {"question": "Which way?", "choices": ["Up the stair", "Down the well"]})


@pytest.fixture
async def player(page, game):
    return await PlayPage(page, game).open_game()


async def test_a_turn_shows_its_roll_its_changes_and_its_choices(player, page, game, model):
    await game.call_tool("rp_state", action="set", counters=[{"name": "HP", "character": "Wren", "value": 12}])
    model.script = [
        [
            ReasoningPart("A lock needs a roll."),
            build_tool_call("rp_random", {"dice": "2d20kh1+3", "target": 2, "reason": "Lock"}),
        ],
        build_tool_call("rp_state", DAMAGE_ARGUMENTS | {"flags": {"alarm": True}}),
        ['The lock *gives*. "Hush," says Mara.', QUESTION],
    ]
    await expect(page.get_by_text("The story starts with you")).to_be_visible()
    await player.play_turn("I pick the lock.", turn=1)

    (roll,) = [result["value"] for result in await game.get_tool_results("rp_random")]
    await expect(page.locator(".die")).to_contain_text([str(die["value"]) for die in roll["groups"][0]["dice"]])
    await expect(page.locator(".sum")).to_contain_text(f"+ 3 = {roll['total']}")
    await expect(page.locator(".verdict")).to_have_text("Success needs 2 or more")
    await expect(page.get_by_text("Wren HP 12 → 7")).to_be_visible()
    await expect(player.story.locator(".speech")).to_have_text('"Hush,"')
    await expect(page.locator(".cost")).to_contain_text("% cached")
    for hidden_text in ("alarm", "A lock needs a roll.", "The story starts with you"):
        await expect(page.locator("main").get_by_text(hidden_text)).to_be_hidden()
    await expect(player.input_box).to_have_value("")
    await expect(page.locator("h1")).to_have_text("I pick the lock.")
    await assert_accessible(page)

    await player.get_button("Down the well").click()
    await expect(player.get_turn_menu(2)).to_be_visible()
    assert "Down the well" in model.requests[-1]["messages"][-1]["content"]
    await expect(player.get_button("Up the stair")).to_be_hidden()


async def test_regenerating_creates_navigable_versions(player, page, model):
    model.script = ["It rains.", "It snows."]
    await player.play_turn("I look up.", turn=1)
    await player.get_button("Regenerate").click()
    await expect(page.get_by_text("Version 2 of 2")).to_be_visible()
    await expect(player.texts).to_have_text(["I look up.", "It snows."])

    await player.get_button("Previous version").click()
    await expect(player.texts).to_have_text(["I look up.", "It rains."])
    await expect(player.get_button("Next version")).to_be_focused()


async def test_a_message_can_be_corrected_in_place_or_edited_into_a_new_branch(player, page, model):
    model.script = ["A *door*.", "A hall.", "A window."]
    await player.play_turn("North.", turn=1)
    await player.play_turn("Onward.", turn=2)
    editor = page.get_by_label("The message’s text")

    await player.get_button("Edit").nth(1).click()
    await expect(editor).to_have_value("A *door*.")
    await editor.fill("A gate.")
    await player.get_button("Correct in place").click()
    await expect(player.texts).to_have_text(["North.", "A gate.", "Onward.", "A hall."])

    await player.get_button("Edit").nth(2).click()
    await editor.fill("I climb.")
    await player.get_button("Save and play on from here").click()
    await expect(player.texts).to_have_text(["North.", "A gate.", "I climb.", "A window."])
    assert "A gate." in get_prompt_text(model.requests[-1]) and "Onward." not in get_prompt_text(model.requests[-1])


async def test_a_rewind_can_be_undone_and_a_fork_opens_its_own_page(player, page, game):
    await player.play_turn("One.", turn=1)
    await player.play_turn("Two.", turn=2)
    await player.get_turn_menu(1).click()
    inspector = page.get_by_role("link", name="See what the model saw")
    await expect(inspector).to_have_attribute("href", f"/play/{game.id}/inspect?turn=1")
    await player.get_button("Rewind to here").click()
    await expect(player.texts).to_have_text(["One.", NARRATION])
    await player.get_button("Undo").click()
    await expect(player.texts).to_have_count(4)

    await player.get_turn_menu(1).click()
    await player.get_button("Fork a new campaign from here").click()
    await page.wait_for_url(lambda url: game.id not in url)
    await expect(page.locator(".play-bar h1")).to_have_text("One. (fork at turn 1)")
    await expect(player.texts).to_have_text(["One.", NARRATION])
    assert len(await game.get_texts()) == 4


async def test_a_cancelled_or_failed_turn_shows_its_status_and_can_be_retried(player, page, model):
    model.script = [StreamPause("The bridge sways"), HttpError(401, "Incorrect API key provided."), "It holds."]
    await player.submit_message("I cross.")
    await expect(player.draft).to_have_text("The bridge sways")
    await player.get_button("Stop").click()
    await expect(page.get_by_text("You stopped this turn.")).to_be_visible()
    await player.get_button("Try again").click()
    await expect(page.locator(".mishap")).to_contain_text("could not finish")
    await expect(page.locator(".mishap")).to_contain_text("key")
    await assert_accessible(page)
    await player.get_button("Try again").click()
    await expect(player.texts).to_have_text(["I cross.", "It holds."])


async def test_a_pending_approval_queues_the_next_message(player, page, rpd, model):
    model.script = [build_tool_call("rp_config", {"action": "set", "macro_name": "user", "macro_value": "Wren"})]
    await player.submit_message("Always call me Wren.")
    await expect(page.locator(".approval")).to_contain_text("Wren")
    await player.submit_message("And hurry.")
    await expect(page.locator(".queued")).to_contain_text("And hurry.")
    await assert_accessible(page)
    assert rpd.daemon.config.settings.macros == {}

    await player.get_button("Allow").click()
    await expect(player.get_turn_menu(2)).to_be_visible()
    await expect(page.locator("#waiting")).to_be_empty()
    assert rpd.daemon.config.settings.macros == {"user": "Wren"}


@pytest.mark.parametrize("rpd_settings", [{"narration_check": "off"}])
async def test_html_from_the_player_and_the_model_is_escaped(player, page, rpd, model):
    markup = '<img src=x onerror="window.owned=1"><script>window.owned=1</script>'
    xss_payload = f'"{markup}" [go](javascript:alert(1)) ![seen]({rpd.url}/pixel.png)'
    hold = StreamPause(xss_payload + " " * 60 + "and on")
    model.script = [
        [ReasoningPart(markup), build_tool_call("rp_random", {"choices": [markup], "reason": markup, "seed": markup})],
        [build_tool_call("rp_state", {"action": "set", "location": markup}), build_tool_call(markup)],
        [hold, build_tool_call("ask_user", {"question": markup, "choices": [markup]})],
    ]
    active_elements = page.locator("#book :is(img, script, [onerror], a[href^=javascript])")
    await player.submit_message(markup)
    await expect(player.draft).to_contain_text(markup)
    await expect(active_elements).to_have_count(0)
    hold.release.set()
    await expect(player.get_button(markup)).to_be_visible()
    await expect(active_elements).to_have_count(0)
    assert await page.evaluate("window.owned") is None


async def test_enter_does_not_send_while_an_input_method_is_composing(player, page, game):
    devtools = await page.context.new_cdp_session(page)
    await devtools.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    await devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    await devtools.send("Input.insertText", {"text": "你好"})
    await page.keyboard.press("Shift+Enter")
    await page.keyboard.type("!")
    await page.keyboard.press("Enter")
    await expect(player.get_turn_menu(1)).to_be_visible()
    assert await game.get_texts() == ["你好\n!", NARRATION]


async def test_commands_complete_and_run_from_the_keyboard(player, page, game, model, console):
    await game.call_tool("rp_table", action="set", name="Weather", entries=["Fog", "Fog again"])
    await page.keyboard.type("/")
    await expect(page.get_by_role("option")).to_have_count(7)
    await assert_accessible(page)
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("option")).to_contain_text(["Weather"])
    await page.keyboard.press("Enter")
    await page.keyboard.press("Enter")
    await expect(page.locator(".result")).to_contain_text("Fog")

    await player.submit_message("/roll d6 + 10 vs 30 for Stealth")
    await expect(page.locator(".roll").last).to_contain_text("Stealth")
    await expect(page.locator(".verdict")).to_have_text("Failure needs 30 or more")

    console.allow_error("400")
    for invalid_command, expected_message in [("/dance", "no command /dance"), ("/roll d", "")]:
        await player.submit_message(invalid_command)
        await expect(page.locator("#composer .status[data-state=failed]")).to_contain_text(expected_message)
        await expect(player.input_box).to_have_value(invalid_command)
    assert model.requests == []

    await player.play_turn("//me waves", turn=1)
    await page.keyboard.press("Shift+Tab")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Version 2 of 2")).to_be_visible()
    await expect(player.texts.first).to_have_text("/me waves")


async def test_a_phone_has_the_panel_as_a_sheet_that_can_fill_the_composer(open_page, game):
    page = await open_page(**PHONE, locale="zh-CN", color_scheme="dark")
    player = await PlayPage(page, game).open_game()
    await page.evaluate("heard = []; document.addEventListener('rpd:update', (e) => heard.push(e.detail))")
    await expect(page.locator("#panel")).to_be_hidden()
    await player.get_button("面板").click()
    await expect(page.locator("#panel")).to_be_visible()

    await page.evaluate("document.dispatchEvent(new CustomEvent('rpd:draft', {detail: {text: '我推门。'}}))")
    await expect(player.input_box).to_be_focused()
    assert await game.get_texts() == []
    await player.get_button("发送").click()
    await expect(player.get_turn_menu(1)).to_be_visible()
    assert [update for update in await page.evaluate("heard") if update["type"] == "message"] == await game.messages()
    await assert_accessible(page)


async def test_consecutive_edits_show_one_notice(player, page, game):
    for title in ("Ford", "Toll", "Well"):
        await game.call_tool("rp_lore", action="set", title=title, content="It is old.")
    notes = page.get_by_text("You changed the world book.")
    for _ in ("live", "reloaded"):
        await expect(notes).to_have_count(3)
        await expect(notes.filter(visible=True)).to_have_count(1)
        await page.reload()


async def test_an_error_is_localized_and_keeps_its_details(open_page, game, model, console):
    console.allow_error("400")
    player = await PlayPage(await open_page(locale="zh-CN"), game).open_game()
    model.script = [HttpError(402, "Insufficient balance")]
    await player.play_turn("我敲门。", 1)
    await expect(player.story).to_contain_text(re.compile("账户余额不足.+Insufficient balance"))
    await player.submit_message("/roll 2d")
    await expect(player.page.locator("#composer .status")).to_contain_text(re.compile("骰式掷不了.+'2d'"))
    console.allow_error("404")
    await player.submit_message("/rewind 9")
    await expect(player.page.locator("#composer .status")).to_contain_text("没有这个回合")
