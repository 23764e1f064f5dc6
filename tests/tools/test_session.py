import pytest

from rpd.errors import Invalid, NotFound, TooLarge
from rpd.game.setting import MAX_PINS
from rpd.tools.session import SESSION_TOOL
from tests.support.in_memory_session import InMemorySession


@pytest.fixture
async def session():
    session = InMemorySession()
    await update_setting(session, world="Fens", dm_prompt="Be grim", macro_name="{{Ship}}", macro_value="Heron")
    await update_setting(session, pin="Odo owes Kira 40 crowns")
    return session


async def update_setting(session, action="set", **arguments):
    await session.call_tool(SESSION_TOOL, action=action, **arguments)
    return await session.get_tool_value(SESSION_TOOL, action="get")


async def test_a_partial_update_preserves_other_fields(session):
    assert await update_setting(session, campaign_name="Reeds", dm_prompt="") == {
        "campaign_name": "Reeds",
        "prompt_prefix": "",
        "dm_prompt": "",
        "world": "Fens",
        "macros": {"ship": "Heron"},
        "pins": ["Odo owes Kira 40 crowns"],
    }


async def test_a_set_names_only_what_it_changed(session):
    value = await session.get_tool_value(SESSION_TOOL, action="set", world="Fens", macro_name="ship", macro_value=7)
    assert SESSION_TOOL.render(value) == "Changed: {{ship}}."


async def test_clear_removes_only_the_named_fields(session):
    after = await update_setting(session, "clear", macro_name="ship", world="")
    assert (after["macros"], after["world"], after["dm_prompt"]) == ({}, "", "Be grim")


async def test_clear_without_arguments_removes_texts_and_keeps_macros_and_pins(session):
    after = await update_setting(session, "clear")
    assert SESSION_TOOL.render(after) == "{{ship}} = Heron\npinned: Odo owes Kira 40 crowns"


@pytest.mark.parametrize("partial_macro", [{"macro_name": "ship"}, {"macro_value": "Tern"}])
async def test_a_macro_requires_both_name_and_value(session, partial_macro):
    with pytest.raises(Invalid, match="macro_name with macro_value"):
        await update_setting(session, **partial_macro)


async def test_unpin_requires_a_unique_substring(session):
    await update_setting(session, pin="Odo fears water")
    with pytest.raises(Invalid, match="Several"):
        await update_setting(session, unpin="odo")
    with pytest.raises(NotFound, match="Odo fears water"):
        await update_setting(session, unpin="dragon")
    assert (await update_setting(session, unpin="40 CROWNS", pin="Odo has paid"))["pins"] == [
        "Odo fears water",
        "Odo has paid",
    ]


async def test_pins_have_a_limit(session):
    for number in range(MAX_PINS - 1):
        await session.call_tool(SESSION_TOOL, action="set", pin=f"fact {number}")
    with pytest.raises(TooLarge):
        await update_setting(session, pin="one more")
