"""The parameters that the picker and the sheet offer, and the initiative roll."""

import pytest

from rpd.features.rules.result_lines import build_result_lines
from tests.features.rules.web.test_combat_routes import fetch_fragment, parse_options
from tests.support.rules import create_campaign, resolve_actions, seat_player, start_fight


@pytest.mark.parametrize(
    ("arguments", "label", "field", "value", "expected_text"),
    [
        ({"class": "druid"}, "Wild Shape", "kind", "Panther", "Panther"),
        ({"class": "paladin"}, "Lay on Hands", "amount", 2, "regains 2"),
        ({"class": "cleric", "prepared_spells": ["Command"]}, "Command", "level", 2, "Command at level 2"),
        (
            {"class": "cleric", "prepared_spells": ["Blindness/Deafness"]},
            "Blindness/Deafness",
            "kind",
            "deafened",
            "is deafened",
        ),
    ],
)
async def test_a_player_can_send_an_offered_parameter(rpd, arguments, label, field, value, expected_text):
    game = await create_campaign(rpd)
    await game.call_tool("create_sheet", character="Mira", level=3, overrides={"spell_save_dc": 30}, **arguments)
    await resolve_actions(game, {"type": "damage", "target": "Mira", "amount": 5})
    player = await seat_player(game, "Ben", "Mira")
    await start_fight(game, "Mira")
    option = parse_options(await fetch_fragment(player))[label]
    choices = next(parameter["choices"] for parameter in option["parameters"] if parameter["field"] == field)
    assert value in [choice["value"] for choice in choices[1:]]
    action = option["action"] | {field: value, "target": option["targets"][-1]["name"]}
    assert 'data-planned-count="1"' in await fetch_fragment(player, action)
    (result,) = (await resolve_actions(game, action))["results"]
    assert expected_text in " ".join(result["lines"])


async def test_an_initiative_check_uses_the_initiative_bonus_and_shows_its_die(rpd):
    game = await create_campaign(rpd, "Brann")
    await game.call_tool("update_sheet", character="Brann", overrides={"initiative": 9})
    (result,) = (await resolve_actions(game, {"type": "check", "actor": "Brann", "skill": "initiative"}))["results"]
    (line,) = build_result_lines(result["public"])
    ((_, face),) = line.rolls[0]["dice"]
    assert line.text == f"Brann: initiative · rolled {face + 9}"
