import json

from tests.support.rules import create_campaign


async def test_starting_an_encounter_reports_the_difficulty_of_a_custom_monster(rpd):
    game = await create_campaign(rpd, "Brann")
    monster = {"name": "Marsh Beast", "hit_points": 30, "armor_class": 14, "challenge_rating": 20}
    encounter = await game.call_tool("update_encounter", action="start", monsters=[monster], auto=False)
    assert "Difficulty: deadly (25000 XP)." in json.dumps(encounter)
    assert (await game.call_tool("get_sheet", character="Marsh Beast"))["armor_class"] == 14
