import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.effects import apply_effect, find_concentration, start_concentration
from rpd.features.rules.dnd5e.schema import Ability, Damage, EffectDefinition, Modifier, Save
from tests.features.rules.dnd5e.combat_support import SOLDIER, expect_error, get_fact
from tests.features.rules.support import Game


@pytest.fixture
def game():
    return Game({"Ana": SOLDIER, "Bo": SOLDIER}, ["Ogre"])


def add_modifiers(game, name, *modifiers):
    apply_effect(game.state, game[name], EffectDefinition("Test", modifiers=modifiers))


@pytest.mark.parametrize(
    ("kinds", "expected_amount"),
    [
        (["resistance"], 12),
        (["resistance", "resistance"], 12),
        (["vulnerability"], 50),
        (["vulnerability", "resistance"], 24),
        (["vulnerability", "immunity"], 0),
    ],
)
def test_defenses_apply_to_their_damage_type(game, kinds, expected_amount):
    add_modifiers(game, "Ogre", *(Modifier(kind, "damage_taken", when=("fire",)) for kind in kinds))
    game.resolve("damage", target="Ogre", amount=25, damage_type="fire")
    game.resolve("damage", target="Ogre", amount=3, damage_type="cold")
    assert game["Ogre"].hit_points == 59 - expected_amount - 3


def test_temporary_hit_points_absorb_first_and_do_not_stack(game):
    for amount in (5, 3):
        game.resolve("heal", target="Ana", amount=amount, options={"temporary": True})
    game.resolve("damage", target="Ana", amount=7)
    assert game.get_sheet("Ana")["hit_points"] == {"current": 10, "max": 12, "temporary": 0}
    assert get_fact(game.resolve("heal", target="Ana", amount="2d4+2", dice=[4, 4]), "healing")["amount"] == 2


@pytest.mark.parametrize(("amount", "expected_status"), [(11, "active"), (12, "dying"), (23, "dying"), (24, "dead")])
def test_massive_damage_needs_an_excess_of_the_maximum(game, amount, expected_status):
    game.resolve("damage", target="Ana", amount=amount)
    assert game["Ana"].status == expected_status


@pytest.mark.parametrize(
    ("faces", "expected_status"),
    [
        ([10, 9, 10, 9], "dying"),
        ([10, 9, 10, 9, 10], "stable"),
        ([9, 10, 9, 9], "dead"),
        ([1], "dying"),
        ([1, 9], "dead"),
        ([1, 20], "active"),
    ],
)
def test_death_saves(faces, expected_status):
    game = Game({"Ana": SOLDIER})
    game.resolve("damage", target="Ana", amount=12)
    for face in faces:
        game.resolve("save", "Ana", ability="death", dice=[face])
    assert (game["Ana"].status, game["Ana"].hit_points) == (expected_status, int(expected_status == "active"))


def test_adjacent_hit_at_zero_is_a_critical_and_two_failures(game):
    game.skip_to_turn("Ogre")
    game.resolve("damage", target="Ana", amount=12)
    game.resolve("attack", target="Ana", dice=[1, 12, 1, 1, 1, 1])
    assert game["Ana"].status == "dying"
    game.resolve("damage", target="Ana", amount=1)
    assert game["Ana"].status == "dead"
    expect_error(game, "invalid_target", "heal", target="Ana", amount=1)


def test_damage_of_the_maximum_at_zero_kills(game):
    for _ in range(2):
        game.resolve("damage", target="Ana", amount=12)
    assert game["Ana"].status == "dead"


def test_healing_resets_death_saves_and_leaves_the_target_prone(game):
    for amount in (12, 1, 1):
        game.resolve("damage", target="Bo", amount=amount)
    expect_error(game, "zero_hit_points", "remove_condition", target="Bo", condition="unconscious")
    game.resolve("heal", target="Bo", amount=1)
    assert game.get_sheet("Bo")["conditions"] == ["prone"]
    for _ in range(3):
        game.resolve("damage", target="Bo", amount=1)
    assert game["Bo"].status == "dying"


@pytest.mark.parametrize(("face", "expected_status", "death_save_faces"), [(8, "dying", [10]), (9, "stable", [])])
def test_stabilize_is_a_dc_10_medicine_check(game, face, expected_status, death_save_faces):
    game.resolve("damage", target="Bo", amount=12)
    game.resolve("stabilize", "Ana", dice=[face])
    assert game["Bo"].status == expected_status
    game.resolve("end_turn", dice=death_save_faces)
    game.resolve("damage", target="Bo", amount=1)
    assert game["Bo"].status == "dying"


def test_nonlethal_melee_attack_leaves_a_foe_stable():
    game = Game({"Ana": SOLDIER | {"equipment": ["Mace", "Sling"]}}, ["Goblin"])
    game.resolve("attack", weapon="Mace", options={"nonlethal": True}, dice=[20, 6, 6])
    assert (game["Goblin"].status, game.get_sheet("Goblin")["conditions"]) == ("stable", ["unconscious", "prone"])
    game.skip_to_turn("Ana")
    expect_error(game, "invalid_option", "attack", weapon="Sling", options={"nonlethal": True})


@pytest.mark.parametrize(("amount", "face", "is_kept"), [(1, 6, True), (1, 5, False), (25, 8, True), (25, 7, False)])
def test_concentration_dc_is_10_or_half_the_damage(game, amount, face, is_kept):
    game.resolve("heal", target="Ana", amount=30, options={"temporary": True})
    start_concentration(game.state, game["Ana"], "Bless", 10)
    game.resolve("damage", target="Ana", amount=amount, dice=[face])
    assert bool(find_concentration(game["Ana"])) == is_kept


def test_concentration_ends_with_a_second_spell_or_incapacitation(game):
    for name in ("Bless", "Haste"):
        start_concentration(game.state, game["Ana"], name, 10)
    assert [effect.name for effect in game["Ana"].effects] == ["Concentrating on Haste"]
    game.resolve("add_condition", target="Ana", condition="incapacitated", dice=[])
    assert not find_concentration(game["Ana"])


@pytest.mark.parametrize(
    ("faces", "expected_amount"), [([2], 0), ([10, 3, 9, 5], 3 + 2), ([10, 3, 1, 5], 3 + 5), ([20, 3, 3, 1, 5], 6 + 5)]
)
def test_rider_needs_a_hit_and_is_not_doubled_by_a_critical(game, faces, expected_amount):
    poison = Ability("Poison", save=Save("con", "12", "half"), damage=(Damage("1d6", "poison"),))
    game.faces.extend(faces)
    bite = Ability("Bite", attack="1", damage=(Damage("1d4", "piercing"),), riders=(poison,))
    use_ability(game.state, game["Ana"], bite, Action(type="use"))
    assert game["Ogre"].hit_points == 59 - expected_amount


@pytest.mark.parametrize(("face", "cover", "expected_amount"), [(13, None, 0), (12, None, 10), (11, "half", 0)])
def test_evasion_and_cover_on_a_dexterity_save(game, face, cover, expected_amount):
    add_modifiers(game, "Ogre", Modifier("flag", "evasion", when=("dex",)))
    game.faces.append(face)
    blast = Ability("Blast", save=Save("dex", "12", "half"), damage=(Damage("21", "fire"),))
    use_ability(game.state, game["Ana"], blast, Action(type="use", cover=cover))
    assert game["Ogre"].hit_points == 59 - expected_amount


def test_area_covers_one_zone():
    game = Game({"Ana": SOLDIER}, ["Goblin", {"name": "Ogre", "zone": "bridge"}], zones=["road", "bridge"])
    blast = Ability("Blast", range="ranged", is_area=True, damage=(Damage("5", "fire"),))
    use_ability(game.state, game["Ana"], blast, Action(type="use", zone="Bridge"))
    assert (game["Goblin"].hit_points, game["Ogre"].hit_points) == (7, 54)
