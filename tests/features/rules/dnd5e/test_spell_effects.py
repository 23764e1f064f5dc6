"""Cases worked out from the SRD. An ogre has 59 hit points, AC 11, +6 to hit, Dexterity -1 and Wisdom -2."""

import pytest

from rpd.features.rules.core.encounters import end_encounter
from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.events import Event
from rpd.features.rules.dnd5e.triggers import fire_hook
from tests.features.rules.spell_support import add_idle_foes, build_caster, build_game, cast_without_slot
from tests.features.rules.support import FIGHTER, Game, list_facts


def list_conditions(game, name):
    return sorted(game.get_sheet(name)["conditions"])


def cast_spell_once(class_name, caster_level, spell, foes=("Ogre",), zones=(), **fields):
    game = build_game(class_name, caster_level, [spell], foes, zones=zones)
    game.resolve("cast", "Mia", spell=spell, **fields)
    return game


def test_fireball_is_rolled_once_and_halved_on_a_save():
    game = cast_spell_once("wizard", 7, "Fireball", ["Ogre", "Ogre"], level=4, dice=[14, *[3] * 9, 15])  # DC 14.
    assert [game[name].hit_points for name in ("Ogre 1", "Ogre 2", "Ana")] == [59 - 27, 59 - 13, 12]


def test_listed_targets_override_the_area():
    game = cast_spell_once("wizard", 1, "Burning Hands", targets=["Ana"], dice=[1, 1, 1, 1])
    assert (game["Ana"].hit_points, game["Ogre"].hit_points) == (9, 59)


def test_each_ray_has_its_own_attack_roll():
    game = cast_spell_once("wizard", 3, "Scorching Ray", dice=[6, 1, 2, 5, 20, 1, 1, 1, 1])
    assert game["Ogre"].hit_points == 59 - 3 - 4
    game = cast_spell_once("warlock", 5, "Eldritch Blast", dice=[2, 3])
    assert len(list_facts(game.state.result.to_json(), "attack")) == 2


def test_magic_missile_distributes_its_darts():
    targets = ["Ogre 1", "Ogre 1", "Ogre 1", "Ogre 2"]
    game = cast_spell_once("wizard", 3, "Magic Missile", ["Ogre", "Ogre"], level=2, targets=targets, dice=[3])
    assert (game["Ogre 1"].hit_points, game["Ogre 2"].hit_points) == (59 - 12, 59 - 4)


@pytest.mark.parametrize(("face", "first", "later"), [(15, 8, 4), (2, 4, 0)])
def test_acid_arrow(face, first, later):
    game = cast_spell_once("wizard", 3, "Acid Arrow", dice=[face, 2, 2, 2, 2])
    game.skip_to_turn("Ogre")
    game.resolve("end_turn", dice=[2, 2] if later else [])
    assert game["Ogre"].hit_points == 59 - first - later


def test_bless_adds_and_bane_subtracts_a_d4():
    game = cast_spell_once("cleric", 1, "Bless", target="Ana")
    game.skip_to_turn("Ana")
    assert list_facts(game.resolve("attack", "Ana", dice=[2, 4, 1]), "attack")[0]["total"] == 11
    game = cast_spell_once("cleric", 1, "Bane", dice=[1])
    game.skip_to_turn("Ogre")
    assert not list_facts(game.resolve("attack", "Ogre", target="Ana", dice=[12, 1]), "attack")[0]["hit"]


def test_hold_person_repeats_its_save_and_ignores_a_giant():
    game = cast_spell_once("wizard", 3, "Hold Person", ["Bandit"], dice=[12])  # DC 13.
    game.skip_to_turn("Bandit")
    game.resolve("end_turn", dice=[12])
    assert list_conditions(game, "Bandit") == ["paralyzed"]
    game.skip_to_turn("Bandit")
    game.resolve("end_turn", dice=[13])
    assert game["Bandit"].effects == game["Mia"].effects == []
    assert cast_spell_once("wizard", 3, "Hold Person", dice=[])["Ogre"].effects == []


def test_sleep_spends_its_pool_from_the_lowest_hit_points():
    foes = ["Bandit", "Goblin", "Kobold", "Skeleton"]  # 11, 7, 5 and 13 hit points.
    game = cast_spell_once("wizard", 1, "Sleep", foes, dice=[8, 8, 2, 2, 2])
    assert [name for name in foes if "unconscious" in list_conditions(game, name)] == ["Goblin", "Kobold"]
    game.resolve("damage", target="Goblin", amount=1)
    assert list_conditions(game, "Goblin") == ["prone"]
    assert cast_spell_once("wizard", 1, "Sleep", ["Skeleton"], dice=[8] * 5)["Skeleton"].effects == []


def test_mage_armor_uses_the_dexterity_of_its_target():
    game = cast_spell_once("wizard", 1, "Mage Armor", ["Commoner"], target="Commoner")
    assert game.get_sheet("Commoner")["armor_class"] == 13
    assert cast_spell_once("wizard", 1, "Mage Armor").get_sheet("Mia")["armor_class"] == 15


def test_haste_adds_one_attack_then_costs_a_turn():
    game = cast_spell_once("wizard", 5, "Haste", target="Ana")
    game.skip_to_turn("Ana")
    assert game.get_sheet("Ana")["armor_class"] == 20
    for _ in range(2):
        game.resolve("attack", "Ana", dice=[1])
    assert "Longsword" not in game.list_legal_labels("Ana")
    game.skip_to_turn("Mia")
    game.resolve("damage", target="Mia", amount=1, dice=[1])
    game.skip_to_turn("Ana")
    assert "Longsword" not in game.list_legal_labels("Ana")
    game.skip_to_turn("Ana")
    assert "Longsword" in game.list_legal_labels("Ana")


def test_hasted_action_cannot_cast():
    game = build_game("wizard", 5, ["Haste", "Fire Bolt"])
    game.resolve("cast", "Mia", spell="Haste")
    assert {"Fire Bolt", "Dagger"} & set(game.list_legal_labels("Mia")) == {"Dagger"}


def test_slow_lowers_armor_class_and_dexterity_saves():
    game = cast_spell_once("wizard", 5, "Slow", dice=[1])
    assert game.get_sheet("Ogre")["armor_class"] == 9
    assert not list_facts(game.resolve("save", "Ogre", ability="dex", dc=10, dice=[12]), "save")[0]["success"]


def test_hunters_mark_adds_a_die_and_moves_after_a_kill():
    game = cast_spell_once("ranger", 2, "Hunter's Mark", ["Kobold", "Ogre"], target="Kobold")
    game.resolve("attack", "Mia", target="Ogre", weapon="Dagger", dice=[1])
    game.skip_to_turn("Mia")
    with pytest.raises(IllegalAction):
        game.resolve("use", "Mia", feature="Hunter's Mark", target="Ogre")
    game.skip_to_turn("Mia")
    game.resolve("attack", "Mia", target="Kobold", weapon="Dagger", dice=[15, 1, 6])
    game.resolve("use", "Mia", feature="Hunter's Mark", target="Ogre")
    game.skip_to_turn("Mia")
    game.resolve("attack", "Mia", target="Ogre", weapon="Dagger", dice=[15, 1, 6])
    assert game["Ogre"].hit_points == 59 - 9


def test_branding_smite_applies_to_one_hit():
    game = build_game("wizard", 5, [])
    cast_without_slot(game, "branding-smite", 3)
    for dice in ([15, 1, 2, 2, 2], [15, 1]):
        game.skip_to_turn("Mia")
        game.resolve("attack", "Mia", weapon="Dagger", dice=dice)
    assert game["Ogre"].hit_points == 59 - 9 - 3


def test_spiritual_weapon_repeats_with_no_slot():
    game = cast_spell_once("cleric", 7, "Spiritual Weapon", level=4, dice=[10, 1, 1])
    game.skip_to_turn("Mia")
    game.reload_state()
    game.resolve("use", "Mia", feature="Spiritual Weapon", dice=[10, 2, 2])
    assert (game["Ogre"].hit_points, game["Mia"].spent) == (59 - 5 - 7, {"spell_slot_4": 1})


def test_spirit_guardians_damage_an_enemy_that_starts_its_turn_in_the_zone():
    foes = ["Ogre", {"name": "Goblin", "zone": "far"}]
    game = cast_spell_once("cleric", 5, "Spirit Guardians", foes, ["near", "far"], dice=[])
    game.resolve("end_turn", dice=[])
    game.resolve("end_turn", dice=[1, 4, 4, 4])
    game.resolve("end_turn", dice=[])
    game.resolve("move", "Goblin", zone="near", dice=[20, 2, 2, 2])
    assert (game["Ogre"].hit_points, game["Goblin"].hit_points) == (59 - 12, 7 - 3)


def test_web_restrains_until_escape_or_the_end_of_concentration():
    game = cast_spell_once("wizard", 3, "Web", dice=[])
    for action_type, fields in (
        ("use", {"actor": "Ogre", "feature": "Escape Web", "dice": [9]}),  # Strength +4 against DC 13.
        ("damage", {"target": "Mia", "amount": 1, "dice": [1]}),
    ):
        game.skip_to_turn("Ana")
        game.resolve("end_turn", dice=[1])
        assert list_conditions(game, "Ogre") == ["restrained"]
        game.resolve(action_type, **fields)
        assert list_conditions(game, "Ogre") == []


def test_aid_raises_current_and_maximum_hit_points_once():
    game = cast_spell_once("cleric", 5, "Aid", (), level=3, target="Ana")
    game.resolve("damage", target="Ana", amount=15)
    game.resolve("cast", "Mia", spell="Aid", level=3, target="Ana")
    assert game.get_sheet("Ana")["hit_points"] == {"current": 7, "max": 22, "temporary": 0}


def test_false_life_and_cure_wounds_scale():
    assert cast_spell_once("wizard", 3, "False Life", level=2, dice=[3])["Mia"].temporary_hit_points == 12
    game = build_game("druid", 3, ["Cure Wounds"])
    game.resolve("damage", target="Ana", amount=12)
    game.resolve("cast", "Mia", spell="Cure Wounds", level=2, target="Ana", dice=[2, 3])
    assert (game["Ana"].hit_points, game["Ana"].status) == (8, "active")


def test_revivify_needs_a_dead_target_and_returns_it_to_the_order():
    game = build_game("paladin", 9, ["Revivify"], ())
    assert "Revivify" not in game.list_legal_labels("Mia")
    game.resolve("damage", target="Ana", amount=24)
    game.start_encounter((), False)
    assert "Revivify" in game.list_legal_labels("Mia")
    game.resolve("cast", "Mia", spell="Revivify", target="Ana")
    assert (game["Ana"].hit_points, game["Ana"].status) == (1, "active")
    assert "Ana" in game.state.encounter.order


def test_polymorph_carries_excess_damage_over():
    game = cast_spell_once("wizard", 7, "Polymorph", target="Ogre", options={"form": "Cat"}, dice=[1])
    assert (game["Ogre"].hit_points, game.get_sheet("Ogre")["armor_class"]) == (2, 12)
    game.resolve("damage", target="Ogre", amount=12)
    assert (game["Ogre"].hit_points, game["Ogre"].form, game["Mia"].effects) == (49, None, [])
    with pytest.raises(IllegalAction, match="challenge rating 1 or lower"):
        cast_spell_once("wizard", 7, "Polymorph", target="Ana", options={"form": "Giant Ape"})


@pytest.mark.parametrize(("hit_points", "status"), [(100, "dead"), (101, "active")])
def test_power_word_kill(hit_points, status):
    game = build_game("wizard", 17, ["Power Word Kill"], ["Hill Giant"])
    game["Hill Giant"].hit_points = hit_points
    game.resolve("cast", "Mia", spell="Power Word Kill", dice=[])
    assert game["Hill Giant"].status == status


def test_harm_leaves_one_hit_point():
    game = cast_spell_once("cleric", 11, "Harm", dice=[1] + [6] * 14)
    assert game.get_sheet("Ogre")["hit_points"] == {"current": 1, "max": 1, "temporary": 0}


def test_flesh_to_stone_petrifies_after_three_failures():
    game = cast_spell_once("wizard", 11, "Flesh to Stone", dice=[1])
    for face in (1, 20, 1, 1):
        assert list_conditions(game, "Ogre") == ["restrained"]
        game.skip_to_turn("Ogre")
        game.resolve("end_turn", dice=[face])
    assert list_conditions(game, "Ogre") == ["petrified"]


def test_mirror_image_redirects_an_attack():
    game = cast_spell_once("wizard", 5, "Mirror Image")
    for dice in ([19, 6], [19, 7, 1, 1]):
        game.skip_to_turn("Ogre")
        game.resolve("attack", "Ogre", target="Mia", weapon="Greatclub", dice=dice)
    assert game["Mia"].hit_points == 32 - 6


def test_guiding_bolt_gives_advantage_to_one_attack():
    game = cast_spell_once("cleric", 1, "Guiding Bolt", dice=[15, 1, 1, 1, 1])
    game.skip_to_turn("Ana")
    assert list_facts(game.resolve("attack", "Ana", dice=[1, 1]), "attack")[0]["mode"] == "advantage"
    assert game["Ogre"].effects == []


def test_death_ward_and_warding_bond():
    game = cast_spell_once("cleric", 7, "Death Ward", (), target="Ana")
    game.resolve("damage", target="Ana", amount=100)
    assert (game["Ana"].hit_points, game["Ana"].effects) == (1, [])
    game = cast_spell_once("cleric", 3, "Warding Bond", (), target="Ana")
    game.resolve("damage", target="Ana", amount=9, damage_type="fire")
    assert (game["Ana"].hit_points, game["Mia"].hit_points) == (12 - 4, 24 - 4)


def test_dispel_magic_ends_a_spell_of_its_level():
    game = build_game("wizard", 5, ["Haste", "Dispel Magic"], ())
    game.resolve("cast", "Mia", spell="Haste", target="Ana")
    game.resolve("cast", "Mia", spell="Dispel Magic", target="Ana", dice=[])
    assert (game["Ana"].find_effect("Haste"), game["Mia"].effects) == (None, [])


def test_delayed_blast_fireball_grows_each_turn():
    game = cast_spell_once("wizard", 13, "Delayed Blast Fireball", dice=[])
    game.skip_to_turn("Mia")
    game.resolve("use", "Mia", feature="Detonate", dice=[1] + [2] * 13)
    assert game["Ogre"].hit_points == 59 - 26 - 3  # Empowered Evocation adds Intelligence.


def test_upcast_magic_weapon_adds_two_to_attack_and_damage():
    game = cast_spell_once("wizard", 7, "Magic Weapon", level=4, target="Ana")
    game.skip_to_turn("Ana")
    game.resolve("attack", "Ana", dice=[4, 1])
    assert game["Ogre"].hit_points == 59 - 6


def test_lasting_area_does_not_reach_the_next_encounter():
    game = cast_spell_once("wizard", 3, "Web")
    end_encounter(game.state)
    add_idle_foes(game, "Goblin")
    game.start_encounter((), False)
    assert game["Mia"].effects == []


def test_shillelagh_uses_wisdom_and_a_d8():
    game = Game({"Mia": build_caster("druid", 1, "Shillelagh") | {"equipment": ["Club"]}}, ["Ogre"])
    game.resolve("cast", "Mia", spell="Shillelagh")
    game.resolve("attack", "Mia", weapon="Club", dice=[6, 8])
    assert game["Ogre"].hit_points == 59 - 11


def test_see_invisibility_negates_the_disadvantage():
    game = build_game("wizard", 3, ["See Invisibility"])
    game.resolve("add_condition", target="Ogre", condition="invisible")
    game.resolve("cast", "Mia", spell="See Invisibility")
    for name, mode in (("Ana", "disadvantage"), ("Mia", "")):
        game.skip_to_turn(name)
        assert list_facts(game.resolve("attack", name, target="Ogre"), "attack")[0]["mode"] == mode


def test_sanctuary_makes_an_attacker_save_first():
    game = cast_spell_once("cleric", 1, "Sanctuary", target="Ana")
    game.skip_to_turn("Ogre")
    game.resolve("attack", "Ogre", target="Ana", dice=[19, 14])
    assert game["Ana"].hit_points == 12


def test_raise_dead_penalty_falls_with_each_long_rest():
    game = build_game("cleric", 9, ["Raise Dead"], ())
    game.resolve("damage", target="Ana", amount=24)
    game.resolve("cast", "Mia", spell="Raise Dead", target="Ana")
    totals = []
    for _ in range(6):
        totals.append(list_facts(game.resolve("save", "Ana", ability="cha", dc=10, dice=[10]), "save")[0]["total"])
        fire_hook("long_rest", Event(game.state, game["Ana"]))
    assert totals == [6, 7, 8, 9, 10, 10]


def test_slow_limits_a_multiattack_to_one_attack():
    game = cast_spell_once("wizard", 5, "Slow", ["Owlbear"], dice=[1])
    game.skip_to_turn("Owlbear")
    result = game.resolve("use", "Owlbear", feature="Multiattack", target="Ana")
    assert len(list_facts(result, "attack")) == 1


def test_hasted_action_has_no_extra_attack():
    game = Game({"Mia": build_caster("wizard", 5, "Haste"), "Ana": FIGHTER | {"level": 5}}, ["Ogre"])
    game.resolve("cast", "Mia", spell="Haste", target="Ana")
    game.skip_to_turn("Ana")
    for _ in range(3):
        game.resolve("attack", "Ana", dice=[1])
    assert "Longsword" not in game.list_legal_labels("Ana")
