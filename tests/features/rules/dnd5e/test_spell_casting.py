"""Slots, rituals, casting times, concentration and reactions. Expected values are worked out from the SRD."""

import random

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.state import ReactionPending
from tests.features.rules.spell_support import build_caster, build_game
from tests.features.rules.support import Game, list_facts


def get_error_code(game, **fields):
    with pytest.raises(IllegalAction) as error:
        game.resolve("cast", "Mia", **fields)
    return error.value.code


def build_duel(own_spell, enemy_spell, level=5):
    game = Game({"Mia": build_caster("wizard", 5, own_spell), "Zed": build_caster("wizard", level, enemy_spell)})
    game["Zed"].side = "foes"
    game.start_encounter((), False)
    game.skip_to_turn("Zed")
    return game


def test_level_defaults_to_the_lowest_available_slot():
    game = build_game("wizard", 3, ["Mage Armor"], ())
    levels = [list_facts(game.resolve("cast", "Mia", spell="mage armor"), "cast")[0]["level"] for _ in range(6)]
    assert levels == [1, 1, 1, 1, 2, 2]
    assert get_error_code(game, spell="Mage Armor") == "no_spell_slot"
    assert "Mage Armor" not in game.list_legal_labels("Mia")


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"spell": "Firebal"}, "unknown_spell"),
        ({"spell": "Cure Wounds"}, "spell_not_prepared"),
        ({"spell": "Fireball", "level": 2}, "invalid_level"),
        ({"spell": "Fireball", "level": 4}, "no_spell_slot"),
        ({"spell": "Fire Bolt", "level": 1}, "invalid_level"),
        ({"spell": "Fireball", "options": {"ritual": True}}, "not_a_ritual"),
        ({"spell": "Detect Magic", "options": {"ritual": True}}, "casting_time"),
        ({"spell": "Identify"}, "casting_time"),
        ({"spell": "Fire Bolt", "targets": ["Ogre", "Ana"]}, "too_many_targets"),
        ({"spell": "Protection from Energy", "options": {"choice": "psychic"}}, "unknown_choice"),
    ],
)
def test_illegal_casting(fields, code):
    spells = ["Fireball", "Fire Bolt", "Detect Magic", "Identify", "Protection from Energy"]
    assert get_error_code(build_game("wizard", 5, spells), **fields) == code


def test_pact_slot_casts_at_its_own_level():
    game = build_game("warlock", 5, ["Shatter"])
    game.resolve("cast", "Mia", spell="Shatter", level=2, dice=[1, 2, 2, 2, 2])
    assert (game["Ogre"].hit_points, game["Mia"].spent) == (59 - 8, {"pact_slot": 1})


def test_ritual_spends_ten_minutes_and_no_slot():
    game = build_game("wizard", 1, ["Detect Magic", "Mage Armor"], ())
    game.resolve("cast", "Mia", spell="Mage Armor")
    game.resolve("cast", "Mia", spell="Detect Magic", options={"ritual": True})
    assert game["Mia"].spent == {"spell_slot_1": 1}
    assert game["Mia"].find_effect("Mage Armor").rounds == 4800 - 100


def test_bonus_action_spell_allows_only_a_cantrip_in_either_order():
    game = build_game("cleric", 3, ["Healing Word", "Bless", "Sacred Flame"])
    game.resolve("cast", "Mia", spell="Healing Word")
    assert {"Sacred Flame", "Bless"} & set(game.list_legal_labels("Mia")) == {"Sacred Flame"}
    assert get_error_code(game, spell="Bless") == "bonus_action_spell"
    game.resolve("cast", "Mia", spell="Sacred Flame")
    game.skip_to_turn("Mia")
    game.resolve("cast", "Mia", spell="Bless")
    assert get_error_code(game, spell="Healing Word") == "bonus_action_spell"


@pytest.mark.parametrize(("level", "die_count"), [(4, 1), (5, 2), (10, 2), (11, 3), (17, 4)])
def test_cantrip_scales_with_level(level, die_count):
    game = build_game("wizard", level, ["Fire Bolt"])
    game.resolve("cast", "Mia", spell="Fire Bolt", dice=[15] + [10] * die_count)
    empowered_evocation = 3 if level >= 10 else 0
    assert (game["Ogre"].hit_points, game["Mia"].spent) == (59 - 10 * die_count - empowered_evocation, {})


def test_new_concentration_and_failed_save_each_end_a_spell():
    game = build_game("cleric", 3, ["Bless", "Shield of Faith"], ())
    game.resolve("cast", "Mia", spell="Bless", targets=["Ana"])
    game.resolve("cast", "Mia", spell="Shield of Faith", target="Ana")
    assert [effect.name for effect in game["Ana"].effects] == ["Shield of Faith"]
    assert game.get_sheet("Ana")["armor_class"] == 20
    game.resolve("damage", target="Mia", amount=1, dice=[7])  # 7 + 2 is below DC 10.
    assert game.get_sheet("Ana")["armor_class"] == 18


def test_one_minute_lasts_ten_rounds():
    game = build_game("cleric", 1, ["Bless"])
    game.resolve("cast", "Mia", spell="Bless", target="Ana")
    for _ in range(9):
        game.skip_to_turn("Mia")
    assert game["Ana"].find_effect("Bless")
    game.skip_to_turn("Mia")
    assert game["Ana"].effects == game["Mia"].effects == []


@pytest.mark.parametrize(("face", "slot_count", "damage"), [(5, 0, 0), (6, 1, 0), (10, 1, 0), (11, 0, 6)])
def test_shield_is_cast_when_it_prevents_a_hit(face, slot_count, damage):
    game = build_game("wizard", 5, ["Shield"])  # AC 12, against +6 to hit.
    game.skip_to_turn("Ogre")
    game.resolve("attack", "Ogre", target="Mia", weapon="Greatclub", dice=[face, 1, 1] if damage else [face])
    assert (game["Mia"].spent.get("spell_slot_1", 0), game["Mia"].hit_points) == (slot_count, 32 - damage)
    game.skip_to_turn("Mia")
    assert game.get_sheet("Mia")["armor_class"] == 12


def test_shield_prompts_a_player():
    game = build_game("wizard", 5, ["Shield"])
    game.state.reaction_answers = iter(())
    game.skip_to_turn("Ogre")
    with pytest.raises(ReactionPending, match="Shield"):
        game.resolve("attack", "Ogre", target="Mia", weapon="Greatclub", dice=[6])


def test_shield_stops_magic_missile():
    game = build_duel("Shield", "Magic Missile")
    game.resolve("cast", "Zed", spell="Magic Missile", target="Mia")
    assert (game["Mia"].hit_points, game["Mia"].spent) == (32, {"spell_slot_1": 1})


def test_counterspell_cancels_a_spell_of_its_level_and_both_slots_are_spent():
    game = build_duel("Counterspell", "Fireball")
    game.resolve("cast", "Zed", spell="Fireball", dice=[])
    assert game["Mia"].hit_points == 32
    assert game["Mia"].spent == game["Zed"].spent == {"spell_slot_3": 1}


@pytest.mark.parametrize(("dice", "damage"), [([11], 0), ([10, 1] + [1] * 9, 9)])
def test_counterspell_needs_a_check_against_a_higher_level(dice, damage):
    game = build_duel("Counterspell", "Fireball", level=7)
    game.resolve("cast", "Zed", spell="Fireball", level=4, dice=dice)  # Intelligence +3 against DC 14.
    assert game["Mia"].hit_points == 32 - damage


def test_hellish_rebuke_damages_the_attacker():
    game = build_game("warlock", 3, ["Hellish Rebuke"])
    game.skip_to_turn("Ogre")
    game.resolve("attack", "Ogre", target="Mia", weapon="Greatclub", dice=[15, 1, 1, 1, 5, 5, 5])
    assert (game["Ogre"].hit_points, game["Mia"].spent) == (59 - 15, {"pact_slot": 1})


@pytest.mark.parametrize("seed", range(5))
def test_slots_stay_within_bounds_under_random_casting(seed):
    generator = random.Random(seed)
    spells = ["Magic Missile", "Shield", "Misty Step", "Web", "Haste", "Fire Bolt"]
    game = build_game("wizard", 5, spells, ["Tarrasque"], seed=seed)
    cast_count = 0
    for _ in range(40):
        legal_actions = game.state.ruleset.list_legal_actions(game.state, game["Mia"])
        if castable := [legal for legal in legal_actions if legal.action.type == "cast"]:
            legal = generator.choice(castable)
            result = game.resolve("cast", "Mia", spell=legal.label, target=generator.choice(legal.target_names))
            cast_count += list_facts(result, "cast")[0]["level"] > 0
        else:
            game.skip_to_turn("Mia")
        spent = [game["Mia"].spent.get(f"spell_slot_{level}", 0) for level in (1, 2, 3)]
        assert all(count <= maximum for count, maximum in zip(spent, (4, 3, 2), strict=True))
        assert sum(spent) == cast_count
    assert cast_count > 4
