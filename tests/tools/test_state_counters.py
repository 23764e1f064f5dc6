"""Bounds, payments, rows and conditions, through a running daemon."""

import pytest

from tests.support.client import expect_api_error
from tests.support.model_server import build_tool_call

GOLD = {"name": "Gold", "character": "Kira"}
HP = {"name": "HP", "character": "Kira"}
GHOUL_HP = {"name": "HP", "character": "Ghoul"}
PLATE = {"name": "plate", "to": "Kira"}


@pytest.fixture(autouse=True)
async def initial_state(game):
    await game.call_tool(
        "rp_state",
        action="set",
        party=[{"character": "Kira", "inventory": ["rope", "arrow x20"], "conditions": "cold; wet"}],
        counters=[
            GOLD | {"value": 25, "min": 0},
            HP | {"value": 12, "min": 0, "max": 12},
            GHOUL_HP | {"value": 4, "min": 0, "max": 4},
            {"name": "Purse", "value": 5},
        ],
    )


@pytest.fixture
def run_model_call(game, model):
    """Return a function that makes the model call `set` and returns the tool result text."""

    async def call_set(**arguments):
        model.script = [[build_tool_call("rp_state", {"action": "set", **arguments})], "Done."]
        await game.say("Go on.")
        return model.requests[-1]["messages"][-1]["content"]

    return call_set


async def get_row(game, character, group="party"):
    state = await game.call_tool("rp_state", action="get")
    return {row["character"]: row for row in state[group]}[character]


async def get_inventory(game):
    return {item["name"]: item["quantity"] for item in (await get_row(game, "Kira"))["inventory"]}


async def test_min_applies_without_max(run_model_call):
    assert (await run_model_call(counters=GOLD | {"add": -100})).startswith("Kira Gold: 25 → 0\n")


@pytest.mark.parametrize(
    "arguments",
    [
        {"counters": GOLD | {"add": -100}, "items": PLATE},
        {"counters": GOLD | {"value": -75}, "items": PLATE},
        {"counters": GOLD | {"add": -100}, "items": PLATE | {"to": "Odo"}},
        {"counters": GOLD | {"add": -100}, "party": {"character": "Kira", "inventory": ["plate"]}},
        {"counters": [GOLD | {"add": -20}] * 2, "items": PLATE},
        {"counters": {"name": "Purse", "add": -6}, "items": PLATE},
        {"counters": GOLD | {"spend": 26}},
        {"counters": HP | {"spend": 13}},
        {"counters": {"name": "Purse", "spend": 6}},
    ],
)
async def test_an_overdraft_rejects_the_whole_call(game, run_model_call, arguments):
    before = await game.call_tool("rp_state", action="get")
    assert "nothing was changed" in await run_model_call(time="Noon", **arguments)
    assert (await expect_api_error(game.call_tool("rp_state", action="set", **arguments))).code == "counter_overdrawn"
    assert await game.call_tool("rp_state", action="get") == before


async def test_spend_accepts_the_exact_balance_and_rejects_a_negative_amount(game, run_model_call):
    result = await run_model_call(counters=GOLD | {"spend": 25}, items=PLATE)
    assert result == "Kira Gold: 25 → 0\nKira plate: 0 → 1"
    error = await expect_api_error(game.call_tool("rp_state", action="set", counters=GOLD | {"spend": -5}))
    assert "spend" in error.message


async def test_one_call_kills_a_foe_and_loots_it(run_model_call):
    result = await run_model_call(counters=GHOUL_HP | {"add": -9}, items=PLATE)
    assert "Ghoul HP: 4 → 0/4" in result and "Kira plate: 0 → 1" in result


@pytest.mark.parametrize("group", ["party", "others"])
@pytest.mark.parametrize("field", ["conditions", "add_conditions"])
async def test_a_condition_does_not_add_a_foe_to_the_party(game, run_model_call, group, field):
    await run_model_call(**{group: [{"character": name, field: "prone"} for name in ("Ghoul", "Rat")]})
    await game.call_tool("rp_state", action="set", **{group: {"character": "Ghoul", field: "prone, blind"}})
    state = await game.call_tool("rp_state", action="get")
    assert [row["character"] for row in state["party"]] == ["Kira"]
    conditions = {row["character"]: row["conditions"] for row in state["others"]}
    assert conditions == {"Ghoul": "prone, blind", "Rat": "prone"}


async def test_a_row_with_only_a_character_moves_it_between_party_and_others(game, run_model_call):
    assert "not in the party" in await run_model_call(party={"character": "Ghoul", "goal": "Eat"})
    await run_model_call(party={"character": "Ghoul"}, others={"character": "Kira"})
    assert (await get_row(game, "Ghoul"))["goal"] == "Eat"
    assert (await get_row(game, "Kira", "others"))["conditions"] == "cold; wet"


async def test_conditions_are_added_and_removed_individually(game, run_model_call):
    await run_model_call(party={"character": "Kira", "conditions": "poisoned (3 rounds, mild)"})
    assert (await get_row(game, "Kira"))["conditions"] == "cold, wet, poisoned (3 rounds, mild)"
    changes = {"add_conditions": ["Cold", "prone"], "remove_conditions": ["Poisoned", "wet", "blind"]}
    assert 'no condition "blind"' in await run_model_call(party={"character": "Kira"} | changes)
    assert (await get_row(game, "Kira"))["conditions"] == "cold, prone"


async def test_the_models_inventory_is_merged(game, run_model_call):
    result = await run_model_call(party={"character": "Kira", "inventory": ["sword"]})
    assert "Kira still has: rope, arrow x20" in result
    await run_model_call(party={"character": "Kira", "inventory": []})
    await run_model_call(party={"character": "Kira", "inventory": ["arrow", "rope x2"]})
    assert await get_inventory(game) == {"rope": 2, "arrow": 20, "sword": 1}


async def test_a_user_replaces_inventory_and_conditions(game):
    row = {"character": "Kira", "inventory": "sword", "conditions": "中毒、倒地"}
    await game.call_tool("rp_state", action="set", party=row)
    assert await get_inventory(game) == {"sword": 1}
    assert (await get_row(game, "Kira"))["conditions"] == "中毒、倒地"
