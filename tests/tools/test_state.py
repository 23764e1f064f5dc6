import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from rpd.errors import Invalid, NotFound, RpdError, TooLarge
from rpd.game.state.views import build_public_view
from rpd.tools.characters import CHARACTER_TOOL
from rpd.tools.session import SESSION_TOOL
from rpd.tools.state import STATE_TOOL, StateArguments, build_game_state
from tests.support.in_memory_session import InMemorySession

HP = {"name": "HP", "character": "Kira"}


class StateToolSession(InMemorySession):
    async def set_state(self, **arguments):
        return await self.get_tool_value(STATE_TOOL, action="set", **arguments)

    async def get_state(self):
        return await self.get_tool_value(STATE_TOOL, action="get")

    async def get_inventories(self):
        state = await self.get_state()
        rows = state["party"] + state["others"]
        return {row["character"]: {item["name"]: item["quantity"] for item in row["inventory"]} for row in rows}

    @property
    def public(self):
        return build_public_view(build_game_state(self.state.records))


@pytest.fixture
def session():
    return StateToolSession()


def test_the_three_definitions_are_small_and_start_with_the_action():
    specs = [tool.spec for tool in (STATE_TOOL, CHARACTER_TOOL, SESSION_TOOL)]
    assert len(to_json(specs)) <= 3150
    assert {next(iter(spec.parameters["properties"])) for spec in specs} == {"action"}


async def test_set_preserves_other_fields_and_an_empty_string_clears(session):
    await session.set_state(scene="A wake", time="Dusk", location="Mill", present=["Odo"], flags={"a": 1, "b": False})
    await session.set_state(time="", present="", flags={"a": ""})
    state = await session.get_state()
    assert [state[field] for field in ("scene", "time", "location")] == ["A wake", "", "Mill"]
    assert (state["present"], state["flags"]) == ([], {"b": False})


async def test_a_row_that_names_only_status_keeps_the_inventory(session):
    await session.set_state(party=[{"character": "Kira", "inventory": ["rope"], "goal": "Find Odo"}])
    await session.set_state(party=[{"character": "kira", "status": "Limping"}])
    [row] = (await session.get_state())["party"]
    assert (row["character"], row["status"], row["goal"]) == ("Kira", "Limping", "Find Odo")
    assert row["inventory"] == [{"name": "rope", "quantity": 1}]


async def test_adjusting_a_counter_reports_the_change(session):
    await session.set_state(counters=[HP | {"value": 12, "min": 0, "max": 12}])
    value = await session.set_state(counters=[HP | {"name": "hp", "add": "-5"}])
    change = {"what": "counter", "whose": "Kira", "name": "HP", "old": 12, "new": 7, "hidden": False}
    assert value["changed"] == [change | {"min": 0, "max": 12}]
    assert STATE_TOOL.render(value) == "Kira HP: 12 → 7/12"


async def test_a_counter_is_clamped_to_its_bounds_with_a_note(session):
    await session.set_state(counters=[HP | {"value": 3, "min": 0, "max": 12}])
    assert "Kira HP stopped at 0, not -6." in STATE_TOOL.render(await session.set_state(counters=[HP | {"add": -9}]))
    assert (await session.set_state(counters=[HP | {"add": 99}]))["changed"][0]["new"] == 12
    assert (await session.set_state(counters=[HP | {"add": 1, "max": ""}]))["changed"][0]["new"] == 13
    with pytest.raises(Invalid, match="above its max"):
        await session.set_state(counters=[HP | {"max": -1}])


async def test_fractional_counters_have_no_rounding_error(session):
    await session.set_state(counters=[{"name": "gold", "value": 0.1}, {"name": "gold", "add": 0.2}])
    assert (await session.get_state())["counters"] == [{"name": "gold", "value": 0.3, "min": None, "max": None}]


async def test_adjusting_an_unknown_counter_lists_those_that_exist(session):
    await session.set_state(counters=[HP | {"value": 12}])
    with pytest.raises(NotFound, match="HP 12"):
        await session.set_state(counters=[HP | {"name": "Health", "add": -1}])


async def test_items_are_added_transferred_and_removed(session):
    await session.set_state(items=[{"name": "Torches", "quantity": 5, "to": "Kira"}, {"name": "key", "to": "Odo"}])
    await session.set_state(items=[{"name": "torch", "quantity": "2", "from": "Kira", "to": "Odo"}])
    await session.set_state(items=[{"name": "the key", "from": "Odo"}])
    assert await session.get_inventories() == {"Kira": {"Torches": 3}, "Odo": {"Torches": 2}}


@pytest.mark.parametrize("missing_item", [{"name": "sword"}, {"name": "arrow", "quantity": 4}])
async def test_removing_a_missing_item_lists_the_inventory_and_changes_nothing(session, missing_item):
    await session.set_state(party=[{"character": "Kira", "inventory": ["arrow x3", "rope"]}])
    before = session.state.records
    with pytest.raises(NotFound, match="Kira has: arrow x3, rope"):
        await session.set_state(time="Noon", items=[{"name": "rope", "from": "Kira"}, missing_item | {"from": "Kira"}])
    assert session.state.records is before


async def test_a_foe_with_hit_points_is_not_in_the_party_and_a_player_is(session):
    await session.call_tool(CHARACTER_TOOL, action="set", name="Kira", player=True)
    await session.set_state(counters=[HP | {"value": 9}, HP | {"character": "Ghoul", "value": 4}])
    state = await session.get_state()
    assert [[row["character"] for row in state[rows]] for rows in ("party", "others")] == [
        ["Kira"],
        ["Ghoul"],
    ]
    await session.set_state(party=[{"character": "Ghoul", "remove": True}])
    assert (await session.get_state())["others"] == []


async def test_the_initiative_keeps_the_order_last_given(session):
    await session.set_state(initiative=["Kira", "Ghoul", "Odo"])
    await session.set_state(initiative="Ghoul, Odo, Kira")
    assert (await session.get_state())["initiative"] == ["Ghoul", "Odo", "Kira"]


async def test_loosely_typed_arguments_are_coerced(session):
    await session.set_state(
        time=9,
        present="Odo、掌柜, Kira",
        clues="Mud, still wet\nA torn sleeve",
        flags='{"bell": true, "seen": ["a", "b"]}',
        party={
            "name": "Kira",
            "conditions": ["cold", "wet"],
            "inventory": "rope (hemp, 50 ft), 3x torch, torch, 1,000 beads, 箭×20",
            "counters": json.dumps([{"name": "HP", "value": "12"}]),
        },
    )
    state = await session.get_state()
    assert (state["time"], state["present"]) == ("9", ["Odo", "掌柜", "Kira"])
    assert (state["clues"], state["flags"]) == (
        ["Mud, still wet", "A torn sleeve"],
        {"bell": True, "seen": "a, b"},
    )
    assert (state["party"][0]["conditions"], state["party"][0]["counters"][0]["value"]) == ("cold, wet", 12)
    assert await session.get_inventories() == {
        "Kira": {"rope (hemp, 50 ft)": 1, "torch": 4, "1,000 beads": 1, "箭": 20}
    }


async def test_a_row_round_trips_through_get_and_set(session):
    await session.set_state(party=[{"character": "Kira", "inventory": "rope x2 (hidden)"}], counters=HP | {"value": 3})
    assert (await session.set_state(party=(await session.get_state())["party"]))["changed"] == []


async def test_get_rejects_mutation_arguments(session):
    with pytest.raises(Invalid, match='"set"'):
        await session.get_tool_value(STATE_TOOL, action="get", time="Noon")


async def test_nothing_hidden_reaches_the_public_view(session):
    await session.set_state(party=[{"character": "Kira", "inventory": "rope"}], present="Kira", clues="Wet mud")
    before = session.public
    value = await session.set_state(
        visibility="hidden",
        scene="SECRET",
        present="SECRET watcher",
        initiative="SECRET foe",
        clues="SECRET",
        party=[{"character": "Kira", "goal": "SECRET", "inventory": "SECRET"}, {"character": "SECRET ally"}],
        counters=[{"name": "SECRET", "value": 1}, {"name": "SECRET", "character": "Kira", "value": 1}],
        items=[{"name": "SECRET ring", "to": "Kira"}],
    )
    later = await session.set_state(
        flags={"SECRET": 1},
        time="SECRET (hidden)",
        add_clues="SECRET too (hidden)",
        party=[{"character": "Kira", "goal": "SECRET again"}, {"character": "SECRET ally", "status": "near"}],
        counters=[{"name": "SECRET", "add": 1}, {"name": "HP", "character": "SECRET watcher", "value": 5}],
        items=[
            {"name": "SECRET ring", "from": "Kira", "to": "Odo"},
            {"name": "SECRET map (hidden)", "to": "Kira"},
        ],
    )
    assert session.public == before
    assert {change["hidden"] for change in value["changed"] + later["changed"]} == {True}
    assert "goal: SECRET again (hidden)" in STATE_TOOL.render(await session.get_state())


async def test_revealing_a_fact_does_not_reveal_its_past(session):
    await session.set_state(flags={"heir": "Odo"})
    [change] = (await session.set_state(flags={"heir": "Kira"}, visibility="public"))["changed"]
    assert (change["old"], change["new"], change["hidden"]) == (None, "Kira", False)
    assert session.public["flags"] == {"heir": "Kira"}


async def test_a_list_sent_again_keeps_its_hidden_entries_hidden(session):
    await session.set_state(present=["Odo", "Spy (hidden)"])
    await session.set_state(present=["Spy", "Kira"])
    assert session.public["present"] == ["Kira"]


async def test_a_hidden_member_stays_hidden_after_leaving_the_party(session):
    await session.set_state(party=[{"character": "Spy (hidden)"}], present=["Spy"], initiative=["Spy"])
    await session.set_state(party=[{"character": "Spy", "remove": True}])
    assert (session.public["present"], session.public["initiative"]) == ([], [])


async def test_the_state_has_a_size_limit_and_is_read_in_pages(session):
    for batch in range(10):
        await session.set_state(add_clues=[f"clue {batch}.{index}" for index in range(500)])
    with pytest.raises(TooLarge):
        await session.set_state(time="Noon")
    assert "Call again with page 2" in STATE_TOOL.render(await session.get_state())


_scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text("ab ,x2(", max_size=5)
_keys = st.sampled_from(["name", "character", "value", "add", "max", "to", "from", "inventory", "hidden"])
_json = st.recursive(_scalars, lambda inner: st.lists(inner) | st.dictionaries(_keys, inner), max_leaves=6)


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from(sorted(StateArguments.model_fields)), _json, max_size=2))
async def test_any_arguments_are_applied_or_rejected_with_a_code(arguments):
    session = StateToolSession()
    try:
        value = await session.get_tool_value(STATE_TOOL, **arguments | {"action": "set"})
    except RpdError:
        assert not session.state.records["state"]
    else:
        assert len(value["changed"]) == len((await session.get_state())["facts"])
        assert STATE_TOOL.render(value)
