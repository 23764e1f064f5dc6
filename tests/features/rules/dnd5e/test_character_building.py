"""Expected values are worked out by hand from SRD 5.1."""

import json

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.storage import dump_state
from rpd.features.rules.dnd5e.characters.drafts import preview_draft, preview_level_up
from tests.features.rules.dnd5e.character_support import (
    CLASSES,
    RACES,
    build_scores,
    create_game,
    create_sheet,
    index_attacks,
    update_sheet,
)
from tests.features.rules.support import Game

HIT_DICE = dict(zip(CLASSES, (12, 8, 8, 8, 10, 8, 10, 10, 8, 6, 8, 6), strict=True))
IMPROVEMENT_LEVELS = {"fighter": (4, 6, 8, 12, 14, 16, 19), "rogue": (4, 8, 10, 12, 16, 19)}


@pytest.mark.parametrize("class_name", CLASSES)
def test_class_builds_at_every_level_with_only_improvements_pending(class_name):
    sides = HIT_DICE[class_name]
    for level in range(1, 21):
        sheet = create_sheet(class_name, level=level, abilities=build_scores())
        draconic_bonus = level if class_name == "sorcerer" else 0
        champion_bonus = 40 if (class_name, level) == ("barbarian", 20) else 0
        assert sheet["hit_points"]["max"] == sides + (level - 1) * (sides // 2 + 1) + draconic_bonus + champion_bonus
        assert sheet["hit_dice"] == {f"d{sides}": {"current": level, "max": level}}
        count = sum(level >= minimum for minimum in IMPROVEMENT_LEVELS.get(class_name, (4, 8, 12, 16, 19)))
        assert sheet["pending"] == ({"Ability Score Improvement": count} if count else {})
        assert "Other" not in sheet["breakdowns"]["hit_points"] | sheet["breakdowns"]["armor_class"]


@pytest.mark.parametrize("class_name", CLASSES)
def test_class_builds_with_every_race_and_its_export_rebuilds_it(class_name):
    for level, race in zip((1, 2, 3, 5, 7, 11, 14, 18, 20), RACES, strict=True):
        sheet = create_sheet(class_name, level=level, race=race.upper())
        assert sheet["race"] == race
        assert Game({"Ana": json.loads(json.dumps(sheet["export"]))}).get_sheet("Ana") == sheet


def test_hill_dwarf_cleric_matches_the_hand_calculation():
    sheet = create_sheet(
        "Cleric",
        level=5,
        race="hill dwarf",
        abilities=build_scores(str=12, dex=8, con=14, wis=15),
        skills=["Medicine", "history"],
        equipment=["chain mail", "shield", "warhammer"],
        spells=["Sacred Flame", "bless", "Guiding Bolt"],
    )
    assert sheet["breakdowns"]["hit_points"] == {"Cleric 5": 28, "Constitution": 15, "Dwarven Toughness": 5}
    assert (sheet["hit_points"]["max"], sheet["armor_class"], sheet["speed"]) == (48, 18, 25)
    assert sheet["breakdowns"]["spell_save_dc"] == {"Base": 8, "Wisdom": 3, "Proficiency": 3}
    assert (sheet["spell_save_dc"], sheet["saves"]["wis"], sheet["saves"]["dex"]) == (14, 6, -1)
    assert (sheet["skills"]["medicine"], sheet["skills"]["perception"]) == (6, 3)
    assert index_attacks(sheet)["Warhammer"] == (4, "1d8+1 bludgeoning")
    assert sheet["pending"]["Cleric prepared spells"] == 7  # 5 + 3, less Guiding Bolt. Bless is a domain spell.


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"wizard": 5}, [4, 3, 2]),
        ({"druid": 20}, [4, 3, 3, 3, 3, 2, 2, 1, 1]),
        ({"paladin": 1}, []),
        ({"paladin": 5}, [4, 2]),
        ({"paladin": 5, "fighter": 2}, [4, 2]),
        ({"ranger": 4, "wizard": 3}, [4, 3, 2]),
        ({"paladin": 3, "ranger": 3}, [3]),
        ({"paladin": 5, "sorcerer": 1}, [4, 2]),
        ({"warlock": 11}, [0, 0, 0, 0, 3]),
        ({"warlock": 3, "bard": 3}, [4, 4]),
    ],
)
def test_spell_slots(classes, expected):
    slots = create_sheet(classes=classes, abilities=dict.fromkeys(build_scores(), 13))["spell_slots"]
    assert {level: slot["max"] for level, slot in slots.items()} == {
        str(level): count for level, count in enumerate(expected, 1) if count
    }


def test_second_class_grants_no_saves_heavy_armor_or_maximum_hit_die():
    game = create_game(
        classes={"wizard": 2, "fighter": 1}, abilities=build_scores(str=15, con=12, int=14), equipment=["plate"]
    )
    sheet = game.get_sheet("Ana")
    assert sheet["hit_points"]["max"] == 6 + 4 + 6 + 3
    assert (sheet["saves"]["str"], sheet["saves"]["int"]) == (2, 4)
    assert "with disadvantage" in game.resolve("check", "Ana", skill="athletics", dc=10)["lines"][0]
    with pytest.raises(IllegalAction, match="cannot cast"):
        game.resolve("cast", "Ana", spell="Mage Armor")


def test_skills_outside_the_class_list_use_a_custom_background():
    sheet = create_sheet("wizard", abilities=build_scores(), skills=["Stealth", "Arcana", "Sleight of Hand", "History"])
    assert sheet["export"]["background"] == "Custom"
    assert (sheet["skills"]["sleight-of-hand"], sheet["skills"]["insight"]) == (2, 0)


def test_expertise_doubles_proficiency():
    sheet = create_sheet("rogue", level=5, abilities=build_scores(dex=16), skills=["stealth"], expertise=["Stealth"])
    assert sheet["breakdowns"]["skills"]["stealth"] == {"Dexterity": 3, "Expertise": 6}


def test_half_elf_chooses_two_increases():
    sheet = create_sheet("bard", race="half elf", abilities=build_scores(), racial_abilities=["Strength", "wis"])
    assert sheet["abilities"] == build_scores(str=11, wis=11, cha=12)


def test_high_elf_cantrip_is_accepted_in_spells():
    assert create_sheet("fighter", race="High Elf", spells=["Ray of Frost"])["spells"] == {"0": ["Ray of Frost"]}


def test_wizard_prepares_part_of_the_spellbook():
    spells = ["Sleep", "Shield", "Mage Armor", "Alarm"]
    game = create_game("wizard", abilities=build_scores(int=11), spells=spells, race="Human")
    assert game.get_sheet("Ana")["spells"] == {"1": ["Sleep", "Shield"]}
    assert update_sheet(game, prepared_spells=["mage armor"])["spells"] == {"1": ["Mage Armor"]}
    assert "as a ritual" in game.resolve("cast", "Ana", spell="Alarm")["lines"][0]


def test_rolled_scores_drop_the_lowest_die():
    game = Game({})
    game.faces.extend([1, 6, 6, 6, *[2, 3, 4, 5] * 5])
    game.state.add_creature(
        game.state.ruleset.create_character(game.state, "Ana", {"class": "wizard", "ability_method": "rolled"})
    )
    assert game.get_sheet("Ana")["abilities"] == dict.fromkeys(build_scores(), 13) | {"int": 19}


def test_point_buy_accepts_exactly_27_points():
    scores = build_scores(str=15, dex=15, con=15, int=8, wis=8, cha=8)
    assert create_sheet("monk", ability_method="point_buy", abilities=scores)["abilities"]["dex"] == 15
    with pytest.raises(IllegalAction, match="cost 28 points"):
        create_sheet("monk", ability_method="point_buy", abilities=scores | {"cha": 9})


@pytest.mark.parametrize(
    ("changes", "code", "option"),
    [
        ({"level": 21}, "invalid_level", "1 to 20"),
        ({"level": 0}, "invalid_level", "1 to 20"),
        ({"race": "Orc"}, "unknown_race", "Half-Orc"),
        ({"class": "Artificer"}, "unknown_class", "Wizard"),
        ({"subclass": "Battle Master"}, "unknown_subclass", "Evocation"),
        ({"colour": "red"}, "invalid_arguments", "class"),
        ({"abilities": {"str": 21}}, "invalid_abilities", "1 to 20"),
        ({"abilities": {"str": 15}, "ability_method": "standard_array"}, "invalid_abilities", "14"),
        ({"skills": ["Athletics"]}, "illegal_choice", "arcana"),
        ({"skills": ["Arcana", "History", "Medicine"]}, "too_many_choices", "2 in Wizard skills"),
        ({"spells": ["Cure Wounds"]}, "illegal_choice", "magic-missile"),
        ({"spells": ["Fireball"]}, "illegal_choice", "scorching-ray"),
        ({"improvement": {"int": 3}}, "invalid_improvement", "int"),
        ({"classes": {"wizard": 4, "paladin": 1}}, "multiclass_prerequisite", "wizard"),
        ({"level_up": True}, "not_enough_experience", "set level"),
        ({"equipment": ["Longsord"]}, "unknown_item", "Longsword"),
        ({"equip": ["Shield"]}, "illegal_item", "Quarterstaff"),
        ({"gold": 5, "overrides": {"armor_class": "high"}}, "invalid_override", "null"),
    ],
)
def test_illegal_update_changes_nothing_and_lists_options(changes, code, option):
    game = create_game("wizard", level=4)
    records = dump_state(game.state)
    with pytest.raises(IllegalAction) as error:
        update_sheet(game, **changes)
    assert error.value.code == code
    assert option in error.value.options
    assert dump_state(game.state) == records


def test_level_up_keeps_damage_and_leaves_the_improvement_pending():
    game = create_game("fighter", level=3, abilities=build_scores(con=15), experience=2700)
    game.resolve("damage", target="Ana", amount=5)
    assert game.get_sheet("Ana")["can_level_up"]
    sheet = update_sheet(game, level_up=True)
    assert (sheet["hit_points"]["current"], sheet["hit_points"]["max"]) == (31, 36)
    assert sheet["pending"] == {"Ability Score Improvement": 1}
    sheet = update_sheet(game, improvement={"con": 1, "dex": 1})
    assert (sheet["hit_points"]["max"], sheet["pending"], sheet["can_level_up"]) == (40, {}, False)


def test_lowering_the_level_drops_what_is_no_longer_legal():
    game = create_game("sorcerer", level=5, spells=["Fireball", "Shield"], improvements=[{"cha": 2}], race="Human")
    sheet = update_sheet(game, level=1)
    assert (sheet["spells"], sheet["abilities"]["cha"]) == ({"1": ["Shield"]}, 16)
    assert "Metamagic" not in sheet["export"]["choices"]


def test_overrides_replace_derived_values_until_removed():
    game = create_game("wizard", abilities=build_scores(), equipment=["Dagger", "Ring of Protection"])
    values = {"armor_class": 17, "max_hit_points": 30, "spell_save_dc": 19, "saves": {"dex": 7}, "skills.stealth": -2}
    sheet = update_sheet(game, overrides=values | {"attacks.dagger": 9, "spell_slots.3": 1, "hit_points": 12})
    assert (sheet["armor_class"], sheet["spell_save_dc"], sheet["saves"]["dex"]) == (17, 19, 7)
    assert (sheet["skills"]["stealth"], index_attacks(sheet)["Dagger"][0]) == (-2, 9)
    assert (sheet["hit_points"]["current"], sheet["hit_points"]["max"], sheet["spell_slots"]["3"]["max"]) == (12, 30, 1)
    assert ": 17 " in game.resolve("save", "Ana", ability="dex", dc=10, dice=[10])["lines"][0]
    assert update_sheet(game, overrides={"armor_class": None})["armor_class"] == 11


@pytest.mark.parametrize("class_name", CLASSES)
def test_completed_draft_has_nothing_pending(class_name):
    preview = preview_draft({"class": class_name, "level": 12, "race": "Half-Elf", "skills": ["Survival"]})
    assert preview["steps"]["skills"]["is_pending"]
    assert not preview["steps"]["race"]["is_pending"]
    sheet = Game({"Ana": json.loads(json.dumps(preview))["completed"]}).get_sheet("Ana")
    assert sheet["pending"] == {}
    assert "survival" in sheet["export"]["skills"]


def test_draft_drops_the_spells_of_a_previous_class():
    preview = preview_draft({"class": "bard", "spells": ["Fire Bolt", "Sleep"]})
    choices = {choice["name"]: choice for choice in preview["steps"]["spells"]["choices"]}
    assert (choices["Bard cantrips"]["pending"], choices["Bard spells"]["selected"]) == (2, ["sleep"])
    assert "fire-bolt" not in choices["Bard cantrips"]["options"]


def test_level_up_preview_lists_only_what_is_new():
    game = create_game("sorcerer", level=2, abilities=build_scores())
    preview = preview_level_up(game["Ana"])
    assert (preview["hit_points"], preview["spell_slots"]) == (5, {"1": 1, "2": 2})
    assert {choice["name"]: choice["pending"] for choice in preview["choices"]} == {
        "Sorcerer spells": 1,
        "Metamagic": 2,
    }
    assert game.get_sheet("Ana")["level"] == 2


def test_choices_accept_expertise_and_the_subclass():
    choices = {"Expertise": ["Deception"], "Roguish Archetype": "Thief"}
    sheet = create_sheet("rogue", level=3, abilities=build_scores(cha=8), skills=["deception"], choices=choices)
    assert (sheet["skills"]["deception"], sheet["classes"][0]["subclass"]) == (4, "Thief")


def test_update_adds_spells_and_completes_pending_choices():
    game = create_game("wizard", level=4, race="Human", spells=["Sleep"])
    assert update_sheet(game, add_spells=["Web"])["spells"] == {"1": ["Sleep"], "2": ["Web"]}
    assert update_sheet(game, choose_defaults=True)["pending"] == {}
