"""A hidden character's facts stay hidden until a call reveals the character."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rpd.errors import NotFound
from rpd.game.state.views import build_public_view
from rpd.game.state.visibility_markers import parse_visibility_marker
from rpd.loop.records import Change
from rpd.tools.characters import CHARACTER_TOOL
from rpd.tools.state import STATE_TOOL, build_game_state
from tests.support.bundles import download_export, restore_bundle
from tests.support.client import get_prompt_text
from tests.support.in_memory_session import InMemorySession
from tests.support.model_server import build_tool_call
from tests.support.seats import invite_player

ASSASSIN_FACTS = {
    "counters": {"name": "HP", "character": "Assassin", "value": 9},
    "items": {"name": "poison", "to": "Assassin"},
}
HIDING_CALLS = [
    {"present": ["Odo", "Assassin (hidden)"]},
    {"initiative": ["Assassin (hidden)"]},
    {"party": {"character": "Assassin (hidden)"}},
    {"others": {"character": "Assassin (hidden)"}},
    {"others": {"character": "Assassin (hidden)", "status": "Waiting"}},
]
LATER_CALLS = [
    (STATE_TOOL, ASSASSIN_FACTS),
    (STATE_TOOL, {"present": ["Mara"]}),
    (STATE_TOOL, {"present": ["Assassin"]}),
    (STATE_TOOL, {"initiative": ["Assassin", "Mara"]}),
    (STATE_TOOL, {"initiative": []}),
    (STATE_TOOL, {"party": {"character": "Assassin"}}),
    (STATE_TOOL, {"party": {"character": "Assassin", "inventory": "poison"}}),
    (STATE_TOOL, {"party": {"character": "Assassin", "remove": True}}),
    (STATE_TOOL, {"others": {"character": "Assassin"}}),
    (STATE_TOOL, {"others": {"character": "Assassin", "add_conditions": "poisoned"}}),
    (STATE_TOOL, {"items": {"name": "poison", "from": "Assassin", "to": "Mara"}}),
    (CHARACTER_TOOL, {"name": "Assassin"}),
    (CHARACTER_TOOL, {"name": "Assassin", "new_name": "Assassin Vex", "aliases": ["Assassin"]}),
]


async def set_state(session, **arguments):
    return await session.get_tool_value(STATE_TOOL, action="set", **arguments)


def get_public_view(session):
    return build_public_view(build_game_state(session.state.records))


def contains_secret(value):
    return any(word in json.dumps(value) for word in ("Assassin", "poison"))


async def test_a_player_does_not_see_a_hidden_character_who_left_the_scene(game, model):
    player = await invite_player(game, "Wren")
    model.script = [
        [build_tool_call("rp_state", {"action": "set", "present": ["Odo", "Assassin (hidden)"], **ASSASSIN_FACTS})],
        [build_tool_call("rp_state", {"action": "set", "present": ["Mara"]})],
        "Mara enters.",
    ]
    await game.say("I wait.")
    state = await player.call_tool("rp_state", action="get")
    assert state["present"] == ["Mara"] and not contains_secret(state)
    await game.say("I look around.")
    assert "inventory: poison (hidden)" in get_prompt_text(model.requests[-1])
    await game.call_tool("rp_state", action="set", present=["Assassin (public)"])
    [row] = (await player.call_tool("rp_state", action="get"))["others"]
    assert (row["inventory"][0]["name"], row["counters"][0]["value"]) == ("poison", 9)


async def test_a_bundle_keeps_a_character_without_facts_hidden(rpd, game):
    await game.call_tool("rp_state", action="set", present=["Assassin (hidden)"])
    await game.call_tool("rp_state", action="set", present=[])
    restored = await restore_bundle(rpd, await download_export(game))
    value = await restored.call_tool("rp_state", action="set", **ASSASSIN_FACTS)
    assert [change["hidden"] for change in value["changed"]] == [True, True]


@settings(max_examples=200, derandomize=True)
@given(
    st.sampled_from(HIDING_CALLS),
    st.lists(st.tuples(st.sampled_from(LATER_CALLS), st.sampled_from(["model", "person"])), max_size=8),
)
async def test_only_an_explicit_call_reveals_a_character(hiding_call, later_calls):
    session = InMemorySession()
    await set_state(session, **hiding_call)
    for (tool, arguments), actor in later_calls:
        try:
            value = await session.get_tool_value(tool, actor=actor, action="set", **arguments)
        except NotFound:
            continue
        assert not contains_secret(get_public_view(session))
        if tool is STATE_TOOL:
            assert not contains_secret([change for change in value["changed"] if not change["hidden"]])
    await set_state(session, counters={"name": "Luck", "character": "Assassin", "value": 1})
    assert not contains_secret(get_public_view(session))
    await set_state(session, others={"character": "Assassin (public)"})
    assert "Luck" in json.dumps(get_public_view(session)["others"])


@pytest.mark.parametrize("facts", [{}, ASSASSIN_FACTS])
async def test_a_character_stays_hidden_after_a_rename_and_the_removal_of_the_card(facts):
    session = InMemorySession()
    await set_state(session, present=["Assassin (hidden)"], **facts)
    await set_state(session, present=[])
    await session.call_tool(CHARACTER_TOOL, action="set", name="Assassin", new_name="Vex")
    await session.call_tool(CHARACTER_TOOL, action="remove", name="Vex")
    value = await set_state(session, present=["Vex"], items={"name": "knife", "to": "Vex"})
    assert get_public_view(session) == get_public_view(InMemorySession())
    assert '"Vex (public)"' in STATE_TOOL.render(value)


async def test_an_alias_does_not_reveal_a_hidden_characters_facts_on_a_members_sheet():
    session = InMemorySession()
    await set_state(session, party={"character": "Odo", "inventory": "oar"})
    expected = get_public_view(session)
    await set_state(session, present=["Assassin (hidden)"], **ASSASSIN_FACTS)
    await session.call_tool(CHARACTER_TOOL, action="set", name="Odo", aliases=["Assassin"])
    assert get_public_view(session) == expected


async def test_records_without_owner_hidden_stay_hidden_and_are_not_rewritten():
    session = InMemorySession()
    await set_state(session, present=["Assassin (hidden)"], **ASSASSIN_FACTS)
    session.state.records = session.state.records.apply_changes(
        Change("state", key, {name: value for name, value in record.items() if name != "owner_hidden"})
        for key, record in session.state.records["state"].items()
    )
    assert len((await session.call_tool(STATE_TOOL, action="set", time="Noon")).changes) == 1
    await set_state(session, present=["Mara"])
    assert not contains_secret(get_public_view(session))


async def test_hidden_and_public_conditions_are_independent():
    session = InMemorySession()
    await set_state(session, party={"character": "Kira"})
    await set_state(session, party={"character": "Kira", "add_conditions": ["wet", "poisoned (hidden)"]})
    await set_state(session, party={"character": "Kira", "add_conditions": ["cold", "poisoned"]})
    assert get_public_view(session)["party"][0]["conditions"] == "wet, cold"
    await set_state(session, actor="person", party={"character": "Kira", "conditions": "dry", "hidden": False})
    assert (await session.get_tool_value(STATE_TOOL, action="get"))["party"][0]["conditions"] == "dry, poisoned"
    assert not contains_secret(get_public_view(session))


async def test_a_character_revealed_in_a_whispered_turn_stays_hidden_from_other_players(game, model):
    wren, bram = await invite_player(game, "Wren"), await invite_player(game, "Bram")
    await game.call_tool("rp_state", action="set", present=["Assassin (hidden)"])
    await game.call_tool("rp_state", action="set", present=[])
    model.script = [[build_tool_call("rp_state", {"action": "set", "present": ["Assassin (public)"]})], "You see him."]
    await wren.say("I search the rafters.", whisper=True)
    await game.say("I wait.")
    assert "Assassin: known only to Wren" in get_prompt_text(model.requests[-1])
    assert (await wren.call_tool("rp_state", action="get"))["present"] == ["Assassin"]
    assert not contains_secret(await bram.call_tool("rp_state", action="get"))


@pytest.mark.parametrize(
    "marked_name",
    [
        "Assassin（hidden）",
        "Assassin（隐藏）",
        "Assassin【隱藏】",
        "Assassin [hidden]",
        "[Hidden] Assassin",
        "Assassin (hidden, on the roof)",
        "Assassin (on the roof; hidden) ",
    ],
)
async def test_each_form_of_the_hidden_marker_hides_the_character(game, marked_name):
    await game.call_tool("rp_state", action="set", present=["Odo", marked_name])
    await game.call_tool("rp_state", action="set", **ASSASSIN_FACTS)
    player = await invite_player(game, "Ana")
    assert (await game.call_tool("rp_state", action="get"))["present"] == ["Odo", "Assassin"]
    assert "Assassin" not in json.dumps([await player.call_tool("rp_state", action="get"), await player.get_story()])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a dagger (hidden, in a boot)", ("a dagger (in a boot)", True)),
        ("匕首（隐藏，靴子里）", ("匕首（靴子里）", True)),
        ("刺客（公开）", ("刺客", False)),
        ("a door (no longer hidden)", ("a door (no longer hidden)", None)),
        ("baths (public) and a hidden door", ("baths (public) and a hidden door", None)),
    ],
)
def test_a_marker_is_removed_and_other_text_is_retained(text, expected):
    assert parse_visibility_marker(text) == expected
