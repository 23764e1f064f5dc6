import pytest

from rpd.errors import RpdError
from rpd.tools.random import RANDOM_TOOL
from rpd.tools.tables import TABLE_TOOL
from tests.support.in_memory_session import InMemorySession


@pytest.fixture
async def session():
    session = InMemorySession()
    await session.call_tool(TABLE_TOOL, action="set", name="Weather", entries=["1-3: Rain", "Sun"], dice=None)
    return session


async def render_call(session, **arguments):
    return TABLE_TOOL.render(await session.get_tool_value(TABLE_TOOL, **arguments))


async def test_tables_are_listed_replaced_and_removed_by_name_in_any_case(session):
    assert await render_call(session, action="list") == "Weather (1d4, entries: 2)"
    assert await render_call(session, action="list", name="weather") == "Weather (1d4, entries: 2)\n1-3: Rain\n4: Sun"
    assert (
        await render_call(session, action="set", name="WEATHER", entries=[7]) == "Replaced WEATHER (1d1, entries: 1)."
    )
    assert await render_call(session, action="roll", name="Weather") == "WEATHER: 1d1 [1] = 1: 7"
    assert await render_call(session, action="remove", name="Weather") == "Removed WEATHER."
    assert await render_call(session, action="list") == "There are no tables."


async def test_a_table_roll_shares_the_dice_sequence_of_rp_random(session):
    table_result = await session.get_tool_value(TABLE_TOOL, action="roll", name="Weather", count=20)
    random_result = await InMemorySession().get_tool_value(RANDOM_TOOL, dice="1d4", count=20)
    expected = ["Sun" if roll["total"] == 4 else "Rain" for roll in random_result["rolls"]]
    assert [roll["result"] for roll in table_result["rolls"]] == expected
    assert (await session.get_tool_value(RANDOM_TOOL, dice="d6"))["position"] == 20


async def test_entries_accept_the_objects_that_list_returns(session):
    listing = await session.get_tool_value(TABLE_TOOL, action="list", name="Weather")
    for entries in (listing["entries"], [{"range": "1-3", "text": "Rain"}, {"range": 4, "text": "Sun"}]):
        await session.call_tool(TABLE_TOOL, action="set", name="Weather", entries=entries)
        assert await session.get_tool_value(TABLE_TOOL, action="list", name="Weather") == listing


async def test_a_long_listing_is_truncated_with_a_note(session):
    await session.call_tool(TABLE_TOOL, action="set", name="Names", entries=["Mara Venn"] * 2_000)
    assert (await render_call(session, action="list", name="Names")).endswith("too long to list)")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ({"action": "roll", "name": "Loot"}, "No table is named 'Loot'. The tables are: Weather"),
        ({"action": "remove"}, "Give the table's name"),
        ({"action": "roll", "name": "Weather", "dice": "d20"}, 'Only "set" takes'),
        ({"action": "set", "entries": ["Rain"]}, "needs a name"),
        ({"action": "set", "name": "Weather", "entries": ["1: Rain", "3: Sun"]}, "no entry for 2"),
        ({"name": "Weather"}, "action: Field required"),
    ],
)
async def test_an_invalid_call_raises_an_actionable_error(session, arguments, expected_message):
    with pytest.raises(RpdError, match=expected_message):
        await session.call_tool(TABLE_TOOL, **arguments)
