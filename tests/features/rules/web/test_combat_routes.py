"""The combat fragment, and result lines as text."""

import html
import json
import re

import openai
import pytest

from rpd.features.rules.result_lines import build_result_lines
from tests.features.rules.support import FIGHTER, Game
from tests.support.chat_client import ChatClient
from tests.support.client import TOKEN
from tests.support.model_server import build_tool_call
from tests.support.rules import ATTACK, capture_fight, create_campaign, resolve_actions, seat_player, start_fight

MARKUP_NAME = "<i>Ash</i> & 'Oak'"


async def fetch_fragment(game, *plan):
    async with game.rpd.request_raw("POST", f"/play/{game.id}/combat", json={"plan": plan}) as response:
        assert response.status == 200, await response.text()
        return await response.text()


def parse_options(fragment):
    options = [json.loads(html.unescape(text)) for text in re.findall(r'data-option="([^"]*)"', fragment)]
    return {option["label"]: option for option in options}


@pytest.fixture
async def fight(rpd):
    game = await create_campaign(rpd, "Brann", "Mira")
    await start_fight(game)
    return game


async def test_only_the_controller_of_the_current_character_gets_a_picker(fight):
    assert "Longsword" in parse_options(await fetch_fragment(fight))
    ana, ben = await seat_player(fight, "Ana", "Brann"), await seat_player(fight, "Ben", "Mira")
    fragments = [await fetch_fragment(viewer) for viewer in (ana, ben, fight)]
    assert ["combat-picker" in fragment for fragment in fragments] == [True, False, False]
    assert not [fragment for fragment in fragments if "/59" in fragment or "AC 11" in fragment]
    await fight.call_tool("update_encounter", action="end")
    assert await fetch_fragment(ana) == ""


async def test_a_plan_changes_nothing_and_is_cut_at_its_first_illegal_action(fight):
    before = await capture_fight(fight)
    assert "Longsword" in parse_options(await fetch_fragment(fight, ATTACK))
    fragment = await fetch_fragment(fight, *[ATTACK] * 3)
    assert 'data-planned-count="2"' in fragment
    assert "Longsword" not in parse_options(fragment)
    assert await capture_fight(fight) == before


async def test_a_plan_does_not_disclose_that_a_foe_would_die(rpd):
    game = await create_campaign(rpd)
    wizard = {"class": "wizard", "spells": ["Magic Missile", "Burning Hands"]}
    await game.call_tool("create_sheet", character="Mira", **wizard)
    await start_fight(game, "Mira")
    await resolve_actions(game, {"type": "damage", "target": "Ogre 1", "amount": 58})
    await game.call_tool("update_sheet", character="Mira", classes={"wizard": 1, "fighter": 2}, homebrew=True)
    assert parse_options(await fetch_fragment(game))["Burning Hands"]["field"] == "zone"
    missile = {"type": "cast", "actor": "Mira", "spell": "Magic Missile", "target": "Ogre 1"}
    fragment = await fetch_fragment(game, missile, {"type": "use", "actor": "Mira", "feature": "Action Surge"})
    assert 'data-planned-count="2"' in fragment
    assert [target["name"] for target in parse_options(fragment)["Unarmed Strike"]["targets"]] == ["Ogre 1", "Ogre 2"]


async def test_names_stay_text_in_the_strip_and_the_results(fight):
    await fight.call_tool("update_encounter", action="add", monsters=[{"name": MARKUP_NAME, "monster": "Rat"}])
    await resolve_actions(fight, {"type": "damage", "target": MARKUP_NAME, "amount": 0})
    story = (await fight.rpd.request_json("GET", f"/play/{fight.id}/story"))["html"]
    for page in (await fetch_fragment(fight), story):
        assert "<i>" not in page
        assert MARKUP_NAME in html.unescape(page)


def test_each_attack_is_one_line_with_its_own_dice():
    game = Game({"Ana": FIGHTER | {"level": 5, "equipment": ["Longsword"]}}, ["Ogre"])
    game.resolve("attack", "Ana", target="Ogre", weapon="Longsword", dice=[20, 4, 5])
    (line,) = build_result_lines(game.state.result.to_json(is_public=True))
    assert re.fullmatch(r"Ana critically hits Ogre · 2\d vs AC · 1\d slashing", line.text)
    assert [roll["dice"] for roll in line.rolls] == [[[20, 20]], [[8, 4], [8, 5]]]
    assert line.format_terminal_lines() == [(f"◆ {line.text}", "bold yellow")]


async def test_the_terminal_and_chat_clients_get_the_same_lines(fight, model):
    model.script = [build_tool_call("resolve_actions", {"actions": [ATTACK]}), "Steel rings."]
    async with openai.AsyncOpenAI(base_url=f"{fight.rpd.url}/v1", api_key=TOKEN) as client:
        reply = await ChatClient(client, model=f"campaign:{fight.id}").say("I attack.")
    (line,) = re.findall(r"Brann [\w ]+ Ogre 1 · \d+ vs AC(?: · \d+ slashing)?", reply)
    assert line in json.dumps(await fight.get("/story", terminal="true"), ensure_ascii=False)
