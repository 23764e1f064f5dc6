"""The campaign panel on the real Play page."""

import pytest
from playwright.async_api import expect

from tests.support.browser import PHONE, assert_accessible
from tests.support.client import get_prompt_text
from tests.support.model_server import StreamPause, build_tool_call
from tests.support.panel import SECTIONS, PanelPage, click_button, save_form, seed_campaign
from tests.support.seats import invite_player

XSS_PAYLOAD = """ <img src=x onerror=alert(1)>'"</textarea><script>alert(2)</script> ![a](https://a.invalid/a.png)"""


@pytest.fixture
async def panel(page, game):
    await seed_campaign(game)
    return await PanelPage(page, game).open_panel()


def build_damage_call(points):
    return build_tool_call(
        "rp_state", {"action": "set", "counters": [{"name": "HP", "character": "Kira", "add": -points}]}
    )


async def test_edits_reach_the_next_request(panel, game, model):
    edits = [
        ("scene", "Edit Scene", {"Place": "The weir"}),
        ("scene", "Add a flag", {"Name": "gate.open", "Value": "7"}),
        ("party", "Edit HP", {"Now": "5"}),
        ("party", "Edit Kira", {"Carrying": "rope\narrow x20"}),
        ("party", "Add a counter", {"Name": "Luck", "Now": "3"}),
        ("characters", "Edit Odo", {"Description": "Hums hymns."}),
        ("lore", "Add an entry", {"Title": "Eels", "Text": "They remember.", "Keys": "eel, river"}),
        ("world", "Edit World", {"The world": "Ruled by {{user}}."}),
        ("notes", "Edit DM notes", {"Notes": "Be cruel."}),
        ("macros", "Edit {{user}}", {"Value": "Wren"}),
        ("memory", "Edit Odo owes.", {"Never to be forgotten": "Odo is paid."}),
    ]
    for section, button, fields in edits:
        form = await panel.open_editor(section, button)
        for label, text in fields.items():
            await form.locator(f"label:has(> span:text-is('{label}')) > [name]").fill(text)
        await save_form(form)
    await game.say("I look for an eel.")
    request = get_prompt_text(model.requests[-1])
    for text in (
        "The weir",
        "HP 5/12",
        "Luck 3",
        "Hums hymns.",
        "They remember.",
        "Ruled by Wren.",
        "Be cruel.",
    ):
        assert text in request
    assert "Odo is paid." in request and "Odo owes." not in request
    state = await game.call_tool("rp_state", action="get")
    assert state["flags"]["gate.open"] == 7
    assert {item["name"]: item["quantity"] for item in state["party"][0]["inventory"]} == {
        "rope": 1,
        "map": 1,
        "arrow": 20,
    }


async def test_the_panel_updates_after_tool_calls_and_preserves_an_open_form(panel, game, model):
    form = await panel.open_editor("party", "Edit Kira")
    goal = form.get_by_label("Goal")
    await goal.fill("Find the we")
    hold = StreamPause("The blade")
    add_member_call = build_tool_call(
        "rp_state",
        {"action": "set", "party": [{"character": "Bram"}, {"character": "Kira", "status": "Cut"}]},
    )
    model.script = [[build_damage_call(5), add_member_call], hold]
    await game.post("/messages", {"text": "I fight."})
    party = await panel.open_section("party")
    await expect(party.get_by_role("heading", name="Bram")).to_be_visible()
    await expect(party.locator("progress")).to_have_attribute("value", "7")
    await panel.page.keyboard.type("ir")
    await expect(goal).to_have_value("Find the weir")
    await save_form(form)
    hold.release.set()
    await game.wait_until_idle()
    kira = (await game.call_tool("rp_state", action="get"))["party"][0]
    assert (kira["goal"], kira["status"]) == ("Find the weir", "Cut")
    await game.rewind(0)
    await expect(party.locator("progress")).to_have_attribute("value", "12")


async def test_a_stale_save_shows_both_versions_and_can_be_forced(panel, game, console):
    console.allow_error("409")
    form = await panel.open_editor("world", "Edit World")
    await form.get_by_label("The world").fill("Mine.")
    for remote_text, button in (("Theirs.", "Save"), ("Theirs again.", "Save mine anyway")):
        await game.call_tool("rp_session", action="set", world=remote_text)
        await click_button(form, button)
        await expect(form.get_by_role("alert")).to_contain_text(remote_text)
        await expect(form.get_by_label("The world")).to_have_value("Mine.")
        assert (await game.call_tool("rp_session", action="get"))["world"] == remote_text
    await assert_accessible(panel.page)
    await click_button(form, "Save mine anyway")
    await expect(form).to_have_count(0)
    assert (await game.call_tool("rp_session", action="get"))["world"] == "Mine."


async def test_adding_under_a_name_in_use_overwrites_nothing(panel, game, console):
    console.allow_error("409")
    form = await panel.open_editor("lore", "Add an entry")
    await form.get_by_label("Title", exact=True).fill("Tollhouse")
    await click_button(form, "Save")
    await expect(form.get_by_role("alert")).to_contain_text("one of this name already")
    await click_button(form, "Discard mine")
    assert (await game.call_tool("rp_lore", action="get", title="Tollhouse"))["content"] == "It takes news."


async def test_a_form_keeps_its_input_after_its_record_is_removed(panel, game, console):
    console.allow_error("404")
    form = await panel.open_editor("lore", "Edit Tollhouse")
    await form.locator("[name=content]").fill("My long draft.")
    await game.call_tool("rp_lore", action="remove", title="Tollhouse")
    await expect(panel.page.get_by_text("The book is empty")).to_be_visible()
    await click_button(form, "Save")
    await expect(form.locator(".status")).to_contain_text("has been removed")
    await expect(form.locator("[name=content]")).to_have_value("My long draft.")


@pytest.mark.parametrize("rpd_settings", [{"context_tokens": 8192}])
async def test_the_summary_can_be_corrected_but_not_over_a_newer_one(page, game, model, console):
    console.allow_error("409")
    while not (await game.get("/summary"))["text"]:
        await game.say("We walk on. " * 250)
        await game.wait_until_idle()
    form = await (await PanelPage(page, game).open_panel()).open_editor("memory", "Edit The story so far")
    await form.get_by_label("Text").fill("They walked to Skarn.")
    await game.rpd.request_json("PUT", f"{game.path}/summary", {"text": "A newer summary."})
    await click_button(form, "Save")
    await expect(form.get_by_role("alert")).to_contain_text("A newer summary.")
    await click_button(form, "Save mine anyway")
    await expect(form).to_have_count(0)
    await game.say("On.")
    assert "They walked to Skarn." in get_prompt_text(model.requests[-1])


async def test_hidden_facts_are_collapsed_and_excluded_from_the_public_form(panel, game):
    scene = await panel.open_section("scene")
    await expect(scene.get_by_text("A watcher")).to_be_hidden()
    form = await panel.open_editor("scene", "Edit Scene")
    await expect(form.get_by_label("Present")).to_have_value("Odo")
    await form.get_by_label("Present").fill("Bram")
    await save_form(form)
    assert sorted((await game.call_tool("rp_state", action="get"))["present"]) == ["A watcher", "Bram"]
    await scene.get_by_text("Hidden from players").click()
    await expect(scene.get_by_text("A watcher")).to_be_visible()


async def test_hiding_a_member_saves_the_form_and_collapses_their_sheet(panel, game):
    form = await panel.open_editor("party", "Edit Kira")
    await form.get_by_label("Goal").fill("Vanish")
    await click_button(form, "Hide this character from players")
    await expect(panel.page.locator("[data-section=party] .spoiler")).to_contain_text("Vanish")
    await expect(panel.page.locator("[data-section=party] .leaf-body > .sheet")).to_have_count(0)


async def test_a_foe_is_edited_and_revealed_without_joining_the_party(panel, game):
    await game.call_tool("rp_state", action="set", items={"name": "dagger", "to": "A watcher"}, present=["Odo"])
    await game.call_tool("rp_state", action="set", present=[], party={"character": "Kira", "status": "Alert"})
    party = await panel.open_section("party")
    await expect(party).to_contain_text("Alert")
    await party.locator(".spoiler > summary").click()
    form = await panel.open_editor("party", "Edit A watcher")
    await form.get_by_label("Conditions").fill("prone")
    await click_button(form, "Show this character to players")
    sheet = party.locator(".leaf-body > .sheet", has_text="A watcher")
    for text in ("Not in the party", "prone", "dagger"):
        await expect(sheet).to_contain_text(text)


async def test_a_member_moved_out_of_the_party_keeps_their_sheet(panel):
    await click_button(await panel.open_editor("party", "Edit Kira"), "Move out of the party")
    sheet = panel.page.locator("[data-section=party] .leaf-body > .sheet", has_text="Not in the party")
    await expect(sheet).to_contain_text("rope")


async def test_a_removal_is_confirmed_first(panel, game):
    await click_button(await panel.open_editor("characters", "Edit Odo"), "Remove")
    await expect(panel.page.get_by_role("dialog")).to_contain_text("Remove “Odo”?")
    await click_button(panel.page.get_by_role("dialog"), "Remove")
    await expect(panel.page.locator("[data-section=characters] li")).to_have_count(1)
    await expect(panel.page.locator("[data-section=characters] > summary")).to_be_focused()
    assert [character["name"] for character in (await game.call_tool("rp_character", action="list"))["characters"]] == [
        "Kira"
    ]


async def test_a_failed_section_fetch_shows_an_error_and_can_be_retried(panel, console):
    console.allow_error("ERR_FAILED")
    await panel.page.route("**/panel/macros*", lambda route: route.abort(), times=1)
    macros = await panel.open_section("macros")
    await expect(macros.get_by_role("alert")).to_contain_text("cannot be reached")
    await click_button(macros, "Try again")
    await expect(macros).to_contain_text("{{user}}")
    await expect(macros.get_by_role("alert")).to_have_count(0)


async def test_the_world_book_supports_search_pagination_and_lore_preview(panel, game, model):
    entries = "".join(f"## Well {number}\nIt is dry.\n" for number in range(25))
    await game.wait_until_idle()
    with (game.directory / "rp-worldbook.md").open("a") as book:
        book.write(f"{entries}## Broken\n<!-- order: high -->\nText.\n")
    lore = await panel.open_section("lore")
    await click_button(lore, "Next")
    await expect(lore.get_by_text("2 of 3")).to_be_visible()
    await lore.get_by_role("searchbox").fill("news")
    await expect(lore.locator(".slot .name")).to_have_text(["Tollhouse"])
    await lore.get_by_role("searchbox").fill("")
    await lore.get_by_label("Only the one with a problem").check()
    await expect(await panel.open_editor("lore", "Edit Broken")).to_contain_text("whole number")
    await lore.get_by_label("What would a sentence fire?").fill("I pay the toll.")
    await click_button(lore, "Try it")
    await expect(lore.locator("[data-result]")).to_contain_text("The key “toll” is in the player’s words")
    assert model.requests == []


async def test_tables_save_points_branches_files_and_exports_work(panel, game, model):
    page = panel.page
    form = await panel.open_editor("tables", "Edit Weather")
    await form.get_by_label("Entries").first.fill("1-2: Hail")
    await save_form(form)
    await click_button(page, "Roll Weather")
    await expect(page.locator(".rolled")).to_contain_text("Hail")

    model.script = [build_damage_call(5), "You bleed."]
    await game.say("I fight.")
    await game.wait_until_idle()
    await click_button(await panel.open_section("saves"), "Load At the ford")
    await expect(page.locator("#panel progress")).to_have_attribute("value", "12")
    await click_button(await panel.open_section("branches"), "Go there Turn 1")
    await expect(page.locator("#panel progress")).to_have_attribute("value", "7")

    files = await panel.open_section("files")
    for answer, expected_count in (("Cancel", 1), ("Remove", 0)):
        await click_button(files, "Remove notes/plot.md")
        await click_button(page.get_by_role("dialog"), answer)
        await expect(files.locator(".path", has_text="plot.md")).to_have_count(expected_count)

    async with page.expect_download() as download:
        await (await panel.open_section("export")).get_by_role("link", name="The story").click()
    assert "You bleed." in (await (await download.value).path()).read_text()


async def test_a_characters_card_warns_of_secrets_and_is_not_for_players(panel, game):
    form = await panel.open_editor("characters", "Odo")
    await expect(form).to_contain_text("may hold the DM’s secrets")
    url = await form.get_by_role("link", name="Download as a card").get_attribute("href")
    player = await invite_player(game, "Ana")
    for client, status in ((game.rpd, 200), (player.rpd, 403)):
        async with client.request_raw("GET", url) as response:
            assert response.status == status


async def test_tidying_drafts_a_message_and_sends_nothing(panel, game, model):
    await game.call_tool("rp_character", action="set", name="Bram", description="A smith of few words. " * 200)
    await click_button(await panel.open_section("world"), "Tidy the setting")
    await expect(panel.page.locator("#composer textarea")).to_have_value((await game.get("/tidy"))["tidy_prompt"])
    await expect(panel.page.get_by_text("The request is in your message box.")).to_be_visible()
    assert await game.messages() == []


async def test_a_counter_is_edited_by_keyboard_alone(panel):
    page = panel.page
    counter = page.get_by_role("button", name="Edit HP")
    await page.locator("[data-section=party] > summary").focus()
    for key in ("Tab", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.get_by_label("Now")).to_be_focused()
    for key in ("ArrowDown", "Enter"):
        await page.keyboard.press(key)
    await expect(counter).to_contain_text("11 / 12")
    await expect(counter).to_be_focused()


@pytest.mark.parametrize("options", [{}, {**PHONE, "locale": "zh-CN", "color_scheme": "dark"}], ids=["desk", "phone"])
async def test_every_section_and_editor_is_accessible_and_escapes_html(open_page, game, model, options):
    await seed_campaign(game, XSS_PAYLOAD)
    model.script = [XSS_PAYLOAD]
    await game.say("I pay the toll.")
    page = await open_page(**options)
    panel = await PanelPage(page, game).open_panel()
    for name in SECTIONS:
        await panel.open_section(name)
    await page.evaluate("document.querySelectorAll('#panel [data-group]').forEach(one => one.hidden = false)")
    await page.evaluate("document.querySelectorAll('#panel details').forEach(fold => fold.open = true)")
    await assert_accessible(page)
    editor_count = await page.locator("#panel [data-part]").count()
    await page.evaluate("document.querySelectorAll('#panel [data-part]').forEach(button => button.click())")
    await expect(page.locator(".panel-editor")).to_have_count(editor_count)
    await assert_accessible(page)
    await expect(page.locator("[name=world]")).to_have_value("A drowned coast." + XSS_PAYLOAD)
    await expect(page.locator("#campaign :is(img:not(.portrait), script)")).to_have_count(0)
    assert await page.locator("#panel").evaluate("panel => panel.scrollWidth <= panel.clientWidth")
