"""Custom monsters, tactics, difficulty and experience."""

import pytest

from rpd.features.rules.core.encounters import end_encounter
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.sheet import EXPERIENCE
from tests.features.rules.support import FIGHTER, Game, list_facts

VETERAN = FIGHTER | {"level": 20}
CLAW = {"name": "Claw", "attack_bonus": 5, "damage": "2d6+3", "damage_type": "slashing"}
BEAST = {"name": "Marsh Beast", "hit_points": 30, "armor_class": 14, "attacks": [CLAW]}
SPIT = {
    "name": "Spit",
    "range": "ranged",
    "save": {"ability": "dex", "dc": "12"},
    "damage": [{"formula": "9d6", "type": "acid"}],
}


def play_foe_turn(foe, zones=()):
    """Return the game and the result of one automatic turn of `foe` against Ana, who is in the first zone."""
    game = Game({"Ana": VETERAN}, [foe], zones=zones, is_automatic=True)
    return game, game.resolve("end_turn")


def list_names(result, kind):
    return [fact["name"] for fact in list_facts(result, kind)]


def test_compact_monster_attacks_after_a_reload():
    game = Game({"Ana": VETERAN}, [BEAST | {"multiattack": 2}], is_automatic=True)
    game.reload_state()
    sheet = game.get_sheet("Marsh Beast")
    assert (sheet["hit_points"]["max"], sheet["armor_class"]) == (30, 14)
    assert [fact["amount"] for fact in list_facts(game.resolve("end_turn", dice=[19, 1, 2, 2]), "damage")] == [6]


def test_custom_action_uses_the_ability_schema_and_recharges():
    game, result = play_foe_turn(BEAST | {"actions": [SPIT], "recharge": {"Spit": 6}})
    assert list_names(result, "use")[0] == "Spit"
    assert list_names(game.resolve("end_turn", dice=[5, 1]), "attack") == ["Claw"]


def test_srd_monster_is_renamed_and_overridden():
    game = Game({"Ana": FIGHTER}, [{"name": "Chief", "monster": "Goblin", "hit_points": 21}])
    game["Chief"].hit_points -= 5
    game.state.ruleset.update_sheet(game.state, game["Chief"], {"hit_points": 30, "tactic": "Manual"})
    sheet = game.get_sheet("Chief")
    assert (sheet["hit_points"]["current"], sheet["armor_class"], game["Chief"].tactic) == (25, 15, "manual")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "Gobln"}, "Unknown monster 'Gobln'. Legal options: Goblin"),
        (BEAST | {"hit_points": 0}, "hit_points: Input should be greater"),
        (BEAST | {"hp": 3}, "Unknown field 'hp'"),
        (BEAST | {"attacks": [CLAW | {"damage": "lots"}]}, "not a number or a dice formula"),
        (BEAST | {"multiattack": ["Bite"]}, "Legal options: Claw"),
        (BEAST | {"resistances": ["steel"]}, "Unknown damage type"),
        (BEAST | {"actions": [SPIT | {"handler": "dash"}]}, "cannot have the field 'handler'"),
        (BEAST | {"actions": [SPIT | {"save": {"ability": "luck"}}]}, "needs a dc and an ability"),
        (BEAST | {"challenge_rating": 0.3}, "challenge_rating must be"),
        (BEAST | {"tactic": "sneaky"}, "Legal options: aggressive"),
    ],
)
def test_invalid_monster_is_rejected(entry, message):
    with pytest.raises(IllegalAction, match=message):
        Game({"Ana": FIGHTER}, [entry])


@pytest.mark.parametrize(
    ("tactic", "start_zone", "end_zone", "attacks"),
    [
        ("aggressive", "b", "a", ["Scimitar"]),
        ("cautious", "b", "b", ["Shortbow"]),
        ("ranged", "a", "b", ["Shortbow"]),
        ("manual", "b", "b", []),
    ],
)
def test_tactic_selects_the_zone_and_the_weapon(tactic, start_zone, end_zone, attacks):
    game, result = play_foe_turn({"name": "Goblin", "tactic": tactic, "zone": start_zone}, ["a", "b"])
    assert (game["Goblin"].zone, list_names(result, "attack")) == (end_zone, attacks)


def test_melee_foe_dashes_to_a_distant_target():
    game, result = play_foe_turn({"name": "Wolf", "zone": "d"}, ["a", "b", "c", "d"])
    assert (game["Wolf"].zone, list_names(result, "use")) == ("b", ["Dash"])


@pytest.mark.parametrize(
    ("fields", "hit_points", "status"),
    [
        ({"tactic": "cautious"}, 14, "fled"),
        ({"tactic": "cautious"}, 15, "active"),
        ({"flee_percent": 50}, 29, "fled"),
        ({}, 1, "active"),
    ],
)
def test_ogre_flees_at_its_threshold(fields, hit_points, status):
    game = Game({"Ana": VETERAN}, [{"name": "Ogre", **fields}], is_automatic=True)
    game["Ogre"].hit_points = hit_points
    game.resolve("end_turn")
    assert game["Ogre"].status == status


@pytest.mark.parametrize(("fields", "expected"), [({}, "Bo"), ({"target": "ana"}, "Ana")])
def test_foe_attacks_the_preferred_or_the_weakest_target(fields, expected):
    game = Game({"Ana": VETERAN, "Bo": FIGHTER}, [{"name": "Ogre", **fields}], is_automatic=True)
    game.resolve("end_turn")
    assert list_facts(game.resolve("end_turn"), "attack")[0]["target"] == expected


def test_dragon_takes_a_legendary_action_after_a_characters_turn():
    _, result = play_foe_turn({"name": "Adult White Dragon"})
    assert result["facts"][0]["name"] in ("Tail Attack", "Wing Attack")


def test_character_heals_a_fallen_ally_and_casts_a_cantrip():
    cleric = {
        "class": "cleric",
        "level": 3,
        "abilities": {"str": 8, "wis": 15},
        "equipment": [],
        "spells": ["Healing Word", "Sacred Flame"],
    }
    game = Game({"Cy": cleric, "Ana": FIGHTER}, ["Ogre"])
    game.resolve("damage", target="Ana", amount=game["Ana"].hit_points)
    game.state.ruleset.play_turn(game.state, game["Cy"])
    assert list_names(game.state.result.to_json(), "cast") == ["Healing Word", "Sacred Flame"]
    assert game["Ana"].is_active


@pytest.mark.parametrize(
    ("levels", "foes", "rating", "adjusted_xp"),
    [
        ([3, 3, 3, 2], ["Bugbear", "Hobgoblin", "Hobgoblin", "Hobgoblin"], "hard", 1000),
        ([1, 1, 1, 1], ["Goblin"], "trivial", 50),
        ([1, 1], ["Ogre"], "deadly", 675),
        ([1] * 6, ["Ogre"], "easy", 225),
    ],
)
def test_difficulty_scales_with_foe_count_and_party_size(levels, foes, rating, adjusted_xp):
    game = Game({f"Hero {index}": FIGHTER | {"level": level} for index, level in enumerate(levels)}, foes)
    difficulty = game.state.ruleset.rate_encounter(game.state)
    assert (difficulty["rating"], difficulty["adjusted_xp"]) == (rating, adjusted_xp)


def test_experience_of_defeated_foes_is_divided():
    game = Game({"Ana": FIGHTER, "Bo": FIGHTER}, ["Ogre", "Goblin", BEAST | {"challenge_rating": 0.5}])
    for name in ("Ogre", "Marsh Beast"):
        game.resolve("damage", target=name, amount=100)
    end_encounter(game.state)
    assert [game[name].counters[EXPERIENCE] for name in ("Ana", "Bo")] == [275, 275]
