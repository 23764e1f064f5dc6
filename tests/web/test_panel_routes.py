"""HTTP tests of panel fragments, lore preview and file removal, without a browser."""

import re

import pytest

from tests.support.client import expect_api_error, get_prompt_text
from tests.support.panel import SECTIONS, seed_campaign
from tests.support.seats import invite_player


async def fetch_fragment(game, path, **params):
    async with game.rpd.request_raw("GET", f"/play/{game.id}/panel{path}", params=params) as response:
        assert response.status == 200, await response.text()
        return await response.text()


async def test_every_section_is_listed_and_renders_in_a_new_campaign(game):
    contents = await fetch_fragment(game, "")
    assert re.findall(r'data-section="(\w+)"', contents) == SECTIONS
    for name in SECTIONS:
        assert "class=" in await fetch_fragment(game, f"/{name}")


async def test_a_long_world_book_is_paginated(game):
    book = "".join(f"## Well {number}\nIt is dry.\n" for number in range(2000))
    await game.wait_until_idle()
    (game.directory / "rp-worldbook.md").write_text(book)
    last_page = await fetch_fragment(game, "/lore", page=999)
    assert "2,000 entries" in last_page and "200 of 200" in last_page
    assert last_page.count("It is dry.") == 10 and "Well 1999" in last_page


async def test_a_player_gets_no_secret_and_no_editor(game):
    await seed_campaign(game)
    player = await invite_player(game, "Ana")
    assert 'data-section="notes"' not in await fetch_fragment(player, "")
    html = await fetch_fragment(player, "/scene") + await fetch_fragment(player, "/party")
    assert "The ford" in html and "rope" in html
    assert not any(word in html for word in ("watcher", "toll paid", "map", "<button"))
    for path in ("notes", "scene?part=hidden"):
        assert (await expect_api_error(player.rpd.request_json("GET", f"/play/{game.id}/panel/{path}"))).status == 404


async def test_a_lore_preview_matches_the_next_turn_and_appends_no_event(game):
    async def add_entry(title, content="Text.", **settings):
        await game.call_tool("rp_lore", action="set", title=title, content=content, **settings)

    await add_entry("Magic", constant=True)
    await add_entry("Tollhouse", keys=["toll"], links=["Keeper"])
    await add_entry("Saga", "word " * 20_000, keys=["toll"])
    for title in ("Keeper", "Ferry", "Unnamed"):
        await add_entry(title)
    for number in range(20):
        await add_entry(f"Omen {number}", keys=["toll"], prob=50)
    await game.say("I take the ferry.")
    head = (await game.get())["head"]
    preview = await game.post("/lore/trial", {"text": "I pay the toll."})
    assert (await game.get())["head"] == head

    await game.say("I pay the toll.")
    inspection = await game.get("/inspect")
    applied = {trace["title"]: trace["reason"] for trace in (*inspection["blocks"], *inspection["in_view"])}
    del applied["Left out for space"]
    assert {trace["title"]: trace["reason"] for trace in preview["fired"]} == applied
    assert {"Tollhouse", "Keeper", "Ferry"} < applied.keys()
    assert preview["cut"] == inspection["cut"] and preview["cut"][0]["title"] == "Saga"
    assert preview["constant"] == ["Magic"]


async def remove_file(game, path):
    return await game.rpd.request_json("DELETE", f"{game.path}/files", params={"path": path})


async def test_a_removed_file_is_not_recreated_and_the_dm_is_notified(game, model):
    await game.call_tool("write", path="notes/plot.md", text="The duke lies.")
    await game.say("Hello.")
    await remove_file(game, "notes/plot.md")
    assert not (game.directory / "notes/plot.md").exists()
    await game.say("Again.")
    await game.wait_until_idle()
    assert "A person removed the file notes/plot.md" in get_prompt_text(model.requests[-1])
    assert not (game.directory / "notes/plot.md").exists()
    assert (await game.get_tool_results("file"))[-1]["changed"] == ["files"]


async def test_a_file_that_is_not_yet_ingested_can_be_removed(game):
    await game.wait_until_idle()
    (game.directory / "new.md").write_text("New.")
    await remove_file(game, "new.md")
    assert not (game.directory / "new.md").exists()


@pytest.mark.parametrize(
    ("path", "code"),
    [("rp-worldbook.md", "not_removable"), ("../other", "file_not_found"), ("", "invalid_request")],
)
async def test_only_the_sessions_own_files_can_be_removed(game, path, code):
    assert (await expect_api_error(remove_file(game, path))).code == code


async def test_the_rewind_count_is_shown_only_in_multiplayer(game):
    await game.say("I knock.")
    await game.regenerate()
    assert "went back" not in await fetch_fragment(game, "/seats")
    await invite_player(game, "Ana")
    assert "The host went back once" in await fetch_fragment(game, "/seats")
