import json

import pytest

from tests.support.client import expect_api_error, get_prompt_text, has_request_prefix
from tests.support.model_server import build_tool_call
from tests.support.rules import (
    ATTACK,
    END_TURN,
    capture_fight,
    create_campaign,
    get_hit_points,
    resolve_actions,
    seat_player,
    start_fight,
)

RULES_TOOLS = {"create_sheet", "get_sheet", "update_sheet", "update_encounter", "resolve_actions", "lookup_rule"}


def list_tool_names(request):
    return {tool["function"]["name"] for tool in request["tools"]}


async def test_only_a_campaign_with_a_ruleset_is_offered_the_tools(game, model):
    await game.say("Hello.")
    assert (await expect_api_error(game.call_tool("get_sheet", character="Brann"))).code == "no_ruleset"
    assert (await expect_api_error(game.say("", actions=[END_TURN]))).code == "no_ruleset"
    await game.call_tool("rp_session", action="set", ruleset="5E")
    await game.say("Hello.")
    free_form, with_rules = model.requests
    assert list_tool_names(with_rules) - list_tool_names(free_form) == RULES_TOOLS
    assert list_tool_names(free_form) <= list_tool_names(with_rules)
    assert "resolve_actions" not in json.dumps(free_form)
    assert (await game.call_tool("rp_session", action="get"))["ruleset"] == "5e"


async def test_an_unknown_ruleset_or_a_preset_without_the_tools_creates_no_session(rpd):
    error = await expect_api_error(create_campaign(rpd, ruleset="6e"))
    assert (error.status, error.code) == (400, "unknown_ruleset")
    assert "percentile" in error.message
    request = rpd.request_json("POST", "/api/sessions", {"preset": "assistant", "ruleset": "5e"})
    assert (await expect_api_error(request)).code == "ruleset_unsupported"
    assert (await rpd.request_json("GET", "/api/sessions"))["sessions"] == []


@pytest.mark.parametrize("ruleset", ["2d6", ""])
async def test_the_ruleset_cannot_change_once_a_sheet_exists(rpd, ruleset):
    game = await create_campaign(rpd, "Brann")
    error = await expect_api_error(game.call_tool("rp_session", action="set", ruleset=ruleset))
    assert error.code == "ruleset_locked"


async def test_an_illegal_action_changes_nothing_and_lists_the_options(rpd):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    before = await capture_fight(game)
    damage = {"type": "damage", "target": "Ogre 1", "amount": 5}
    error = await expect_api_error(resolve_actions(game, damage, ATTACK | {"target": "Dragon"}))
    assert (error.status, error.code) == (400, "unknown_creature")
    assert "Ogre 1, Ogre 2" in error.message
    assert await capture_fight(game) == before


async def test_a_typed_turn_takes_two_requests(rpd, model):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    model.script = [build_tool_call("resolve_actions", {"actions": [ATTACK, "end_turn"]}), "Steel rings."]
    await game.say("I attack the first ogre.")
    first, second = model.requests
    assert "Brann: attack (Longsword" in get_prompt_text(first)
    assert "[Ogre 1]\nHP 59/59, AC 11" in get_prompt_text(first)
    assert has_request_prefix(second, first)
    assert "Ogre 2" in second["messages"][-1]["content"]


async def test_later_requests_add_only_the_changed_lines(rpd, model):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    await game.say("I wait.")
    await game.say("I kick.", actions=[{"type": "damage", "target": "Ogre 2", "amount": 9}])
    first, second = model.requests
    assert has_request_prefix(second, first)
    assert second["messages"][-1]["content"].endswith('"rp:turn">\n[Ogre 2]\nHP 50/59, AC 11\n</context>')


@pytest.mark.parametrize("has_seats", [False, True])
async def test_the_fixed_prompt_with_5e_fits_14_000_bytes(rpd, model, has_seats):
    game = await create_campaign(rpd, "Brann")
    if has_seats:
        await seat_player(game, "Ana", "Brann")
    await game.say("Hello.")
    (request,) = model.requests
    tools = json.dumps(request["tools"], separators=(",", ":"), ensure_ascii=False)
    assert len((tools + request["messages"][0]["content"]).encode()) <= 14_000


async def test_a_shortened_tool_defines_and_accepts_its_other_parameters(rpd, model):
    game = await create_campaign(rpd)
    counters = [{"name": "Doom", "value": 2}]
    model.script = [
        build_tool_call("use_tool", {"name": "rp_state"}),
        build_tool_call("rp_state", {"action": "set", "counters": counters}),
        "The clock ticks.",
    ]
    await game.say("I wait.")
    assert '"counters"' not in json.dumps(model.requests[0]["tools"])
    assert '"counters":{"' in model.requests[1]["messages"][-1]["content"]
    assert (await game.call_tool("rp_state", action="get"))["counters"][0]["value"] == 2


async def test_rp_state_reads_the_sheet(rpd):
    game = await create_campaign(rpd, "Brann")
    maximum = await get_hit_points(game, "Brann")
    await resolve_actions(
        game,
        {"type": "damage", "target": "Brann", "amount": 7},
        {"type": "add_condition", "target": "Brann", "condition": "Poisoned"},
    )
    await game.call_tool("rp_state", action="set", party=[{"character": "Brann", "goal": "Revenge"}])
    (row,) = (await game.call_tool("rp_state", action="get"))["party"]
    assert {counter["name"]: counter["value"] for counter in row["counters"]} == {"HP": maximum - 7, "gold": 30}
    assert (row["conditions"], row["goal"]) == ("poisoned", "Revenge")
    assert {"name": "Longsword", "quantity": 1} in row["inventory"]
    await resolve_actions(game, {"type": "remove_condition", "target": "Brann", "condition": "poisoned"})
    assert (await game.call_tool("rp_state", action="get"))["party"][0]["conditions"] == ""


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"counters": [{"name": "HP", "character": "Brann", "add": -3}]}, "damage"),
        ({"counters": [{"name": "Hit Points", "character": "brann", "value": 3}]}, "damage"),
        ({"counters": [{"name": "HP", "character": "Ogre 1", "value": 3}]}, "damage"),
        ({"counters": [{"name": "gold", "character": "Brann", "add": 3}]}, "buy"),
        ({"items": [{"name": "Rope", "to": "Brann"}]}, "update_sheet"),
        ({"items": [{"name": "Longsword", "from": "Brann"}]}, "update_sheet"),
        ({"party": [{"character": "Brann", "add_conditions": ["prone"]}]}, "add_condition"),
        ({"initiative": ["Brann"]}, "update_encounter"),
    ],
)
async def test_rp_state_refuses_a_fact_that_the_sheet_owns(rpd, arguments, advice):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    before = await game.call_tool("rp_state", action="get")
    error = await expect_api_error(game.call_tool("rp_state", action="set", location="Cave", **arguments))
    assert error.code == "owned_by_sheet"
    assert advice in error.message
    assert await game.call_tool("rp_state", action="get") == before


async def test_ending_an_encounter_removes_its_foes_from_the_state(rpd):
    game = await create_campaign(rpd, "Brann")
    await start_fight(game)
    await game.call_tool("create_sheet", character="Mira")
    assert "Mira" in (await game.call_tool("rp_state", action="get"))["initiative"]
    await game.call_tool("update_encounter", action="end")
    state = await game.call_tool("rp_state", action="get")
    assert (state["others"], state["initiative"]) == ([], [])


@pytest.mark.parametrize("ruleset", ["percentile", "2d6"])
async def test_a_toml_ruleset_plays_a_turn(rpd, model, ruleset):
    game = await create_campaign(rpd, ruleset=ruleset)
    sheet = await game.call_tool("create_sheet", character="Ada")
    await game.say("I fall.", actions=[{"type": "damage", "target": "Ada", "amount": 1}])
    maximum = sheet["hit_points"]["max"]
    assert f"[Ada]\nHP {maximum - 1}/{maximum}" in get_prompt_text(model.requests[0])


async def test_equipment_may_have_quantities(rpd):
    game = await create_campaign(rpd)
    sheet = await game.call_tool("create_sheet", character="Ada", equipment={"Dagger": 3})
    assert sheet["inventory"] == {"Dagger": 3}
