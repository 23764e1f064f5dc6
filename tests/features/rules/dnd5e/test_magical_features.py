"""Spellcaster features, racial traits and feature choices, with values worked out from the SRD."""

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.dnd5e.class_features.choices import resolve_features, update_choices
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.dnd5e.statistics import get_statistics
from tests.features.rules.feature_support import assert_illegal, build_game, count_remaining, measure_damage
from tests.features.rules.support import list_facts


def roll_total(game, kind, actor, dice, **fields):
    return list_facts(game.resolve(kind, actor, dc=15, dice=dice, **fields), kind)[0]["total"]


@pytest.mark.parametrize("fields", [{"feature": "Divine Smite", "level": 2}, {"options": {"divine_smite": 2}}])
def test_declared_smite_spends_a_slot_only_on_a_hit(fields):
    game = build_game("paladin", 5, foes=["Ogre Zombie"])
    game.resolve("attack", "Ana", dice=[1], **fields)
    assert measure_damage(game, "Ogre Zombie", "attack", "Ana", dice=[10, 1, 2, 2, 2, 2], **fields) == 4 + 8
    assert count_remaining(game, "spell_slot_2") == 1


def test_smite_after_a_critical_hit_doubles_its_dice_and_is_skipped_after_a_miss():
    game = build_game("paladin", 5)
    assert_illegal(game, "precondition_failed", "use", "Ana", feature="Divine Smite")
    game.resolve("attack", "Ana", dice=[20, 1, 1])
    assert measure_damage(game, "Ogre", "use", "Ana", feature="Divine Smite", dice=[1, 2, 3, 4]) == 10
    assert_illegal(game, "precondition_failed", "use", "Ana", feature="Divine Smite")
    game.resolve("attack", "Ana", dice=[1])
    game.resolve("use", "Ana", feature="Divine Smite", dice=[])
    assert count_remaining(game, "spell_slot_1") == 3


def test_smite_needs_the_feature_and_a_melee_attack():
    assert_illegal(build_game("fighter", 5), "invalid_feature", "attack", "Ana", feature="Divine Smite")
    assert_illegal(build_game("paladin", 5, "Longbow"), "invalid_feature", "attack", "Ana", options={"smite": 1})


def test_lay_on_hands_spends_its_pool():
    game = build_game("paladin", 3, foes=(), has_ally=True)
    game["Bo"].hit_points = 1
    game.resolve("add_condition", target="Bo", condition="poisoned")
    game.resolve("use", "Ana", feature="Lay on Hands", target="Bo", amount=7)
    game.resolve("use", "Ana", feature="Lay on Hands", target="Bo", condition="poisoned")
    assert (game["Bo"].hit_points, game["Bo"].effects, count_remaining(game, "Lay on Hands")) == (8, [], 3)
    assert_illegal(game, "resource_exhausted", "use", "Ana", feature="Lay on Hands", target="Bo", amount=4)
    assert_illegal(game, "invalid_amount", "use", "Ana", feature="Lay on Hands", target="Bo", amount=-4)


def test_auras_reach_allies_while_the_paladin_is_conscious():
    game = build_game("paladin", 10, has_ally=True)
    assert [roll_total(game, "save", name, [10], ability="dex") for name in ("Ana", "Bo")] == [15, 15]
    game.resolve("add_condition", target="Bo", condition="frightened")
    assert game.get_sheet("Bo")["conditions"] == []
    game.resolve("add_condition", target="Ana", condition="unconscious")
    assert roll_total(game, "save", "Bo", [10], ability="dex") == 12


def test_sacred_weapon_adds_charisma():
    game = build_game("paladin", 3)
    game.resolve("use", "Ana", feature="Channel Divinity", kind="Sacred Weapon")
    game.skip_to_turn("Ana")
    assert list_facts(game.resolve("attack", "Ana", dice=[10, 1]), "attack")[0]["total"] == 18


@pytest.mark.parametrize("name", ["Turn Undead", "Channel Divinity: Turn Undead"])
def test_turn_undead_destroys_weak_undead_and_turns_others(name):
    game = build_game("cleric", 5, foes=["Skeleton", "Wight", "Ogre"])
    game.resolve("use", "Ana", feature=name, dice=[13, 11])  # Both total 12 against DC 13.
    assert (game["Skeleton"].status, game["Ogre"].effects) == ("dead", [])
    assert game["Wight"].find_effect("Turned")
    game.resolve("damage", target="Wight", amount=1)
    assert (game["Wight"].effects, count_remaining(game, "Channel Divinity")) == ([], 0)


def test_preserve_life_heals_to_at_most_half():
    game = build_game("cleric", 2, has_ally=True)
    game["Ana"].hit_points, game["Bo"].hit_points = 6, 1
    game.resolve("use", "Ana", feature="Preserve Life", targets=["Bo", "Ana"])
    assert (game["Ana"].hit_points, game["Bo"].hit_points) == (8, 9)


@pytest.mark.parametrize(("level", "dice", "expected"), [(1, [4], (10, 1)), (6, [4], (10, 4)), (17, [], (14, 4))])
def test_life_domain_healing(level, dice, expected):
    game = build_game("cleric", level, has_ally=True)
    game["Ana"].hit_points = game["Bo"].hit_points = 1
    game.resolve("cast", "Ana", spell="Cure Wounds", target="Bo", dice=dice)
    assert (game["Bo"].hit_points, game["Ana"].hit_points) == expected


@pytest.mark.parametrize(
    ("class_index", "choices", "present", "absent"),
    [
        ("cleric", {}, "spiritual-weapon", "guardian-of-faith"),
        ("paladin", {}, "zone-of-truth", "beacon-of-hope"),
        ("druid", {"Circle of the Land": "Mountain"}, "lightning-bolt", "haste"),
    ],
)
def test_subclass_spells_at_level_5(class_index, choices, present, absent):
    spells = get_statistics(build_game(class_index, 5, choices=choices)["Ana"]).spellcasting[0].spells
    assert (present in spells, absent in spells) == (True, False)


def test_bardic_inspiration_is_spent_on_a_failed_roll():
    game = build_game("bard", 5, has_ally=True)
    game.resolve("use", "Ana", feature="Bardic Inspiration", target="Bo")
    totals = [roll_total(game, "save", "Bo", dice, ability="dex") for dice in ([15], [5, 8], [5])]
    assert (totals, count_remaining(game, "Bardic Inspiration")) == ([17, 15, 7], 2)


def test_jack_of_all_trades_and_cutting_words():
    game = build_game("bard", 5)
    assert roll_total(game, "check", "Ana", [10], ability="str") == 14
    game.skip_to_turn("Ogre")
    assert measure_damage(game, "Ana", "attack", "Ogre", dice=[8, 3]) == 0  # 14 - 3 misses AC 12.


def test_wild_shape_has_its_own_hit_points_and_carries_damage_over():
    game = build_game("druid", 2, spells=["Healing Word"])
    game.resolve("use", "Ana", feature="Wild Shape: Wolf")
    game.reload_state()
    sheet = game.get_sheet("Ana")
    assert (sheet["hit_points"]["max"], sheet["armor_class"], sheet["abilities"]["wis"]) == (11, 13, 14)
    assert_illegal(game, "cannot_cast", "cast", "Ana", spell="Healing Word")
    game.resolve("damage", target="Ana", amount=15)
    assert (game["Ana"].form, game["Ana"].hit_points, count_remaining(game, "Wild Shape")) == (None, 17 - 4, 1)


def test_massive_damage_in_wild_shape_is_judged_against_the_druid():
    game = build_game("druid", 2)
    game.resolve("use", "Ana", feature="Wild Shape", target="Cat")
    game.resolve("damage", target="Ana", amount=2 + 17 + 16)
    assert game["Ana"].status == "dying"


@pytest.mark.parametrize(("level", "beast"), [(4, "Black Bear"), (4, "Giant Frog"), (8, "Brown Bear"), (8, "Owl")])
def test_wild_shape_form_limits(level, beast):
    assert_illegal(build_game("druid", level - 1), "invalid_form", "use", "Ana", feature="Wild Shape", kind=beast)
    game = build_game("druid", level)
    game.resolve("use", "Ana", feature="Wild Shape", options={"form": beast})
    assert game["Ana"].form


@pytest.mark.parametrize(("class_index", "name"), [("wizard", "Arcane Recovery"), ("druid", "Natural Recovery")])
def test_slot_recovery_is_limited_to_half_the_level_rounded_up(class_index, name):
    game = build_game(class_index, 5, foes=())
    game["Ana"].spent |= {"spell_slot_1": 2, "spell_slot_2": 2}
    assert_illegal(game, "invalid_slots", "use", "Ana", feature=name, level=2, amount=2)
    del game["Ana"].spent[name]
    game.resolve("use", "Ana", feature=name)
    assert game["Ana"].spent == {"spell_slot_1": 1, "spell_slot_2": 1, name: 1}


def test_flexible_casting_converts_both_ways():
    game = build_game("sorcerer", 5, foes=())
    game["Ana"].spent["spell_slot_3"] = 1
    game.resolve("use", "Ana", feature="Flexible Casting: Creating Spell Slots", level=3)
    game.resolve("use", "Ana", feature="Font of Magic", kind="convert", level=2)
    assert game["Ana"].spent == {"Sorcery Points": 3, "spell_slot_2": 1}


def test_quickened_and_twinned_spell():
    game = build_game("sorcerer", 4, foes=["Ogre", "Ogre"], spells=["Fire Bolt", "Magic Missile"])
    game.resolve("cast", "Ana", spell="Fire Bolt", target="Ogre 1", options={"metamagic": "quickened"}, dice=[10, 5])
    game.resolve("use", "Ana", feature="Metamagic: Twinned Spell")
    game.resolve("cast", "Ana", spell="Fire Bolt", targets=["Ogre 1", "Ogre 2"], dice=[10, 5, 10, 7])
    assert (game["Ogre 1"].hit_points, game["Ogre 2"].hit_points, count_remaining(game, "Sorcery Points")) == (
        49,
        52,
        1,
    )
    game.skip_to_turn("Ana")
    assert_illegal(game, "invalid_feature", "cast", "Ana", spell="Magic Missile", feature="Twinned Spell")


@pytest.mark.parametrize(
    ("option", "dice", "expected"),
    [
        ("Careful Spell", [1, 2, 2, 2, 1], (6, 3)),
        ("Heightened Spell", [20, 1, 2, 2, 2, 20], (6, 3)),
        ("Empowered Spell", [1, 1, 6, 2, 1, 5, 1], (12, 12)),
    ],
)
def test_metamagic_on_burning_hands(option, dice, expected):
    game = build_game("sorcerer", 3, has_ally=True, spells=["Burning Hands"], choices={"Metamagic": option})
    game.resolve("cast", "Ana", spell="Burning Hands", targets=["Ogre", "Bo"], feature=option, dice=dice)
    assert (59 - game["Ogre"].hit_points, 44 - game["Bo"].hit_points) == expected


def test_sculpt_spells_spares_an_ally_and_potent_cantrip_deals_half():
    game = build_game("wizard", 6, has_ally=True, spells=["Burning Hands", "Poison Spray"])
    fields = {"spell": "Burning Hands", "targets": ["Ogre", "Bo"], "dice": [1, 2, 2, 2]}
    assert measure_damage(game, "Bo", "cast", "Ana", **fields) == 0
    game.skip_to_turn("Ana")
    assert measure_damage(game, "Ogre", "cast", "Ana", spell="Poison Spray", dice=[20, 5, 5]) == 5


def test_agonizing_blast_and_dark_ones_blessing():
    game = build_game("warlock", 5, spells=["Eldritch Blast"], choices={"Eldritch Invocations": ["Agonizing Blast"]})
    game["Ogre"].hit_points = 12
    game.resolve("cast", "Ana", spell="Eldritch Blast", dice=[10, 3, 10, 3])
    assert (game["Ogre"].status, game["Ana"].temporary_hit_points) == ("dead", 8)


def test_invocation_spells_are_at_will_or_once_per_day():
    choices = {"Eldritch Invocations": ["Armor of Shadows", "Thief of Five Fates"]}
    game = build_game("warlock", 2, choices=choices)
    game.resolve("cast", "Ana", spell="Bane", target="Ogre")
    game.skip_to_turn("Ana")
    game.resolve("cast", "Ana", spell="Mage Armor")
    assert (game.get_sheet("Ana")["armor_class"], count_remaining(game, "pact_slot")) == (15, 1)
    game.skip_to_turn("Ana")
    assert_illegal(game, "resource_exhausted", "cast", "Ana", spell="Bane", target="Ogre")


@pytest.mark.parametrize(
    ("race", "damage_type", "choices"),
    [("dwarf", "poison", {}), ("tiefling", "fire", {}), ("dragonborn", "cold", {"Draconic Ancestry": "Silver"})],
)
def test_racial_resistance(race, damage_type, choices):
    game = build_game("fighter", 1, race=race, choices=choices)
    assert measure_damage(game, "Ana", "damage", target="Ana", amount=9, damage_type=damage_type) == 4


def test_lucky_and_dwarven_toughness():
    assert roll_total(build_game("fighter", 1, race="halfling"), "check", "Ana", [1, 9], ability="int") == 10
    assert build_game("fighter", 3, race="hill dwarf")["Ana"].hit_points == 10 + 6 + 6 + 3 * 2 + 3


def test_relentless_endurance_applies_once():
    game = build_game("fighter", 1, race="half-orc")
    game.resolve("damage", target="Ana", amount=15)
    assert (game["Ana"].hit_points, game["Ana"].status) == (1, "active")
    game.resolve("damage", target="Ana", amount=1)
    assert game["Ana"].status == "dying"


@pytest.mark.parametrize(("face", "expected"), [(12, 9), (13, 4)])
def test_breath_weapon_has_dc_12_and_3d6_at_level_6(face, expected):
    game = build_game("fighter", 6, race="dragonborn")
    assert measure_damage(game, "Ogre", "use", "Ana", feature="Breath Weapon", dice=[face, 3, 3, 3]) == expected


def test_infernal_legacy_casts_hellish_rebuke_at_level_2():
    game = build_game("fighter", 3, race="tiefling")
    game.skip_to_turn("Ogre")
    assert measure_damage(game, "Ogre", "attack", "Ogre", dice=[15, 1, 1, 1, 5, 5, 5]) == 15


@pytest.mark.parametrize(
    ("class_index", "choices", "code"),
    [
        ("paladin", {"Fighting Style": "Archery"}, "unknown_option"),
        ("paladin", {"Fighting Style": ["Defense", "Dueling"]}, "invalid_choice"),
        ("wizard", {"Fighting Style": "Defense"}, "unknown_choice"),
        ("warlock", {"Invocations": "Lifedrinker", "Pact Boon": "Blade"}, "unknown_option"),
        ("warlock", {"Invocations": "Thirsting Blade", "Pact Boon": "Tome"}, "unknown_option"),
    ],
)
def test_illegal_choice_is_rejected(class_index, choices, code):
    with pytest.raises(IllegalAction) as raised:
        update_choices(parse_character_sheet(build_game(class_index, 5)["Ana"].sheet), choices)
    assert raised.value.code == code


def test_choice_is_stored_under_its_canonical_name():
    sheet = parse_character_sheet(build_game("warlock", 5)["Ana"].sheet)
    sheet = update_choices(sheet, {"invocations": "thirsting blade", "pact boon": "blade"})
    choice = resolve_features(sheet).choices["Eldritch Invocations"]
    assert (choice.selected[0], choice.count, choice.is_pending) == ("Thirsting Blade", 3, True)


def test_turned_undead_does_not_attack():
    game = build_game("cleric", 2, foes=["Wight"])
    game.state.encounter.is_automatic = True
    game.resolve("use", "Ana", feature="Turn Undead", dice=[1])
    game.resolve("end_turn", dice=[])
    assert game.state.is_turn_of(game["Ana"])
