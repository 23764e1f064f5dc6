import pytest


@pytest.fixture
async def game(rpd):
    game = await rpd.new_game()
    counters = [{"name": "HP", "value": 20, "max": 20}, {"name": "gold", "value": 5}]
    await game.call_tool("rp_state", action="set", party=[{"character": "Mira", "counters": counters}], location="Ford")
    return game
