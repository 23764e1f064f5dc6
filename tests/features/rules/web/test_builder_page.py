"""The builder in a browser."""

import re

from playwright.async_api import expect

from tests.features.rules.web.test_sheet_page import open_field, submit_form
from tests.support.browser import PHONE, assert_accessible, wait_for_game
from tests.support.rules import resolve_actions
from tests.support.seats import invite_player


async def click_button(page, name):
    await page.get_by_role("button", name=name).first.click()
    await wait_for_form(page)


async def select_options(page, role, *names):
    for name in names:
        await page.get_by_role(role, name=re.compile(f"^{name}")).first.check()
        await wait_for_form(page)


async def wait_for_form(page):
    await expect(page.locator("#builder-form[aria-busy]")).to_have_count(0)


def locate_number(page, label):
    return page.locator(f".builder-summary dt:text-is('{label}') + dd")


async def test_a_friend_builds_a_wizard_on_a_phone_then_rests_and_levels_up(rpd, model, page, open_page, console):
    model.script = ["The road is long."]
    await page.goto("/")
    await page.get_by_role("radio", name="Fifth edition").check()
    await page.locator("#premise").fill("A road.")
    await page.keyboard.press("Enter")
    game = await wait_for_game(rpd, page)

    await page.get_by_role("link", name="Choose your character").click()
    await expect(page.get_by_role("radio", name="Human")).to_be_checked()
    console.allow_error("400")
    await page.locator("#sheet-file").set_input_files({"name": "a.json", "mimeType": "text/plain", "buffer": b"{,"})
    await expect(page.get_by_text("line 1, column 2")).to_be_visible()
    await page.get_by_label("Character").first.fill("Brann")
    await click_button(page, "Guardian")
    await assert_accessible(page)
    await click_button(page, "Join the party")
    await expect(page).to_have_url(f"/play/{game.id}")

    phone = await open_page(logged_in=False, **PHONE)
    await phone.goto((await invite_player(game, "Ann")).url)
    assert (await game.get("/seat"))["character"] == "Brann"
    await phone.locator("[name=character]").fill("Mira")
    await phone.keyboard.press("Enter")
    await select_options(phone, "radio", "High Elf")
    await assert_accessible(phone)
    await click_button(phone, "Next")
    await select_options(phone, "radio", "Wizard")
    await expect(locate_number(phone, "Hit points")).to_have_text("8")
    await click_button(phone, "Next")
    await phone.get_by_role("combobox", name="Dexterity").select_option("14")
    await expect(locate_number(phone, "AC")).to_have_text("13")
    await expect(phone.get_by_role("combobox", name="Constitution")).to_have_value("13")
    await assert_accessible(phone)
    await click_button(phone, "Next")
    await select_options(phone, "checkbox", "History", "Medicine")

    await phone.reload()
    await expect(phone.get_by_role("checkbox", name="Medicine")).to_be_checked()
    await expect(phone.get_by_role("checkbox", name="Arcana")).to_be_disabled()
    await click_button(phone, "Next")
    await select_options(phone, "radio", "Dagger")
    await click_button(phone, "Next")
    await select_options(phone, "checkbox", "Grease")
    await assert_accessible(phone)
    await click_button(phone, "Review")
    await expect(phone.get_by_role("button", name="Join the party")).to_be_disabled()
    await click_button(phone, "Choose for me")
    await click_button(phone, "Join the party")
    await expect(phone).to_have_url(f"/play/{game.id}")
    sheet = await game.call_tool("get_sheet", character="Mira")
    assert (sheet["race"], sheet["armor_class"], sheet["pending"]) == ("High Elf", 13, {})
    assert {"history", "medicine", "grease", "Dagger"} <= {
        name for field in ("skills", "spells", "equipment") for name in sheet["export"][field]
    }

    await resolve_actions(game, {"type": "damage", "target": "Mira", "amount": 3})
    sheet_path = f"/play/{game.id}/sheet?character=Mira"
    await phone.goto(sheet_path)
    await expect(phone.get_by_text("4 / 7")).to_be_visible()
    await submit_form(await open_field(phone, "rest", "Long rest"), "Rest")
    await expect(phone.get_by_text("7 / 7")).to_be_visible()
    await expect(phone.get_by_role("link", name="Level up")).to_have_count(0)
    await page.goto(sheet_path)
    await page.get_by_role("link", name="Level up").click()
    await page.wait_for_url(re.compile("level_up="))
    await page.get_by_role("button", name="Allow a level-up").click()
    await expect(page.get_by_role("button", name="Next")).to_be_visible()
    await phone.get_by_role("link", name="Level up").click()
    await expect(phone.locator(".builder-steps button")).to_have_text(["Class", "Spells (incomplete)", "Review"])
    await click_button(phone, "Next")
    await select_options(phone, "checkbox", "Jump", "Identify")
    await assert_accessible(phone)
    await click_button(phone, "Choose for me")
    await click_button(phone, "Confirm")
    await expect(phone).to_have_url(f"/play/{game.id}")
    sheet = await game.call_tool("get_sheet", character="Mira")
    assert (sheet["level"], sheet["hit_points"]["current"], sheet["export"]["spells"][-2:]) == (
        2,
        12,
        ["identify", "jump"],
    )
