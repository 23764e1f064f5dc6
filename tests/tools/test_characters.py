import pytest

from rpd.errors import Conflict, Invalid, NotFound
from rpd.tools.characters import CHARACTER_TOOL
from rpd.tools.state import STATE_TOOL
from tests.support.in_memory_session import InMemorySession


@pytest.fixture
async def session():
    session = InMemorySession()
    await save_character(session, name="Mara Venn", aliases="the captain, 船长", speech="Clipped")
    return session


async def save_character(session, **arguments):
    return await session.call_tool(CHARACTER_TOOL, action="set", **arguments)


async def add_to_scene(session, name):
    counters = [{"name": "HP", "character": name, "value": 9}]
    party = [{"character": name, "inventory": "coin"}]
    await session.call_tool(STATE_TOOL, action="set", present=[name], party=party, counters=counters)


async def get_scene_members(session):
    state = await session.get_tool_value(STATE_TOOL, action="get")
    return state["present"], [(row["character"], row["counters"][0]["value"]) for row in state["party"]]


@pytest.mark.parametrize("name", ["the captain", "The  Captain", "captain", "船长", "ＭＡＲＡ VENN"])
async def test_an_alias_updates_the_existing_character(session, name):
    await save_character(session, name=name, appearance="Tall")
    [row] = (await session.get_tool_value(CHARACTER_TOOL, action="list"))["characters"]
    card = await session.get_tool_value(CHARACTER_TOOL, action="get", name=name)
    assert (row["name"], card["appearance"], card["speech"]) == ("Mara Venn", "Tall", "Clipped")


async def test_an_alias_resolves_to_the_same_character_in_the_state(session):
    await add_to_scene(session, "the captain")
    await add_to_scene(session, "Mara Venn")
    assert await get_scene_members(session) == (["Mara Venn"], [("Mara Venn", 9)])


async def test_a_rename_keeps_the_id_and_the_state_and_changes_only_the_card(session):
    await add_to_scene(session, "Mara Venn")
    before = await session.get_tool_value(CHARACTER_TOOL, action="get", name="Mara Venn")
    outcome = await save_character(session, name="the captain", new_name="Mara Stone")
    assert (outcome.value["id"], len(outcome.changes)) == (before["id"], 1)
    assert await get_scene_members(session) == (["Mara Stone"], [("Mara Stone", 9)])


async def test_a_former_name_can_be_reused_after_a_rename(session):
    renamed = await save_character(session, name="Mara Venn", new_name="Mara Stone")
    await add_to_scene(session, "Mara Venn")
    created = await save_character(session, name="Mara Venn")
    assert created.value["created"] and created.value["id"] != renamed.value["id"]
    assert await get_scene_members(session) == (["Mara Venn"], [("Mara Venn", 9)])


async def test_a_new_alias_merges_the_state_recorded_under_it(session):
    await add_to_scene(session, "Mara Venn")
    unmatched_result = await session.get_tool_value(STATE_TOOL, action="set", items={"name": "coin", "to": "Mara"})
    assert "If it is Mara Venn, add the alias" in STATE_TOOL.render(unmatched_result)
    await save_character(session, name="Mara Venn", aliases=["Mara"])
    await save_character(session, name="Mara Venn", aliases=[], new_name="Stone")
    state = await session.get_tool_value(STATE_TOOL, action="get")
    assert (state["party"][0]["inventory"], state["others"]) == ([{"name": "coin", "quantity": 2}], [])


async def test_removing_a_card_leaves_the_row_under_its_last_name(session):
    await add_to_scene(session, "Mara Venn")
    await save_character(session, name="Mara Venn", new_name="Mara Stone")
    await session.call_tool(CHARACTER_TOOL, action="remove", name="船长")
    await add_to_scene(session, "Mara Stone")
    assert await get_scene_members(session) == (["Mara Stone"], [("Mara Stone", 9)])


@pytest.mark.parametrize("edit", [{"aliases": ["Captain"]}, {"new_name": "mara venn"}])
async def test_two_characters_cannot_share_a_name(session, edit):
    with pytest.raises(Conflict, match="already means Mara Venn"):
        await save_character(session, name="Odo", **edit)


async def test_an_id_with_a_name_renames_and_an_empty_string_clears(session):
    id = (await session.get_tool_value(CHARACTER_TOOL, action="get", name="船长"))["id"]
    outcome = await save_character(session, id=id, name="Stone", speech="")
    assert CHARACTER_TOOL.render(outcome.value) == "Updated Stone: name, speech."


async def test_a_missing_or_unknown_name_raises_an_actionable_error(session):
    with pytest.raises(NotFound, match="There are: Mara Venn"):
        await session.call_tool(CHARACTER_TOOL, action="get", name="Odo")
    with pytest.raises(Invalid, match="needs the character's name"):
        await save_character(session, speech="Loud")


async def test_a_large_card_is_stored_in_full_and_read_in_pages(session):
    description = "salt " * 20_000 + "END"
    await save_character(session, name="Odo", description=description)
    first, last = [
        await session.get_tool_value(CHARACTER_TOOL, action="get", name="Odo", page=page) for page in (1, 26)
    ]
    assert first["description"] == description
    assert len(CHARACTER_TOOL.render(first)) < 4_200
    assert CHARACTER_TOOL.render(last).endswith("END\n(Page 26 of 26.)")
