"""The builder's forms, without a daemon."""

import re

import pytest

from rpd.errors import RpdError
from rpd.features.rules.catalog import RulesetCatalog
from rpd.features.rules.core.dice import Dice
from rpd.features.rules.core.state import GameState
from rpd.features.rules.dnd5e.srd import load_table
from rpd.features.rules.web.builder_form import Draft
from rpd.features.rules.web.builder_rulesets import build_form, check_player_character, load_ready_made_builds
from rpd.web.assets import WebAssets
from rpd.web.i18n import load_translator


@pytest.fixture
def create_state(tmp_path):
    return lambda name="5e": GameState(RulesetCatalog(tmp_path).get_ruleset(name), Dice(lambda _sides: 0))


def create_draft(values, **options):
    return Draft(values, load_translator("en", (WebAssets("rpd.features.rules"),)), is_host=False, **options)


def read_values(form):
    return {field.name: list(field.selected) for step in form.steps for field in step.fields}


@pytest.mark.parametrize("index", range(12))
def test_defaults_complete_a_legal_character_and_its_level_up(create_state, index):
    state, level = create_state(), (1, 3, 7, 11)[index % 4]
    state.add_creature(state.ruleset.create_character(state, "Ida", {"level": level}))
    values = {"class": [list(load_table("classes"))[index]], "race": [list(load_table("races"))[index % 9]]}
    values |= {f"kit.{values['class'][0]}.{group_index}": ["1"] for group_index in range(4)}
    form = build_form(state, create_draft(values, party_level=level, fills_pending=True))
    assert build_form(state, create_draft(read_values(form), party_level=level)) == form
    creature = state.ruleset.create_character(state, "Mira", form.arguments)
    check_player_character(state, creature, ())
    assert state.ruleset.describe_sheet(state, state.add_creature(creature))["pending"] == {}
    state.ruleset.update_sheet(state, creature, {"experience": 355_000})
    filled_values = read_values(build_form(state, create_draft({}, fills_pending=True), "Mira"))
    state.ruleset.update_sheet(state, creature, build_form(state, create_draft(filled_values), "Mira").arguments)
    sheet = state.ruleset.describe_sheet(state, creature)
    assert (sheet["level"], sheet["pending"]) == (level + 1, {})


def test_every_value_of_a_ready_made_build_is_legal(create_state):
    for ruleset, builds in load_ready_made_builds().items():
        for key, values in builds.items():
            draft = create_draft(values, fills_pending=True)
            actual_values = read_values(build_form(create_state(ruleset), draft))
            selections = {value for name, selected in actual_values.items() if ":" in name for value in selected}
            for name, expected in values.items():
                assert set(expected) <= (selections if ":" in name else set(actual_values[name])), (key, name)
            assert draft.t(f"builder.ready_made.{key}") != draft.t(f"builder.ready_made.{key}_detail")


def test_selecting_a_used_score_swaps_the_two_abilities(create_state):
    name = "score.fighter.standard_array.int"
    form = build_form(create_state(), create_draft({name: ["15"]}, changed_name=name))
    assert form.arguments["abilities"] == {"str": 8, "con": 14, "dex": 13, "wis": 12, "cha": 10, "int": 15}


def test_point_buy_offers_only_affordable_scores(create_state):
    form = build_form(create_state(), create_draft({"method": ["point_buy"], "score.fighter.point_buy.str": ["14"]}))
    fields = {field.name: field for step in form.steps for field in step.fields}
    assert [option.value for option in fields["score.fighter.point_buy.int"].options] == ["8", "9", "10"]


@pytest.mark.parametrize(("race", "expected_labels"), [("dwarf", ["Mace", "Warhammer"]), ("human", ["Mace"])])
def test_a_kit_offers_a_warhammer_only_with_proficiency(create_state, race, expected_labels):
    state = create_state()
    form = build_form(state, create_draft({"class": ["cleric"], "race": [race]}, fills_pending=True))
    weapons, armor, other_weapons, *_ = next(step.fields for step in form.steps if step.key == "equipment")
    assert (weapons.label, [option.label for option in weapons.options]) == ("Weapons", expected_labels)
    assert (armor.label, armor.options[-1].label) == ("Armour", "Chain Mail")
    assert other_weapons.options[-1].label == "Any simple weapon"


def test_a_player_cannot_import_a_kit_item_without_its_proficiency(create_state):
    state = create_state()
    creature = state.ruleset.create_character(state, "Mira", {"class": "cleric", "equipment": ["Warhammer"]})
    with pytest.raises(RpdError, match="not a starting kit"):
        check_player_character(state, creature, ())


def test_the_chinese_review_of_the_ready_made_wizard_has_no_english(create_state):
    t = load_translator("zh", (WebAssets("rpd.features.rules"),))
    draft = Draft(load_ready_made_builds()["5e"]["scholar"], t, is_host=False, fills_pending=True)
    assert re.findall("[A-Za-z]{2,}", " ".join(build_form(create_state(), draft).details.values())) == []
