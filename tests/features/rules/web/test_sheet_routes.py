import copy
import random

import pytest

from rpd.features.rules.catalog import RulesetCatalog
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.storage import COLLECTIONS, load_state
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.web.sheet_views import build_sheet_view
from rpd.web.assets import WebAssets
from rpd.web.i18n import load_translator
from tests.support.chat_client import ChatClient, client, list_games  # noqa: F401
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.command import run_cli
from tests.support.rules import create_campaign, resolve_actions, seat_player, start_fight

TRANSLATOR = load_translator("en", (WebAssets("rpd.features.rules"),))


async def fetch_page(game, path, **parameters):
    async with game.rpd.request_raw("GET", f"/play/{game.id}{path}", params=parameters) as response:
        return response.status, await response.text()


async def test_a_player_edits_only_their_own_sheet_and_gets_no_number_of_a_foe(rpd):
    game = await create_campaign(rpd, "Brann", "Mira")
    ana = await seat_player(game, "Ana", "Mira")
    await start_fight(game)

    (_, own_page), (_, ally_page) = await fetch_page(ana, "/sheet"), await fetch_page(ana, "/sheet", character="brann")
    assert "<h1>Mira</h1>" in own_page
    assert ("Unequip" in own_page, "overrides" in own_page, "data-endpoint" in ally_page) == (True, False, False)
    assert (await ana.get("/sheet"))["lines"][0] == "Mira · Human · Fighter 10 (Champion)"

    assert "Hit points 59 / 59" in (await game.get("/sheet", character="Ogre 1"))["lines"][1]
    assert (await fetch_page(game, "/sheet", character="Ogre 1"))[0] == 200
    assert (await fetch_page(ana, "/sheet", character="Ogre 1"))[0] == 400
    assert (await expect_api_error(ana.get("/sheet", character="Ogre 1"))).code == "unknown_character"
    assert (await fetch_page(ana, "/panel/party"))[1].count('class="party-card"') == 2


@pytest.mark.parametrize(
    ("ruleset", "arguments"),
    [
        ("5e", {"class": "warlock", "level": 3, "equipment": ["Dagger", "Ring of Protection"]}),
        ("percentile", {}),
        ("2d6", {}),
    ],
)
async def test_the_daemon_accepts_the_updates_rolls_and_rests_of_a_sheet(rpd, tmp_path, ruleset, arguments):
    game = await create_campaign(rpd, ruleset=ruleset)
    await game.call_tool("create_sheet", character="Ada", **arguments)
    assert "<h1>Ada</h1>" in (await fetch_page(game, "/sheet"))[1]
    for group in build_view(tmp_path, ruleset, arguments).groups:
        for field in group.fields[:3]:
            for command in field.commands:
                if command.path == "/ops/update_sheet":
                    await game.post(command.path, fill_body(command))
                elif command.body["actions"][0]["type"] in ("check", "save", "rest") and not command.inputs:
                    assert (await resolve_actions(game, *command.body["actions"]))["results"][0]["lines"]


def build_view(directory, ruleset, arguments):
    records = {name: {} for name in COLLECTIONS}
    state = load_state(RulesetCatalog(directory).get_ruleset(ruleset), records, Dice(random.Random(0).randrange))
    state.add_creature(creature := state.ruleset.create_character(state, "Ada", arguments))
    return build_sheet_view(state, creature, TRANSLATOR)


def fill_body(command):
    body = copy.deepcopy(command.body)
    for control in command.inputs:
        parent = body
        for key in control.path[:-1]:
            parent = parent.setdefault(key, {})
        default = "Torch" if control.kind == "text" else control.placeholder
        parent[control.path[-1]] = default if control.value is None else control.value
    return body


@pytest.mark.parametrize("class_name", load_table("classes"))
def test_each_breakdown_adds_up_to_its_value(tmp_path, class_name):
    view = build_view(tmp_path, "5e", {"class": class_name, "level": 20, "race": "half-orc"})
    fields = [field for group in view.groups for field in group.fields if field.breakdown]
    assert len(fields) > 15
    assert [sum(field.breakdown.values()) for field in fields] == [int(field.value.split()[-1]) for field in fields]


async def test_the_terminal_prints_the_sheet(rpd, model):
    game = await create_campaign(rpd, "Brann")
    output = await run_cli("play", game.id, input_text="/sheet\n/sheet Zed\n")
    assert "Hit points 84 / 84; Armour class 17" in output
    assert "Zed" in output
    assert model.requests == []


async def test_a_chat_client_gets_the_sheet_with_no_model_request_and_no_story_entry(rpd, client, model):  # noqa: F811
    chat = ChatClient(client)
    await chat.say("Hello.")
    await chat.say("/sheet")
    assert len(model.requests) == 2, "a free-form campaign has no such command"
    (game,) = await list_games(rpd)
    await game.call_tool("rp_session", action="set", ruleset="5e")
    assert "has a sheet yet" in await chat.say("/sheet")
    await game.call_tool("create_sheet", character="*Brann*")

    assert r"\*Brann\* · Human · Fighter 1" in await chat.say("/Sheet")
    assert len(model.requests) == 2
    await chat.say("Onwards.")
    assert "Armour class" not in get_prompt_text(model.requests[-1])
    messages = (await game.get("/messages"))["messages"]
    assert [message["text"] for message in messages if message["role"] == "player"] == ["Hello.", "/sheet", "Onwards."]


async def test_a_dying_character_and_a_transformed_one_have_a_sheet(rpd):
    game = await create_campaign(rpd, "Brann")
    await game.call_tool("create_sheet", character="Ivy", level=2, **{"class": "druid"})
    wild_shape = {"type": "use", "actor": "Ivy", "feature": "Wild Shape"}
    await resolve_actions(game, wild_shape, {"type": "damage", "target": "Brann", "amount": 84})
    text = "\n".join((await game.get("/sheet"))["lines"])
    assert "Status Dying (Successes 0, failures 0)" in text
    assert "Attacks: Bite +4" in text
    assert "Revert Form" in (await fetch_page(game, "/sheet", character="Ivy"))[1]
