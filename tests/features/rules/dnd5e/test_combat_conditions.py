import pytest

from rpd.features.rules.dnd5e.modifiers import compute_speed
from tests.features.rules.dnd5e.combat_support import SOLDIER, expect_error, get_attack_mode, get_fact
from tests.features.rules.support import Game

ADVANTAGE, DISADVANTAGE = "advantage", "disadvantage"


@pytest.fixture
def game():
    return Game({"Ana": SOLDIER}, ["Ogre"])


def describe_d20_test(game, kind, ability):
    fact = get_fact(game.resolve(kind, "Ana", ability=ability, dc=-20), kind)
    return fact["mode"] if fact["success"] else "fail"


@pytest.mark.parametrize(
    ("condition", "attack", "attacked", "check", "dexterity_save", "speed"),
    [
        ("blinded", DISADVANTAGE, ADVANTAGE, "", "", 30),
        ("charmed", "", "", "", "", 30),
        ("deafened", "", "", "", "", 30),
        ("frightened", DISADVANTAGE, "", DISADVANTAGE, "", 30),
        ("grappled", "", "", "", "", 0),
        ("incapacitated", None, "", "", "", 30),
        ("invisible", ADVANTAGE, DISADVANTAGE, "", "", 30),
        ("paralyzed", None, ADVANTAGE, "", "fail", 0),
        ("petrified", None, ADVANTAGE, "", "fail", 0),
        ("poisoned", DISADVANTAGE, "", DISADVANTAGE, "", 30),
        ("prone", DISADVANTAGE, ADVANTAGE, "", "", 30),
        ("restrained", DISADVANTAGE, ADVANTAGE, "", DISADVANTAGE, 0),
        ("stunned", None, ADVANTAGE, "", "fail", 0),
        ("unconscious", None, ADVANTAGE, "", "fail", 0),
    ],
)
def test_condition(game, condition, attack, attacked, check, dexterity_save, speed):
    game.resolve("add_condition", target="Ana", condition=condition)
    if condition == "unconscious":
        expect_error(game, "incapacitated", "check", ability="int")
    else:
        assert describe_d20_test(game, "check", "int") == check
    assert describe_d20_test(game, "save", "dex") == dexterity_save
    assert describe_d20_test(game, "save", "wis") == ""
    assert compute_speed(game.state, game["Ana"]) == speed
    if attack is None:
        expect_error(game, "incapacitated", "attack")
    else:
        assert get_attack_mode(game, "Ana") == attack
    game.resolve("end_turn")
    assert get_attack_mode(game, "Ogre") == attacked


@pytest.mark.parametrize(("condition", "is_critical"), [("paralyzed", True), ("unconscious", True), ("stunned", False)])
def test_adjacent_hit_is_critical(game, condition, is_critical):
    game.resolve("add_condition", target="Ogre", condition=condition)
    game.resolve("attack", dice=[10, 10, 1, 1] if is_critical else [10, 10, 1])
    assert game["Ogre"].hit_points == 59 - 4 - is_critical


def test_ranged_attack_on_a_prone_target_has_disadvantage():
    game = Game({"Ana": SOLDIER | {"equipment": ["Longbow"]}}, [{"name": "Ogre", "zone": "b"}], zones=["a", "b"])
    game.resolve("add_condition", target="Ogre", condition="prone")
    assert get_attack_mode(game, "Ana") == DISADVANTAGE


def test_petrified_creature_resists_damage_and_cannot_be_poisoned(game):
    for condition in ("petrified", "poisoned"):
        game.resolve("add_condition", target="Ogre", condition=condition)
    game.resolve("damage", target="Ogre", amount=9, damage_type="force")
    assert (game["Ogre"].hit_points, game.get_sheet("Ogre")["conditions"]) == (55, ["petrified"])


def test_charmed_creature_cannot_attack_the_charmer(game):
    game.resolve("add_condition", "Ogre", target="Ana", condition="charmed")
    assert "Longsword" not in game.list_legal_labels("Ana")
    expect_error(game, "invalid_target", "attack", target="Ogre")
    game.resolve("check", "Ogre", skill="persuasion", against="Ana", dice=[1, 2, 3])


def test_frightened_creature_cannot_approach_the_source():
    game = Game({"Ana": SOLDIER}, [{"name": "Ogre", "zone": "b"}], zones=["a", "b"])
    game.resolve("add_condition", "Ogre", target="Ana", condition="frightened")
    expect_error(game, "frightened", "move", zone="b")


@pytest.mark.parametrize(("condition", "sense"), [("blinded", "sight"), ("deafened", "hearing")])
def test_check_that_needs_a_lost_sense_fails(game, condition, sense):
    game.resolve("add_condition", target="Ana", condition=condition)
    result = game.resolve("check", "Ana", skill="perception", dc=1, options={"sense": sense}, dice=[])
    assert not get_fact(result, "check")["success"]


@pytest.mark.parametrize(
    ("level", "speed", "mode", "max_hit_points"),
    [(1, 30, "", 12), (2, 15, "", 12), (3, 15, DISADVANTAGE, 12), (4, 15, DISADVANTAGE, 6), (5, 0, DISADVANTAGE, 6)],
)
def test_exhaustion_levels_accumulate(game, level, speed, mode, max_hit_points):
    for action_type in ["add_condition", "remove_condition"] + ["add_condition"] * level:
        game.resolve(action_type, target="Ana", condition="Exhaustion")
    assert describe_d20_test(game, "check", "str") == DISADVANTAGE
    assert (describe_d20_test(game, "save", "con"), get_attack_mode(game, "Ana")) == (mode, mode)
    assert (compute_speed(game.state, game["Ana"]), game["Ana"].hit_points) == (speed, max_hit_points)


def test_sixth_exhaustion_level_kills(game):
    for _ in range(6):
        game.resolve("add_condition", target="Ana", condition="exhaustion")
    assert game["Ana"].status == "dead"
