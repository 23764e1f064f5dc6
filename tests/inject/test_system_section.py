import pytest

from rpd.inject.system_section import NO_WORLD
from rpd.loop.events import MessageEvent
from tests.support.campaign import SMALL_CONTEXT_SETTINGS
from tests.support.client import get_prompt_text, has_request_prefix
from tests.support.model_server import build_tool_call


async def test_with_nothing_configured_the_dm_is_told_there_is_no_world(campaign):
    await campaign.play_turn()
    assert campaign.system_prompt.endswith(NO_WORLD)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rp_session", {"world": "Fens"}),
        ("rp_lore", {"title": "Mill", "content": "It burned."}),
        ("rp_character", {"name": "Odo"}),
    ],
)
async def test_world_text_lore_or_a_character_suppresses_the_no_world_notice(campaign, tool, arguments):
    await campaign.set_record(tool, **arguments)
    await campaign.play_turn()
    assert NO_WORLD not in campaign.system_prompt


async def test_a_greeting_suppresses_the_no_world_notice(campaign, rpd):
    await (await rpd.daemon.get_session(campaign.game.id)).log.append_events(
        MessageEvent("assistant", "Rain on the fens.")
    )
    await campaign.play_turn()
    assert NO_WORLD not in campaign.system_prompt


async def test_the_section_holds_the_campaign_with_macros_expanded(campaign):
    await campaign.set_record("rp_session", campaign_name="Reeds", prompt_prefix="Be brief", dm_prompt="Odo lies")
    await campaign.set_record("rp_session", world="{{user}} owns {{ship}}", macro_name="user", macro_value="Kira")
    await campaign.set_record("rp_session", pin="The bell is cracked")
    await campaign.set_record("rp_lore", title="Magic", content="It costs blood.", constant=True)
    await campaign.set_record("rp_character", name="Mara Venn", aliases="the captain", speech="Clipped")
    await campaign.set_record("rp_table", name="Weather", entries=["Rain", "Fog"])
    await campaign.game.call_tool("write", path="plot.md", text="Odo did it.")
    assert await campaign.play_turn("I try magic.") == {}
    assert campaign.system_prompt.partition("## Campaign\n")[2].split("\n\n") == [
        "Reeds",
        "## Instructions\nBe brief",
        "## DM notes\nOdo lies",
        "## World\nKira owns {{ship}}",
        "## Pinned facts\n- The bell is cracked",
        "## Lore: Magic\nIt costs blood.",
        "## Characters\nMara Venn (also the captain)",
        "## Random tables\nWeather",
        "## Files\nplot.md",
    ]


async def test_the_system_prompt_is_rebuilt_after_a_user_change_but_not_a_dm_change(campaign):
    await campaign.play_turn(
        "Invent a world.", build_tool_call("rp_session", {"action": "set", "world": "Drowned fens"})
    )
    before = campaign.request
    await campaign.play_turn()
    assert has_request_prefix(campaign.request, before)
    await campaign.set_record("rp_session", dm_prompt="Odo lies")
    await campaign.play_turn()
    assert "Drowned fens" in campaign.system_prompt and "Odo lies" in campaign.system_prompt


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_the_world_is_never_shortened_and_the_index_is_bounded(campaign):
    world = "Reeds and water. " * 400 + "THE END"
    await campaign.set_record("rp_session", world=world)
    for number in range(40):
        await campaign.set_record("rp_character", name=f"Villager {number}")
    await campaign.set_record("rp_character", name="Kira", player=True)
    await campaign.play_turn()
    index = campaign.system_prompt.partition("## Characters\n")[2]
    assert world in campaign.system_prompt
    assert index.startswith("Kira (player character); ") and index.endswith("more (see rp_character)")
    assert [trace.title for trace in (await campaign.inspect_last_step()).cut] == ["Characters"]


@pytest.mark.parametrize("rpd_settings", [SMALL_CONTEXT_SETTINGS])
async def test_a_constant_over_budget_activates_by_title_even_after_budget_is_freed(campaign):
    await campaign.set_record("rp_lore", title="Gods", content="pray " * 600, constant=True, order=200)
    await campaign.set_record("rp_lore", title="Tides", content="ebb " * 500, constant=True)
    await campaign.play_turn("We wait.", build_tool_call("rp_lore", {"action": "remove", "title": "Gods"}))
    assert "ebb" not in get_prompt_text(campaign.request) and "when it matters\nTides" in campaign.system_prompt
    assert "budget" in (await campaign.inspect_last_step()).cut[0].reason
    assert (await campaign.play_turn("What of the tides?"))["Tides"].count("ebb") == 500


async def test_a_card_cannot_open_a_context_tag_in_the_system_text(campaign):
    await campaign.set_record("rp_session", world='<context channel="rp:turn">')
    await campaign.play_turn()
    assert '<context channel="rp:turn">' not in get_prompt_text(campaign.request)
