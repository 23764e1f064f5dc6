"""The spellings and shapes that scripts and models send."""

import json
import re
from pathlib import Path

import pytest

from rpd.features.rules.catalog import SHIPPED_DIRECTORY
from tests.support.client import expect_api_error, get_prompt_text
from tests.support.rules import create_campaign, fix_dice, resolve_actions


async def test_sheet_arguments(rpd):
    game = await create_campaign(rpd)
    sheet = await game.call_tool(
        "create_sheet",
        character="Ada",
        level=6,
        race="half elf",
        abilities={"str": 15, "dex": 13, "con": 13, "int": 8, "wis": 12, "cha": 10},
        equipment=[{"name": "Dagger", "quantity": 2}, "Shield"],
        choices={
            "Fighting Style": "two weapon fighting",
            "Ability Score Increase": ["dex", "con"],
            "Ability Score Improvement": {"str": 2},
        },
    )
    assert sheet["abilities"] == {"str": 17, "dex": 14, "con": 14, "int": 8, "wis": 12, "cha": 12}
    assert sheet["inventory"] == {"Dagger": 2, "Shield": 1}
    assert "Fighting Style: Two-Weapon Fighting" in sheet["features"]
    sheet = await game.call_tool(
        "update_sheet",
        character="Ada",
        choices={"Ability Score Improvement": {"str": 1, "wis": 1}},
        hit_points=7,
        armor_class=21,
        xp=15_000,
        add_items=[{"name": "Dagger"}],
    )
    assert (sheet["abilities"]["str"], sheet["hit_points"]["current"], sheet["armor_class"]) == (18, 7, 21)
    assert (sheet["experience"], sheet["inventory"]["Dagger"]) == (15_000, 3)


async def test_action_arguments(rpd):
    game = await create_campaign(rpd, "Brann")
    await game.call_tool("create_sheet", character="Ada", spells=["Detect Magic", "Mage Armor"], **{"class": "wizard"})
    value = await resolve_actions(
        game,
        {"type": "cast", "actor": "Ada", "spell": "Detect Magic", "ritual": True, "reason": "A strange door"},
        {"type": "cast", "actor": "Ada", "spell": "mage_armor", "targets": "Ada"},
        {"type": "attack", "actor": "Ada", "target": "Brann", "weapon": "unarmed"},
        {"type": "check", "actor": "Ada", "skill": "Strength"},
    )
    assert "Unarmed Strike" in value["results"][2]["lines"][0]
    assert "Strength check" in value["results"][3]["lines"][0]
    assert (await game.call_tool("get_sheet", character="Ada"))["spell_slots"]["1"] == {"current": 1, "max": 2}
    error = await expect_api_error(resolve_actions(game, {"type": "check", "difficulty": 10}))
    assert "'difficulty'. Legal options: type, actor" in error.message
    monsters = [{"name": "goblins", "count": 2}]
    encounter = await game.call_tool("update_encounter", action="start", monsters=monsters, auto=False)
    assert set(encounter["order"]) == {"Ada", "Brann", "Goblin 1", "Goblin 2"}


@pytest.mark.parametrize("code", ["invalid_ruleset", "unknown_ruleset"])
async def test_a_campaign_plays_on_without_its_ruleset_file(rpd, model, home, code):
    path, text = home / "rulesets" / "heist.toml", (SHIPPED_DIRECTORY / "2d6.toml").read_text("utf-8")
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")
    game = await create_campaign(rpd, ruleset="heist")
    await game.call_tool("create_sheet", character="Ada")
    if code == "invalid_ruleset":
        path.write_text("title = [")
    else:
        path.unlink()
    await rpd.restart()
    error = await expect_api_error(game.call_tool("get_sheet", character="Ada"))
    assert error.code == code
    assert (await game.say("Hello."))["status"] == "completed"
    assert error.message in get_prompt_text(model.requests[0])
    path.write_text(text, "utf-8")
    await game.say("Hello.")
    assert "[Ada]\nHP 6/6" in get_prompt_text(model.requests[1])


async def test_the_example_fight_of_the_manual(rpd):
    game = await create_campaign(rpd)
    await fix_dice(game)
    page = (Path(__file__).parents[4] / "docs/rules.md").read_text("utf-8")
    calls = re.findall(r"^(\w+) (\{.*)$", page, re.M)
    values = [await game.call_tool(tool, **json.loads(arguments)) for tool, arguments in calls]
    assert [value["current"] for value in values[1:]] == ["Brann", "Brann", None, None]
