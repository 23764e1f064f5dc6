import json

import pytest

from tests.support.campaign import CampaignDriver
from tests.support.client import expect_api_error, get_prompt_text, list_callable_tools
from tests.support.maps import CASTLE_MAP
from tests.support.model_server import build_tool_call


@pytest.fixture
async def campaign(game, model):
    await game.call_tool("map", **CASTLE_MAP)
    return CampaignDriver(game, model)


async def get_location(game):
    return (await game.call_tool("rp_state", action="get"))["location"]


async def test_without_a_map_the_model_gets_only_the_tool_name(game, model):
    campaign = CampaignDriver(game, model)
    await campaign.set_record("rp_state", location="The ford")
    assert "Map" not in await campaign.play_turn()
    assert "map" in list_callable_tools(campaign.request)
    assert '"places"' not in json.dumps(campaign.request["tools"])


async def test_the_map_block_lists_exits_and_is_resent_only_after_a_change(campaign):
    assert (await campaign.play_turn())["Map"] == "At Gate. Exits: Hall (north arch, unexplored)."
    assert "Map" not in await campaign.play_turn("We rest.")
    await campaign.play_turn("We go in.", build_tool_call("map", {"move": "the hall"}))
    assert (await campaign.play_turn("We look."))["Map"] == (
        "At Hall. Exits: Gate (north arch); Tower (unexplored way 1); "
        "Vault (iron door, locked, unexplored); Crypt (trapdoor, hidden, unexplored)."
    )
    assert await get_location(campaign.game) == "Hall"


@pytest.mark.parametrize(
    ("destination", "code"), [("Vault", "way_locked"), ("Crypt", "way_hidden"), ("Moon", "place_not_found")]
)
async def test_a_rejected_move_lists_the_exits_and_changes_nothing(campaign, destination, code):
    await campaign.game.call_tool("map", move="Hall")
    before = await campaign.game.call_tool("map")
    error = await expect_api_error(campaign.game.call_tool("map", places=["Well"], move=destination))
    assert error.code == code
    assert "Exits from Hall: Gate (north arch); Tower" in error.message
    assert await campaign.game.call_tool("map") == before


async def test_a_move_passes_through_discovered_places_only(campaign):
    assert (await expect_api_error(campaign.game.call_tool("map", move="Tower"))).code == "no_way"
    await campaign.game.call_tool("map", places=[{"name": "Hall", "discovered": True}])
    assert (await campaign.game.call_tool("map", move="Tower"))["route"] == ["Hall", "Tower"]


async def test_one_call_unlocks_a_door_from_either_side_and_goes_through(campaign):
    await campaign.game.call_tool("map", move="Hall")
    moved = await campaign.game.call_tool("map", links={"from": "vault", "to": "hall", "locked": False}, move="Vault")
    assert moved["position"] == "At Vault. Exits: Hall (iron door)."


async def test_a_location_set_by_the_dm_moves_the_party_and_warns_if_unreachable(campaign, model):
    await campaign.play_turn("We blink.", build_tool_call("rp_state", {"action": "set", "location": "the vault"}))
    assert "No open way leads there from Gate" in get_prompt_text(model.requests[-1])
    await campaign.play_turn(
        "We blink again.", build_tool_call("rp_state", {"action": "set", "location": "The astral sea"})
    )
    map_view = await campaign.game.call_tool("map")
    assert map_view["position"].startswith('The location "The astral sea" is not on the map. Last at Vault.')
    assert "Vault: Hall (iron door, locked, unexplored)." in map_view["places"]


async def test_a_location_set_by_a_user_moves_the_party(campaign):
    await campaign.set_record("rp_state", location="Crypt")
    line = (await campaign.play_turn())["Map"]
    assert line == "At Crypt. Exits: Hall (trapdoor, hidden, unexplored). Note: The lich sleeps here."


async def test_a_place_set_by_a_user_stays_discovered_after_the_next_move(campaign):
    for place in ("Tower", "Hall"):
        await campaign.set_record("rp_state", location=place)
    assert "Tower: Hall." in (await campaign.game.call_tool("map"))["places"]


async def test_a_rewind_reverts_the_move_and_the_discovery(campaign):
    await campaign.play_turn()
    before = await campaign.game.call_tool("map")
    await campaign.play_turn("We go in.", build_tool_call("map", {"move": "Hall"}))
    assert await campaign.game.call_tool("map") != before
    await campaign.game.rewind(1)
    assert await campaign.game.call_tool("map") == before
    assert await get_location(campaign.game) == "Gate"


async def test_removing_places_removes_their_links_and_finally_the_map_block(campaign):
    await campaign.play_turn()
    removed = await campaign.game.call_tool("map", places=[{"name": "Hall", "remove": True}])
    assert removed["position"] == "At Gate. Exits: none."
    removals = [{"name": name, "remove": True} for name in ("Gate", "Tower", "Vault", "Crypt")]
    await campaign.game.call_tool("map", places=removals)
    assert (await campaign.play_turn("We rest."))["Map"].startswith("No longer applies")


async def test_a_place_with_too_many_links_is_rejected(game):
    links = [{"from": "Hub", "to": f"Room {number}"} for number in range(41)]
    assert (await expect_api_error(game.call_tool("map", links=links))).code == "map_too_large"
