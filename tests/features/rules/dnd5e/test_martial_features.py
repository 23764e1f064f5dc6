"""Barbarian, fighter, monk, ranger and rogue features, with values worked out from the SRD."""

import pytest

from rpd.features.rules.dnd5e.modifiers import compute_speed
from tests.features.rules.feature_support import assert_illegal, build_game, count_remaining, measure_damage
from tests.features.rules.support import list_facts


def attack_ogre(game, dice, **fields):
    return measure_damage(game, "Ogre", "attack", "Ana", target="Ogre", dice=dice, **fields)


def attack_with_ogre(game, dice, target="Ana"):
    game.skip_to_turn("Ogre")
    return measure_damage(game, target, "attack", "Ogre", target=target, dice=dice)


@pytest.mark.parametrize(
    ("style", "weapon", "dice", "expected"),
    [
        ("Archery", "Longbow", [5, 4], 6),  # 5 + 2 + 2 + 2 meets AC 11.
        ("Archery", "Longbow", [4], 0),
        ("Dueling", "Longsword", [10, 4], 9),
        ("Dueling", "Greatsword", [10, 4, 4], 11),
        ("Great Weapon Fighting", "Greatsword", [10, 2, 1, 3], 7),
        ("Great Weapon Fighting", "Mace", [10, 1], 4),
    ],
)
def test_fighting_style_changes_the_attack(style, weapon, dice, expected):
    assert attack_ogre(build_game("fighter", 1, weapon, choices={"Fighting Style": style}), dice) == expected


def test_defense_needs_armor():
    for equipment, expected in (("Chain Mail", 17), ("Dagger", 12)):
        game = build_game("fighter", 1, equipment, choices={"Fighting Style": "Defense"})
        assert game.get_sheet("Ana")["armor_class"] == expected


def test_two_weapon_fighting_adds_the_modifier():
    game = build_game("fighter", 1, "Shortsword", "Dagger", choices={"Fighting Style": "Two-Weapon Fighting"})
    attack_ogre(game, [1], weapon="Shortsword")
    assert attack_ogre(game, [10, 2], weapon="Dagger") == 5


def test_protection_imposes_disadvantage():
    game = build_game("fighter", 1, "Shield", has_ally=True, choices={"Fighting Style": "Protection"})
    assert attack_with_ogre(game, [19, 2], "Bo") == 0


@pytest.mark.parametrize(("level", "attack_count"), [(4, 1), (5, 2), (11, 3), (20, 4)])
def test_action_surge_grants_a_second_full_attack_action(level, attack_count):
    game = build_game("fighter", level)
    for is_surged in (False, True):
        for _ in range(attack_count):
            attack_ogre(game, [1])
        assert_illegal(game, "action_spent", "attack", "Ana")
        if not is_surged:
            game.resolve("use", "Ana", feature="action surge")
    assert_illegal(game, "precondition_failed", "use", "Ana", feature="Action Surge")


def test_second_wind_heals_once():
    game = build_game("fighter", 3)
    game["Ana"].hit_points = 1
    game.resolve("use", "Ana", feature="Second Wind", dice=[6])
    assert game["Ana"].hit_points == 10
    assert_illegal(game, "resource_exhausted", "use", "Ana", feature="Second Wind")


@pytest.mark.parametrize(("level", "dice", "expected"), [(2, [19, 4], 7), (3, [19, 4, 4], 11), (15, [18, 4, 4], 11)])
def test_champion_critical_range(level, dice, expected):
    assert attack_ogre(build_game("fighter", level), dice) == expected


def test_indomitable_rerolls_a_failed_save_once():
    game = build_game("fighter", 9)
    assert list_facts(game.resolve("save", "Ana", ability="wis", dc=15, dice=[2, 13]), "save")[0]["success"]
    assert not list_facts(game.resolve("save", "Ana", ability="wis", dc=15, dice=[2]), "save")[0]["success"]


def test_rage_adds_damage_and_resistance_and_ends_when_idle():
    game = build_game("barbarian", 1, "Greataxe")
    game.resolve("use", "Ana", feature="Rage")
    assert (attack_ogre(game, [10, 5]), count_remaining(game, "Rage")) == (10, 1)
    assert attack_with_ogre(game, [15, 3, 4]) == 5
    game.skip_to_turn("Ana")
    game.skip_to_turn("Ana")
    assert game["Ana"].find_effect("Rage")
    game.resolve("end_turn")
    assert not game["Ana"].find_effect("Rage")


def test_frenzy_grants_an_attack_and_costs_exhaustion():
    game = build_game("barbarian", 3, "Greataxe")
    game.resolve("use", "Ana", feature="Frenzy")
    attack_ogre(game, [1])
    game.skip_to_turn("Ana")
    assert measure_damage(game, "Ogre", "use", "Ana", feature="Frenzy Attack", dice=[10, 5]) == 10
    game.resolve("remove_condition", target="Ana", condition="Rage")
    assert game.get_sheet("Ana")["conditions"] == ["exhaustion"]


def test_reckless_attack_gives_advantage_to_both_sides():
    game = build_game("barbarian", 2, "Greataxe")
    assert attack_ogre(game, [1, 10, 5], options={"reckless": True}) == 8
    assert attack_with_ogre(game, [1, 15, 1, 1]) == 6


def test_brutal_critical_and_savage_attacks_add_undoubled_dice():
    game = build_game("barbarian", 13, "Greataxe", race="half-orc")
    assert attack_ogre(game, [20, 1, 2, 3, 4, 5]) == 15 + 3


def test_relentless_rage_raises_its_dc():
    game = build_game("barbarian", 11)
    game.resolve("use", "Ana", feature="Rage")
    game["Ana"].hit_points = 5
    game.resolve("damage", target="Ana", amount=9, dice=[4])  # 4 + 2 + 4 meets DC 10.
    assert game["Ana"].hit_points == 1
    game.resolve("damage", target="Ana", amount=9, dice=[8])
    assert (game["Ana"].status, game["Ana"].find_effect("Rage")) == ("dying", None)


@pytest.mark.parametrize(
    ("class_index", "equipment", "expected"),
    [("barbarian", "Dagger", 14), ("barbarian", "Shield", 16), ("monk", "Dagger", 14), ("sorcerer", "Dagger", 15)],
)
def test_unarmored_armor_class(class_index, equipment, expected):
    assert build_game(class_index, 1, equipment).get_sheet("Ana")["armor_class"] == expected


def test_primal_champion_raises_scores_and_hit_points():
    sheet = build_game("barbarian", 20).get_sheet("Ana")
    assert (sheet["abilities"]["str"], sheet["hit_points"]["max"]) == (20, 12 + 19 * 7 + 20 * 4)


def test_sneak_attack_applies_once_per_turn_with_an_ally_or_advantage():
    assert attack_ogre(build_game("rogue", 5), [10, 4]) == 7
    assert attack_ogre(build_game("rogue", 5), [10, 10, 4, 1, 2, 3], advantage=True) == 13
    assert attack_ogre(build_game("rogue", 5, "Mace", has_ally=True), [10, 4]) == 7
    assert attack_ogre(build_game("rogue", 5, has_ally=True), [10, 10, 4], disadvantage=True) == 7
    game = build_game("rogue", 1, "Shortsword", "Dagger", has_ally=True)
    assert attack_ogre(game, [20, 1, 1, 6, 6], weapon="Shortsword") == 17
    assert attack_ogre(game, [10, 4], weapon="Dagger") == 4
    assert game.resolve("use", "Ana", feature="Sneak Attack")["lines"][0].startswith("Skipped")


@pytest.mark.parametrize(
    "fields", [{"feature": "Cunning Action", "kind": "disengage"}, {"feature": "cunning action (Disengage)"}]
)
def test_cunning_action_costs_the_bonus_action(fields):
    game = build_game("rogue", 2)
    game.resolve("use", "Ana", **fields)
    assert (game["Ana"].turn_usage, bool(game["Ana"].find_effect("Disengage"))) == ({"bonus_action": 1}, True)


def test_uncanny_dodge_halves_a_hit():
    assert attack_with_ogre(build_game("rogue", 5), [15, 3, 4]) == 5


@pytest.mark.parametrize(("face", "expected"), [(20, 0), (1, 7)])
def test_evasion(face, expected):
    game = build_game("rogue", 7, foes=["Red Dragon Wyrmling"])
    game.skip_to_turn("Red Dragon Wyrmling")
    assert (
        measure_damage(game, "Ana", "use", feature="Fire Breath", target="Ana", dice=[face] + [2] * 7 * (face == 1))
        == expected
    )


def test_reliable_talent_treats_a_proficient_roll_as_10():
    game = build_game("rogue", 11, skills=["Athletics", "Deception", "Insight", "Perception"])
    totals = [
        list_facts(game.resolve("check", "Ana", skill=skill, dc=10, dice=[face]), "check")[0]["total"]
        for skill, face in (("insight", 2), ("insight", 10), ("arcana", 2))
    ]
    assert (totals[0], totals[2]) == (totals[1], 4)


def test_martial_arts_uses_dexterity_and_the_die():
    game = build_game("monk", 5, abilities={"str": 8, "dex": 15, "con": 13, "int": 10, "wis": 14, "cha": 12})
    assert_illegal(game, "precondition_failed", "use", "Ana", feature="Martial Arts")
    assert attack_ogre(game, [5, 6], weapon="Dagger") == 9
    assert measure_damage(game, "Ogre", "use", "Ana", feature="Martial Arts", dice=[5, 6]) == 9
    assert compute_speed(game.state, game["Ana"]) == 40


def test_flurry_of_blows_makes_two_strikes_for_one_ki():
    game = build_game("monk", 2)
    attack_ogre(game, [1])
    assert measure_damage(game, "Ogre", "use", "Ana", feature="Ki: Flurry of Blows", dice=[10, 4, 10, 2]) == 12
    assert count_remaining(game, "Ki") == 1


def test_patient_defense_and_step_of_the_wind_spend_ki():
    game = build_game("monk", 2)
    game.resolve("use", "Ana", feature="Patient Defense")
    assert attack_with_ogre(game, [19, 2]) == 0
    game.skip_to_turn("Ana")
    game.resolve("use", "Ana", feature="Step of the Wind")
    assert count_remaining(game, "Ki") == 0


@pytest.mark.parametrize(("face", "expected"), [(9, ["stunned"]), (10, [])])
def test_stunning_strike_has_dc_13(face, expected):
    game = build_game("monk", 5)
    attack_ogre(game, [10, 1, face], feature="Stunning Strike")
    assert (game.get_sheet("Ogre")["conditions"], count_remaining(game, "Ki")) == (expected, 4)


def test_deflect_missiles_reduces_ranged_damage():
    game = build_game("monk", 3)
    game.skip_to_turn("Ogre")
    dice = [15, 6, 6, 4]
    assert measure_damage(game, "Ana", "attack", "Ogre", target="Ana", weapon="Javelin (thrown)", dice=dice) == 16 - 9


def test_colossus_slayer_needs_a_wounded_target_and_applies_once_per_turn():
    game = build_game("ranger", 5, "Longbow")
    assert [attack_ogre(game, [10, 4]), attack_ogre(game, [10, 4, 8])] == [6, 14]
    game.skip_to_turn("Ana")
    assert [attack_ogre(game, [10, 4, 8]), attack_ogre(game, [10, 4])] == [14, 6]
