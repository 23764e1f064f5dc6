from playwright.async_api import expect

from tests.support.browser import assert_accessible
from tests.support.panel import PanelPage


async def test_a_large_removal_is_noted_in_the_story_and_undone_from_the_panel(game, page):
    for index in range(4):
        await game.call_tool("rp_lore", action="set", title=f"Entry {index}", content="Text.")
    await game.say("I wait.")
    await game.wait_until_idle()
    text = (path := game.directory / "rp-worldbook.md").read_text()
    path.write_text(text[: text.index("## Entry 0")] + text[text.index("## Entry 3") :])
    section = await (await PanelPage(page, game).open_panel()).open_section("edits")
    await expect(page.get_by_text("This change removed 3 entries.")).to_be_visible()
    await assert_accessible(page)
    await section.get_by_role("button", name="Undo File: rp-worldbook.md").click()
    await expect(page.get_by_text("You undid an earlier change.")).to_be_visible()
    assert (await game.call_tool("rp_lore", action="list"))["total"] == 4
