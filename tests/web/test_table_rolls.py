"""The model's rolls on random tables are secret in every interface. A person's are public."""

import pytest
from playwright.async_api import expect

from tests.support.bundles import download_export
from tests.support.chat_client import ChatClient, client
from tests.support.command import run_cli
from tests.support.model_server import build_tool_call

__all__ = ["client"]


@pytest.fixture(autouse=True)
async def random_tables(game, model):
    await game.call_tool("rp_table", action="set", name="Traitors", entries=["Ilse", "Ilse again"])
    await game.call_tool("rp_table", action="set", name="Weather", entries=["Fog", "Fog again"])
    model.script = [build_tool_call("rp_table", {"action": "roll", "name": "Traitors"}), "Night falls."]


async def roll_on_both_tables(game):
    await game.say("I wait.")
    await game.call_tool("rp_table", action="roll", name="Weather")


def find_table_words(output):
    assert "Night falls." in output
    return [word for word in ("Traitors", "Ilse", "Weather", "Fog") if word in output]


async def test_the_solo_page_collapses_only_the_models_roll(page, game):
    await roll_on_both_tables(game)
    await page.goto(f"/play/{game.id}")
    secret_card = page.locator(".roll-card", has_text="Traitors")
    await expect(page.locator(".roll-card", has_text="Weather")).to_be_visible()
    await expect(secret_card).to_be_hidden()
    await page.get_by_text("A secret roll (spoiler)").click()
    await expect(secret_card).to_be_visible()


async def test_the_terminal_and_the_story_export_omit_the_models_roll(game):
    await roll_on_both_tables(game)
    terminal_output = await run_cli("play", game.id)
    assert "A secret roll" in terminal_output
    assert find_table_words(terminal_output) == ["Weather", "Fog"]
    assert find_table_words((await download_export(game, "story")).decode()) == ["Weather", "Fog"]


@pytest.mark.parametrize("stream", [False, True])
async def test_a_chat_client_does_not_receive_the_models_roll(client, game, stream):
    reply = await ChatClient(client, model=f"campaign:{game.id}", stream=stream).say("I wait.")
    assert reply == "Night falls."
    assert (await game.get_tool_results("rp_table"))[-1]["value"]["table"] == "Traitors"
