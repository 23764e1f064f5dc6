"""Checks that hold for the features of every class and race."""

import random
from collections import Counter

import pytest

from rpd.features.rules.core.errors import IllegalAction
from rpd.features.rules.core.storage import dump_state, load_state
from rpd.features.rules.dnd5e.class_features.catalog import RACES, list_features, load_mechanics
from rpd.features.rules.dnd5e.class_features.choices import resolve_features
from rpd.features.rules.dnd5e.coverage import list_coverage
from rpd.features.rules.dnd5e.economy import compute_resource_maximum
from rpd.features.rules.dnd5e.modifiers import compute_max_hit_points
from rpd.features.rules.dnd5e.registry import ABILITY_HANDLERS, TRIGGER_HANDLERS
from rpd.features.rules.dnd5e.ruleset import load_ruleset
from rpd.features.rules.dnd5e.sheet import parse_character_sheet
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.dnd5e.statistics import get_statistics
from tests.features.rules.support import FIGHTER, Game

CLASSES = list(load_table("classes"))
RACE_INDEXES = list(load_table("races"))
PARAMETERS = {
    "Wild Shape": {"kind": "Wolf"},
    "Bardic Inspiration": {"target": "Bo"},
    "Cleansing Touch": {"target": "Bo"},
}
OUTSIDE_ENCOUNTER = ("Arcane Recovery", "Natural Recovery", "Eldritch Master", "Hide in Plain Sight")


def build_character(class_index, level, **arguments):
    abilities = {"str": 8, "dex": 15, "con": 13, "int": 10, "wis": 12, "cha": 14}
    return {
        "class": class_index,
        "level": level,
        "abilities": abilities,
        "equipment": ["Dagger", "Shortbow"],
        **arguments,
    }


@pytest.mark.parametrize("source", [*CLASSES, RACES])
def test_data_names_srd_features_and_registered_handlers(source):
    load_ruleset()
    assert set(load_mechanics(source)) <= {feature.name for feature in list_features(source)}
    for feature in list_features(source):
        abilities = feature.mechanics.abilities
        triggers = [*feature.mechanics.triggers]
        triggers += [trigger for ability in abilities if ability.effect for trigger in ability.effect.triggers]
        assert {trigger.handler for trigger in triggers} <= {"", *TRIGGER_HANDLERS}
        assert {ability.handler for ability in abilities} <= {"", *ABILITY_HANDLERS}


@pytest.mark.parametrize("class_index", CLASSES)
def test_every_level_has_a_full_set_of_default_choices(class_index):
    for level in range(1, 21):
        game = Game({"Ana": build_character(class_index, level, race=RACE_INDEXES[level % len(RACE_INDEXES)])})
        choices = resolve_features(parse_character_sheet(game["Ana"].sheet)).choices
        assert all(len(choice.selected) == choice.count > 0 for choice in choices.values())


@pytest.mark.parametrize("level", [3, 9, 20])
@pytest.mark.parametrize("class_index", CLASSES)
def test_every_ability_can_be_used(class_index, level):
    party = {
        "Ana": build_character(class_index, level, race="dragonborn"),
        "Bo": {"class": "cleric", "spells": ["Bless"]},
    }
    for name, ability in get_statistics(Game(party)["Ana"]).abilities.items():
        game = Game(party, [] if name in OUTSIDE_ENCOUNTER else ["Stone Giant"])
        game["Ana"].spent |= {"spell_slot_1": 1, "Sorcery Points": 1}
        if name == "Cleansing Touch":
            game.skip_to_turn("Bo")
            game.resolve("cast", "Bo", spell="Bless", target="Bo")
            game.skip_to_turn("Ana")
        if ability.cost.action != "action" and game.state.encounter and name != "Reckless Attack":
            game.resolve("attack", "Ana", weapon="Unarmed Strike", advantage=True)
        if name == "End Vibrations":
            game.resolve("attack", "Ana", weapon="Unarmed Strike", feature="Quivering Palm", dice=[19, 1])
            game.skip_to_turn("Ana")
        assert game.resolve("use", "Ana", feature=name, **PARAMETERS.get(name, {}))["lines"], name
        game.reload_state()


@pytest.mark.parametrize("class_index", CLASSES)
def test_random_feature_use_keeps_resources_and_hit_points_within_bounds(class_index):
    generator = random.Random(class_index)
    party = {"Ana": build_character(class_index, 18, race="half-orc"), "Bo": FIGHTER | {"level": 18}}
    game = Game(party, ["Ogre Zombie", "Stone Giant"], is_automatic=True)
    resolved_count = 0
    for _ in range(60):
        names = list(get_statistics(game["Ana"]).abilities)
        action_type = generator.choice(["use", "use", "attack", "end_turn"])
        fields = {"target": generator.choice([None, "Bo", "Stone Giant"])} if action_type != "end_turn" else {}
        if action_type == "use":
            fields |= {"feature": generator.choice(names or ["Unknown"]), "kind": generator.choice([None, "Wolf"])}
        records = dump_state(game.state)
        try:
            game.resolve(action_type, **fields)
            resolved_count += 1
        except IllegalAction:
            game.state = load_state(game.state.ruleset, records, game.state.dice)
        game.reload_state()
        ana = game["Ana"]
        assert 0 <= ana.hit_points <= compute_max_hit_points(game.state, ana)
        for name, spent in ana.spent.items():
            assert 0 <= spent <= compute_resource_maximum(ana, name)
    assert resolved_count > 10


def test_coverage_distinguishes_enforced_counted_and_dm_features():
    load_ruleset()
    rows = [*list_coverage()["Class features"], *list_coverage()["Racial traits"]]
    levels = {row.name: row.level for row in rows}
    assert Counter(row.name for row in rows).most_common(1)[0][1] == 1
    assert levels["Rage (Barbarian)"] == levels["Lucky"] == "enforced"
    assert levels["Divine Sense (Paladin)"] == "counted"
    assert levels["Thieves' Cant (Rogue)"] == levels["Darkvision"] == "dm"
