"""A level 1 fighter has AC 18, 12 hit points and +5 to hit. A goblin has AC 15, 7 hit points and +4 to hit."""

import pytest

from rpd.features.rules.core.actions import Action
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.abilities import use_ability
from rpd.features.rules.dnd5e.coverage import list_coverage
from rpd.features.rules.dnd5e.effects import apply_effect
from rpd.features.rules.dnd5e.schema import Ability, Cost, Damage, EffectDefinition, Modifier, Save, Trigger
from rpd.features.rules.dnd5e.srd import load_table
from tests.features.rules.support import FIGHTER, Game, list_facts


@pytest.fixture
def game():
    return Game({"Ana": FIGHTER}, ["Goblin", "Goblin", "Ogre"])


@pytest.mark.parametrize(
    ("fields", "dice", "expected_hit_points"),
    [
        ({}, [9], 7),
        ({}, [10, 2], 2),
        ({}, [20, 1, 2], 1),
        ({"cover": "half"}, [11], 7),
        ({"advantage": True}, [2, 10, 1], 3),
        ({"disadvantage": True}, [20, 2], 7),
        ({"advantage": True, "disadvantage": True}, [10, 1], 3),
    ],
)
def test_attack_roll(game, fields, dice, expected_hit_points):
    game.resolve("attack", "Ana", target="goblin 1", dice=dice, **fields)
    assert game["Goblin 1"].hit_points == expected_hit_points


def test_kill_reports_facts_and_conceals_foe_numbers(game):
    result = game.resolve("attack", "Ana", target="Goblin 1", dice=[15, 8])
    assert [fact["kind"] for fact in result["facts"]] == ["attack", "damage", "death"]
    assert list_facts(result, "damage")[0]["amount"] == 11
    assert result["lines"][0] == "Ana attacks Goblin 1 with Longsword: hit, rolling 20 against AC 15."
    assert "AC" not in str(game.state.result.to_json(is_public=True))


def test_second_attack_needs_extra_attack(game):
    game.resolve("attack", "Ana", target="Ogre")
    with pytest.raises(IllegalAction, match="no action left"):
        game.resolve("attack", "Ana", target="Ogre")
    game = Game({"Ana": FIGHTER | {"level": 5}}, ["Ogre"])
    for _ in range(2):
        game.resolve("attack", "Ana", dice=[10, 1])
    assert game["Ogre"].hit_points == 51


def test_foes_play_until_the_next_player_turn():
    game = Game({"Ana": FIGHTER}, ["Goblin", "Goblin"], is_automatic=True)
    game.resolve("end_turn", dice=[14, 3, 13])
    assert (game["Ana"].hit_points, game.state.encounter.round, game.state.encounter.current) == (7, 2, "Ana")


def test_natural_20_on_a_death_save_restores_one_hit_point():
    game = Game({"Ana": FIGHTER}, ["Goblin"])
    game.resolve("damage", target="Ana", amount=12, damage_type="Fire")
    assert game.get_sheet("Ana")["conditions"] == ["unconscious", "prone"]
    game.resolve("end_turn")
    game.resolve("end_turn", dice=[20])
    assert (game["Ana"].hit_points, game.get_sheet("Ana")["conditions"]) == (1, ["prone"])


def test_area_damage_is_rolled_once_and_halved_on_a_save(game):
    blast = Ability("Blast", is_area=True, save=Save("dex", "13", "half"), damage=(Damage("1d6", "fire"),))
    game.faces.extend([10, 5, 11, 1])
    use_ability(game.state, game["Ana"], blast, Action(type="use"))
    assert [game[name].hit_points for name in ("Goblin 1", "Goblin 2", "Ogre")] == [2, 5, 54]


def test_stored_effect_repeats_its_save_and_ends_with_concentration(game):
    effect = EffectDefinition(conditions=("paralyzed",), repeat_save=Save("wis"))
    hold = Ability("Hold", max_targets="2", effect=effect, concentration_rounds=10)
    use_ability(game.state, game["Ana"], hold, Action(type="use", targets=["Goblin 1", "Ogre"]), variables={"DC": 12})
    game.reload_state()
    game.resolve("end_turn")
    game.resolve("end_turn", dice=[13])
    assert [game.get_sheet(name)["conditions"] for name in ("Goblin 1", "Ogre")] == [[], ["paralyzed"]]
    game.resolve("damage", target="Ana", amount=1, dice=[1])
    assert game.get_sheet("Ogre")["conditions"] == []


def test_reaction_turns_a_hit_into_a_miss(game):
    bonus = EffectDefinition(modifiers=(Modifier("bonus", "armor_class", "5"),), rounds=1)
    trigger = Trigger(
        "before_hit", "Parry", ability=Ability("Parry", range="self", effect=bonus), cost=Cost("reaction")
    )
    apply_effect(game.state, game["Ana"], EffectDefinition("Stance", triggers=(trigger,)))
    game.skip_to_turn("Goblin 1")
    assert not list_facts(game.resolve("attack", dice=[18]), "attack")[0]["hit"]
    game.skip_to_turn("Ana")
    assert game.get_sheet("Ana")["armor_class"] == 18


def test_melee_needs_the_same_zone():
    game = Game({"Ana": FIGHTER}, [{"name": "Ogre", "zone": "bridge"}], zones=["road", "bridge"])
    assert "Longsword" not in game.list_legal_labels("Ana")
    game.resolve("move", zone="Bridge")
    assert "Longsword" in game.list_legal_labels("Ana")


def test_check_save_and_reference(game):
    assert list_facts(game.resolve("check", "Ana", ability="Strength", dc=13, dice=[10]), "check")[0]["success"]
    assert not list_facts(game.resolve("save", "Ana", ability="con", dc=15, dice=[10]), "save")[0]["success"]
    assert game.state.ruleset.resolve_reference(game.state, game["Goblin 1"], "Stealth") == "d20+6"
    assert game.state.ruleset.lookup_rule("fireball")[0].name == "Fireball"
    assert len(list_coverage()["Conditions"]) == 15


def test_every_monster_plays_a_turn():
    for index in load_table("monsters"):
        game = Game({"Ana": FIGHTER | {"level": 20}}, [index], is_automatic=True)
        assert game.resolve("end_turn")["lines"], index
