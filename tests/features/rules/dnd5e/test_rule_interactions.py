"""Rules that span several packages. `feature_support` lists the scores."""

import pytest

from rpd.features.rules.core.encounters import add_foes, end_encounter
from tests.features.rules.feature_support import assert_illegal, build_game, measure_damage
from tests.features.rules.support import Game, list_facts


def list_effect_names(game):
    return [effect.name for effect in game["Ana"].effects]


@pytest.mark.parametrize(("action_type", "fields"), [("save", {"ability": "dex"}), ("check", {"skill": "stealth"})])
def test_each_target_rolls_when_there_is_no_actor(action_type, fields):
    game = build_game("fighter", 1, has_ally=True)
    result = game.resolve(action_type, targets=["Bo", "Ogre"], dc=10, **fields)
    assert [fact["actor"] for fact in list_facts(result, action_type)] == ["Bo", "Ogre"]


@pytest.mark.parametrize(
    ("class_index", "arguments", "bonus"),
    [("wizard", {}, 2), ("rogue", {}, 4), ("rogue", {"expertise": ["Thieves' Tools"]}, 6)],
)
def test_thieves_tools_check(class_index, arguments, bonus):
    result = build_game(class_index, 1, **arguments).resolve("check", skill="thieves' tools", dc=15, dice=[10])
    assert list_facts(result, "check")[0]["total"] == 10 + bonus


def test_level_sets_exhaustion():
    game = build_game("fighter", 1)
    game.resolve("add_condition", target="Ana", condition="exhaustion", level=2)
    assert game.get_sheet("Ana")["speed"] == 15


def test_the_sheet_counts_death_saves():
    game = build_game("fighter", 1, foes=())
    game.resolve("damage", target="Ana", amount=12)
    game.resolve("save", "Ana", ability="death", dice=[10])
    game.resolve("save", "Ana", ability="death", dice=[1])
    assert game.get_sheet("Ana")["death_saves"] == {"successes": 1, "failures": 2}


@pytest.mark.parametrize("action_type", ["dodge", "disengage"])
def test_a_defensive_action_before_initiative_ends_with_it(action_type):
    game = build_game("fighter", 1, foes=(), has_ally=True)
    game.resolve(action_type, "Bo")
    add_foes(game.state, [{"name": "Ogre"}])
    game.start_encounter((), False)
    assert game["Bo"].effects == []


def test_the_end_of_an_encounter_ends_rage_and_one_round_effects():
    game = build_game("barbarian", 2)
    game.resolve("use", feature="Rage")
    game.resolve("use", feature="Reckless Attack")
    game.resolve("add_condition", target="Ana", condition="poisoned", duration="1 minute")
    end_encounter(game.state)
    assert list_effect_names(game) == ["poisoned"]


def test_a_rest_ends_prone_and_hidden():
    game = build_game("rogue", 1, foes=())
    game.resolve("hide", "Ana")
    game.resolve("add_condition", target="Ana", condition="prone")
    game.resolve("rest", kind="short")
    assert list_effect_names(game) == []


def test_frenzy_is_not_listed_when_rage_cannot_start():
    game = build_game("barbarian", 3, "Handaxe", "Handaxe")
    assert "Frenzy" in game.list_legal_labels("Ana")
    for _ in range(2):
        game.resolve("attack", target="Ogre", weapon="Handaxe")
    assert "Frenzy" not in game.list_legal_labels("Ana")


@pytest.mark.parametrize(("style", "expected"), [("Two-Weapon Fighting", 4 + 3), ("Defense", 4)])
def test_an_attack_with_no_weapon_falls_back_to_the_off_hand(style, expected):
    game = build_game("fighter", 1, "Shortsword", "Shortsword", choices={"Fighting Style": style})
    game.resolve("attack", target="Ogre")
    assert measure_damage(game, "Ogre", "attack", target="Ogre", dice=[15, 4]) == expected
    assert_illegal(game, "action_spent", "attack", target="Ogre")


def test_a_smite_lists_only_the_target_of_the_hit():
    game = build_game("paladin", 2, foes=("Ogre", "Troll"))
    game.resolve("attack", target="Troll", dice=[15, 1])
    legal_actions = game.state.ruleset.list_legal_actions(game.state, game["Ana"])
    assert [legal.target_names for legal in legal_actions if legal.label == "Divine Smite"] == [("Troll",)]


@pytest.mark.parametrize(("options", "expected"), [({"falling": True}, 3), ({}, 23)])
def test_slow_fall(options, expected):
    game = build_game("monk", 4)
    assert measure_damage(game, "Ana", "damage", target="Ana", amount=23, options=options) == expected


@pytest.mark.parametrize(("dice", "zone", "expected"), [([15, 1], "c", "c"), ([15, 1], None, "b"), ([1], "c", "b")])
def test_repelling_blast(dice, zone, expected):
    warlock = {"class": "warlock", "level": 2, "choices": {"Invocations": "repelling"}, "spells": ["Eldritch Blast"]}
    game = Game({"Ana": warlock}, [{"name": "Ogre", "zone": "b"}], zones=["a", "b", "c"])
    game.resolve("cast", spell="Eldritch Blast", target="Ogre", zone=zone, dice=dice)
    assert game["Ogre"].zone == expected


def test_wild_shape_and_polymorph_restore_the_same_hit_points():
    game = Game({"Ana": {"class": "druid", "level": 8}, "Bo": {"class": "wizard", "level": 8, "spells": ["Polymorph"]}})
    game.resolve("damage", target="Ana", amount=9)
    hit_points = game["Ana"].hit_points
    game.resolve("use", "Ana", feature="Wild Shape", kind="Wolf")
    game.resolve("cast", "Bo", spell="Polymorph", target="Ana", options={"form": "Giant Ape"})
    assert_illegal(game, "unknown_feature", "use", "Ana", feature="Wild Shape")
    game.resolve("damage", target="Ana", amount=157 + 4)
    assert (game["Ana"].hit_points, game["Ana"].form) == (hit_points - 4, None)
