"""Fixture data for a campaign, and a page object for its side panel."""

from playwright.async_api import expect

SECTIONS = [
    "scene",
    "party",
    "map",
    "tables",
    "memory",
    "characters",
    "lore",
    "gallery",
    "world",
    "notes",
    "style",
    "macros",
    "saves",
    "branches",
    "edits",
    "seats",
    "files",
    "vault",
    "usage",
    "export",
]


async def seed_campaign(game, suffix=""):
    """Create a record of each kind in `game`. `suffix` is appended to every name and text."""
    kira, odo = f"Kira{suffix}", f"Odo{suffix}"
    await game.call_tool("rp_character", action="set", name=kira, player=True, description=f"A courier.{suffix}")
    await game.call_tool("rp_character", action="set", name=odo, appearance=f"A stooped ferryman.{suffix}")
    await game.call_tool(
        "rp_state",
        action="set",
        location=f"The ford{suffix}",
        scene=f"The river is rising.{suffix}",
        present=[odo, f"A watcher{suffix} (hidden)"],
        clues=[f"A cut rope{suffix}"],
        flags={f"toll paid{suffix}": False},
        party=[{"character": kira, "goal": f"Cross{suffix}", "inventory": [f"rope{suffix}", "map (hidden)"]}],
        counters=[{"name": "HP", "character": kira, "value": 12, "min": 0, "max": 12}],
    )
    texts = {
        "campaign_name": "Salt",
        "world": "A drowned coast.",
        "dm_prompt": "Be fair.",
        "pin": "Odo owes.",
    }
    await game.call_tool("rp_session", action="set", **{name: text + suffix for name, text in texts.items()})
    await game.call_tool("rp_session", action="set", macro_name="user", macro_value=kira)
    await game.call_tool(
        "rp_lore", action="set", title=f"Tollhouse{suffix}", keys=["toll"], content=f"It takes news.{suffix}"
    )
    await game.call_tool("rp_table", action="set", name=f"Weather{suffix}", entries=[f"Rain{suffix}"] * 2)
    await game.call_tool("write", path="notes/plot.md", text="The duke lies.")
    await game.post("/saves", {"name": f"At the ford{suffix}"})


class PanelPage:
    def __init__(self, page, game):
        self.page, self.game = page, game

    async def open_panel(self):
        await self.page.goto(f"/play/{self.game.id}")
        await expect(self.page.locator("[data-section=party] .adders")).to_be_attached()
        if not await self.page.locator("#panel").is_visible():
            await self.page.locator("#toggle-panel").click()
        return self

    async def open_section(self, name):
        section = self.page.locator(f"[data-section={name}]")
        group = await section.locator("..").get_attribute("data-group")
        await self.page.locator(f"[name=panel-group][value={group}]").check()
        if await section.get_attribute("open") is None:
            await section.locator("> summary").click()
        await expect(section.locator(".leaf-body > *").first).to_be_attached()
        return section

    async def open_editor(self, name, button):
        section = await self.open_section(name)
        await section.get_by_role("button", name=button).first.click()
        form = section.locator("form.panel-editor")
        await expect(form).to_be_visible()
        return form


async def save_form(form):
    await click_button(form, "Save")
    await expect(form).to_have_count(0)


async def click_button(container, label):
    await container.get_by_role("button", name=label, exact=True).click()
