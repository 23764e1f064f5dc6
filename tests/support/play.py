"""A page object for the Play page."""

import json

from playwright.async_api import expect


class PlayPage:
    def __init__(self, page, game):
        self.page, self.game = page, game
        self.input_box = page.locator("#composer textarea")
        self.story = page.locator("#story")
        self.texts = page.locator("#story .prose")
        self.draft = page.locator("#draft .prose")

    async def open_game(self):
        async with self.page.expect_response("**/events?*"):
            await self.page.goto(f"/play/{self.game.id}")
        return self

    async def submit_message(self, text):
        await self.input_box.fill(text)
        await self.input_box.press("Enter")

    async def play_turn(self, text, turn):
        await self.submit_message(text)
        await expect(self.get_turn_menu(turn)).to_be_visible()

    def get_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def get_turn_menu(self, turn):
        return self.page.locator(f'.ending[data-turn="{turn}"] summary')


async def import_chat(game, count):
    """Import `count` messages with alternating roles, each with the text "Line N of the tale."."""
    lines = [{"user_name": "Wren", "character_name": "Keeper"}] + [
        {"name": ("Wren", "Keeper")[index % 2], "is_user": index % 2 == 0, "mes": f"Line {index} of the tale."}
        for index in range(count)
    ]
    return await game.post("/import", "\n".join(map(json.dumps, lines)).encode(), name="tale.jsonl")
