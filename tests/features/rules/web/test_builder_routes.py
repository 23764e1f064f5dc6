"""The builder's routes: what a player may create and level up, rolled scores, and sheet files."""

import asyncio
import json
import re

import pytest

from tests.support.bundles import download_export
from tests.support.rules import create_campaign, fix_dice, seat_player, start_fight, verify_bundle
from tests.support.seats import invite_player

WIZARD = {"class": "wizard", "race": "elf"}
FIRST_LEVEL_SPELLS = ["Shield", "Sleep", "Alarm", "Grease", "Jump", "Identify", "Fog Cloud"]
ILLEGAL_FIELDS = [
    ({"level": 2}, "the party's level is 1"),
    ({"experience": 299}, "experience exceeds 0"),
    ({"gold": 16}, "gold exceeds 15"),
    ({"overrides": {"armor_class": 30}}, "overrides is set"),
    ({"custom_items": {"Ember": {"base": "shortsword", "bonus": 1}}}, "custom_items is set"),
    ({"homebrew": True}, "homebrew is set"),
    ({"abilities": {"int": 18}, "ability_method": "rolled"}, "rolled scores"),
    ({"abilities": dict.fromkeys(("str", "dex", "con", "int", "wis", "cha"), 15)}, "27-point buy"),
    ({"equipment": ["Quarterstaff", "Dagger"]}, "starting kit"),
    ({"equipment": ["Wand", "Orb"]}, "starting kit"),
    ({"equipment": ["+1 quarterstaff"]}, "starting kit"),
    ({"spells": FIRST_LEVEL_SPELLS}, "spells exceeds the limit by 1"),
]


async def call_builder(client, suffix="", method="POST", **options):
    """Return the status and the text of the response."""
    async with client.rpd.request_raw(method, f"/play/{client.id}/builder{suffix}", **options) as response:
        return response.status, await response.text()


async def submit_draft(client, **body):
    status, text = await call_builder(client, json=body)
    assert status == 200, text


async def get_sheet(game, name="Mira"):
    return await game.call_tool("get_sheet", character=name)


async def create_table(rpd, *characters, ruleset="5e"):
    game = await create_campaign(rpd, *characters, ruleset=ruleset)
    return game, await seat_player(game, "Ann", "Mira")


async def test_a_player_imports_only_a_legal_character_for_their_own_seat(rpd):
    game, player = await create_table(rpd)
    for fields, expected_cause in ILLEGAL_FIELDS:
        status, text = await call_builder(player, "/import", json=WIZARD | fields)
        assert (status, expected_cause in text) == (403, True), (fields, text)
    await call_builder(player, "/import?character=Other", json=WIZARD | {"ability_method": "rolled"})
    assert sorted((await get_sheet(game))["export"]["abilities"].values()) == [8, 10, 12, 13, 14, 15]
    status, text = await call_builder(player, "/import?character=Other", json=WIZARD)
    assert (status, "duplicate_creature" in text) == (400, True)
    assert (await call_builder(game, "/import?character=Hero", json=WIZARD | {"gold": 900, "level": 9}))[0] == 200


async def test_a_rejected_sheet_does_not_name_the_character_of_a_seat(rpd):
    game = await create_campaign(rpd)
    player = await invite_player(game, "Ann")
    assert (await call_builder(player, "/import?character=Rich", json=WIZARD | {"gold": 99}))[0] == 403
    await submit_draft(player, character="Mira", ready_made="healer", fills_pending=True)
    assert (await player.get("/seat"))["character"] == "Mira"


async def test_a_draft_cannot_exceed_the_limits_of_a_player(rpd):
    game, player = await create_table(rpd, "Brann")
    values = {"class": ["wizard"], "level": ["20"], "method": ["manual"], "score.wizard.manual.int": ["20"]}
    values |= {"skills:x": ["arcana", "history", "medicine", "stealth", "unknown"], "spells:x": ["wish"]}
    await submit_draft(player, values=values)
    export = (await get_sheet(game))["export"]
    assert (export["classes"], export["abilities"]["int"], export["spells"]) == ({"wizard": 10}, 15, [])
    assert export["skills"] == ["arcana", "history", "insight", "religion"]


async def test_scores_are_rolled_once_with_the_audited_dice(rpd, model, tmp_path):
    game, player = await create_table(rpd)
    model.script = ["It begins."]
    await game.say("Begin.")
    await asyncio.gather(call_builder(player, "/roll"), call_builder(player, "/roll"))
    (roll,) = [item for item in (await game.get("/story"))["items"] if item.get("tool") == "roll_ability_scores"]
    faces = [face for _, face in roll["value"]["dice_sequence"]["faces"]]
    expected_scores = sorted(sum(sorted(faces[index : index + 4])[1:]) for index in range(0, 24, 4))
    result = await verify_bundle(tmp_path, await download_export(game))
    assert result.output.endswith("Verified 1 of 1 roll.\n")
    await game.rewind(0)
    await fix_dice(game)  # A second roll would otherwise repeat the first.
    await call_builder(player, "/roll")
    await submit_draft(player, values={"method": ["rolled"], "score.fighter.rolled.str": ["19"]})
    assert sorted((await get_sheet(game))["export"]["abilities"].values()) == expected_scores


async def test_a_player_levels_up_only_their_own_character_and_only_with_the_experience(rpd):
    game, player = await create_table(rpd)
    await submit_draft(player, ready_made="scholar", fills_pending=True)
    await game.call_tool("create_sheet", character="Brann", level=1, experience=300)
    await game.call_tool("update_sheet", character="Mira", leveling="milestone")
    before = (await get_sheet(game))["export"]
    body = {"level_up": "Mira", "current_level": 1, "values": {"spells:x": ["jump", "grease", "alarm", "fireball"]}}
    assert "level_up_unavailable" in (await call_builder(player, json=body))[1]
    assert "not_your_character" in (await call_builder(player, json=body | {"level_up": "Brann"}))[1]
    await game.call_tool("update_sheet", character="Mira", experience=900)
    _, html = await call_builder(player, "/preview", json={"level_up": "Mira"})
    assert set(re.findall(r'<input [^>]*name="([^"]+)"', html)) == {
        "class",
        "spells:Spellbook",
        "prepared_spells:Wizard prepared spells",
    }
    await submit_draft(player, **body)
    assert "level_changed" in (await call_builder(player, json=body))[1]
    after = (await get_sheet(game))["export"]
    assert (after["classes"], after["spells"]) == ({"wizard": 2}, [*before["spells"], "jump", "grease"])
    await start_fight(game, "Mira", surprised=["foes"])
    assert "level_up_in_encounter" in (await call_builder(player, json=body | {"current_level": 2}))[1]


async def test_the_character_of_a_solo_host_becomes_that_of_their_seat(rpd):
    game = await create_campaign(rpd, "Brann")
    await submit_draft(game, character="Ida", is_own=True, fills_pending=True)
    player = await invite_player(game, "Ann")
    assert (await game.get("/seat"))["character"] == "Ida"
    assert (await call_builder(player, "/take", json={"character": "Ida"}))[0] == 400
    assert (await call_builder(game, "/take", json={"character": "Brann"}))[0] == 200
    assert (await call_builder(player, "/take", json={"character": "Ida"}))[0] == 200
    assert [seat["character"] for seat in (await game.get("/table"))["table"]["people"]] == ["Brann", "Ida"]


@pytest.mark.parametrize(("ruleset", "build"), [("5e", "burglar"), ("percentile", "doctor"), ("2d6", "mystic")])
async def test_an_exported_sheet_imports_unchanged_in_every_encoding(rpd, ruleset, build):
    game, player = await create_table(rpd, ruleset=ruleset)
    await submit_draft(player, ready_made=build, fills_pending=True)
    _, text = await call_builder(player, "/export?character=mira", "GET")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        other_game, other_player = await create_table(rpd, ruleset=ruleset)
        assert (await call_builder(other_player, "/import", data=text.replace("\n", "\r\n").encode(encoding)))[0] == 200
        assert await get_sheet(other_game) == await get_sheet(game)


async def test_an_invalid_file_gets_its_cause(rpd):
    game = await create_campaign(rpd)
    for data, expected_cause in [
        (b" ", "is empty"),
        (b'{\r\n"class": }', "line 2, column 10"),
        (b'{"class": "\xe9"}', "not UTF-8"),
        (b'{"background": "\\ud800"}', "not UTF-8"),
        (b"[]", "JSON object"),
        (b" " * 300_000, "exceeds 256 KB"),
        (b'{"class": "pirate"}', "Unknown class 'pirate'"),
        (b'{"level": "high"}', "level"),
        (b'{"colour": 1}', "colour"),
    ]:
        status, text = await call_builder(game, "/import?character=Ida", data=data)
        assert (status, expected_cause in json.loads(text)["error"]["message"]) == (400, True), text


async def test_a_player_keeps_to_the_definition_of_a_toml_ruleset(rpd):
    _, player = await create_table(rpd, ruleset="percentile")
    for fields, expected_cause in [
        ({"gold": 99_999}, "gold exceeds"),
        ({"equipment": ["Tank"]}, "Tank"),
        ({"skills": {"Juggling": 1}}, "Juggling"),
        ({"abilities": {"Body": 90, "Wits": 90}}, "budget_exceeded"),
    ]:
        assert expected_cause in (await call_builder(player, "/import", json=fields))[1]
