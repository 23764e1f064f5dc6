from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.images import build_image, upload_asset
from tests.support.panel import PanelPage, save_form
from tests.support.rules import create_campaign, resolve_actions, seat_player

WIZARD = {"class": "wizard", "level": 3, "race": "elf", "equipment": ["Dagger", "Potion of Healing", "Spellbook"]}


def get_field(page, group, label):
    return page.locator(f"[data-key={group}] [data-key='{label}'] .sheet-field")


async def open_field(page, group, label):
    await get_field(page, group, label).click()
    return page.get_by_role("dialog")


async def submit_form(dialog, label):
    await dialog.get_by_role("button", name=label, exact=True).click()
    await expect(dialog).to_be_hidden()


async def test_a_player_uses_their_sheet_and_the_host_overrides_it(rpd, page, open_page, console):
    game = await create_campaign(rpd, "Brann")
    await game.call_tool("create_sheet", character="Mira", **WIZARD)
    phone = await open_page(logged_in=False, **PHONE)
    await phone.goto((await seat_player(game, "Ana", "Mira")).url)
    await phone.locator("#composer textarea").fill("/sheet")
    await phone.get_by_role("button", name="Send").click()
    await expect(phone.get_by_role("heading", level=1)).to_have_text("Mira")
    await assert_accessible(phone)

    dialog = await open_field(phone, "skills", "Arcana")
    await expect(dialog.locator("dl div")).to_have_text(["Intelligence+3", "Proficiency+2"])
    await submit_form(dialog, "Roll a check")
    await expect(phone.locator("#sheet-result")).to_contain_text("Arcana")

    dialog = await open_field(phone, "spells", "Mage Armor")
    await expect(dialog.locator(".sheet-attribution")).to_contain_text("System Reference Document")
    await assert_accessible(phone)
    await dialog.get_by_label("Slot").select_option(label="Level 2")
    await submit_form(dialog, "Cast")
    await expect(get_field(phone, "spellcasting", "Level 2 slots")).to_contain_text("1 / 2")
    await expect(get_field(phone, "vitals", "Armour class")).to_contain_text("15")
    assert {"Roll a check: Arcana", "Cast: Mage Armor → Mira"} <= set(await game.get_texts())
    await submit_form(await open_field(phone, "vitals", "Initiative"), "Roll a check")
    await expect(phone.locator("#sheet-result")).to_contain_text("Mira: initiative")

    console.allow_error("400")
    dialog = await open_field(phone, "spellcasting", "Prepared spells")
    await dialog.get_by_label("Sleep").check()
    await dialog.get_by_role("button", name="Prepare").click()
    await expect(dialog.locator(".status")).to_have_attribute("data-state", "failed")
    await dialog.get_by_label("Hold Person").uncheck()
    await submit_form(dialog, "Prepare")
    await expect(get_field(phone, "spells", "Sleep")).to_be_visible()

    await submit_form(await open_field(phone, "inventory", "Dagger"), "Unequip")
    await expect(get_field(phone, "inventory", "Dagger")).not_to_contain_text("Equipped")
    dialog = await open_field(phone, "reactions", "Shield")
    await dialog.get_by_role("combobox").select_option(label="Always use")
    await submit_form(dialog, "Save")
    assert (await game.call_tool("get_sheet", character="Mira"))["reactions"] == {"Shield": "auto"}

    await resolve_actions(game, {"type": "damage", "target": "Mira", "amount": 12})
    await expect(get_field(phone, "vitals", "Hit points")).to_contain_text("8 / 20")
    await submit_form(await open_field(phone, "inventory", "Potion of Healing"), "Use")
    await expect(get_field(phone, "inventory", "Potion of Healing")).to_have_count(0)
    await submit_form(await open_field(phone, "rest", "Short rest"), "Rest")
    await expect(get_field(phone, "rest", "Hit dice d6")).not_to_contain_text("3 / 3")

    await upload_asset(game, build_image(), label="A face")
    panel = PanelPage(page, game)
    await panel.open_panel()
    card = page.locator(".party-card", has_text="Mira")
    await expect(card).to_contain_text("Armour class 15")
    form = await panel.open_editor("gallery", "Edit A face")
    await form.get_by_label("Use as portrait").select_option("Mira")
    await save_form(form)
    await panel.open_section("party")
    await expect(card.locator("img")).to_have_js_property("naturalWidth", 64)
    await expect(page.locator("#story .portrait").last).to_have_js_property("naturalWidth", 64)
    await assert_accessible(page)
    await card.click()
    for value, expected in (("45", "45"), ("", "30")):
        dialog = await open_field(page, "vitals", "Speed")
        await dialog.get_by_role("spinbutton").fill(value)
        await submit_form(dialog, "Set")
        for viewer in (page, phone):
            await expect(get_field(viewer, "vitals", "Speed")).to_contain_text(expected)
