import pytest
from playwright.async_api import expect

from rpd.features.map.rules.figure import wrap_label
from tests.support.browser import assert_accessible
from tests.support.client import get_prompt_text
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call
from tests.support.play import PlayPage


async def test_clicking_an_exit_sends_a_message_and_only_the_dm_moves_the_party(page, game, model):
    await game.call_tool("map", **CASTLE_MAP)
    player = await PlayPage(page, game).open_game()
    section = page.locator('[data-section="map"]')
    await section.locator("summary").click()

    model.script = ["A guard bars the way."]
    await player.get_button("north arch").click()
    await expect(player.get_turn_menu(1)).to_be_visible()
    assert "We go this way: north arch." in get_prompt_text(model.requests[0])
    await expect(section.locator(".here text")).to_have_text("Gate")

    model.script = [build_tool_call("map", {"move": "Hall"}), "He steps aside."]
    await player.get_button("north arch").click()
    await expect(section.locator(".here text")).to_have_text("Hall")
    await expect(section.get_by_role("button")).to_have_text(["Gate", "Unexplored way 1", "iron doorLocked"])
    markup = await section.inner_html()
    assert not [secret for secret in ("Crypt", "trapdoor", "lich", "Vault", "Tower") if secret in markup]
    await assert_accessible(page)


async def test_a_large_map_keeps_the_party_in_view(page, game):
    links = [{"from": f"Inn {n}", "to": f"Inn {n + 1}", "via": "southeast road"} for n in range(12)]
    places = [{"name": f"Inn {n}", "discovered": True} for n in range(13)]
    await game.call_tool("map", places=places, links=links, move="Inn 12")
    await PlayPage(page, game).open_game()
    await page.locator('[data-section="map"] summary').click()
    await page.locator(".map-exits").scroll_into_view_if_needed()
    await expect(page.locator(".map .here")).to_be_in_viewport()
    await game.call_tool("map", move="Inn 3")
    await expect(page.locator(".map .here", has=page.locator("text", has_text="Inn 3"))).to_be_in_viewport()


@pytest.mark.parametrize(
    ("name", "expected_lines"),
    [
        ("The Drowned Bell Inn", ["The Drowned", "Bell Inn"]),
        ("渡口客栈的地下酒窖", ["渡口客栈的地", "下酒窖"]),
        ("x" * 50, ["x" * 12, "x" * 12, "x" * 11 + "…"]),
    ],
)
def test_a_label_wraps_to_its_box(name, expected_lines):
    assert wrap_label(name) == expected_lines
