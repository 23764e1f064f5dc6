import copy

import pytest

from rpd.features.rules.core.dice import compute_average, evaluate_formula
from rpd.features.rules.core.records import Effect
from rpd.features.rules.core.storage import CREATURES, dump_state, list_changes
from tests.support.toml_rules import Campaign, expect_illegal_action


@pytest.fixture
def campaign():
    campaign = Campaign("2d6")
    campaign.create_sheet("Juno")
    campaign.start_encounter({"name": "Minion", "count": 2})
    return campaign


def build_damage(amount, *targets):
    return {"type": "damage", "targets": targets, "amount": amount}


def test_an_illegal_action_rolls_back_the_whole_batch(campaign):
    records = copy.deepcopy(campaign.records)
    actions = (build_damage(1, "Juno"), {"type": "add_condition", "target": "Juno", "condition": "dazed"})
    error = expect_illegal_action("unknown_creature", campaign.resolve_batch, *actions, build_damage(1, "Ogre"))
    assert error.options == ("Juno", "Minion 1", "Minion 2")
    assert campaign.records == records


def test_a_target_that_fell_in_the_batch_is_skipped_and_is_illegal_afterwards(campaign):
    attack = {"type": "attack", "target": "minion 1"}
    results = campaign.resolve_batch(build_damage(2, "Minion 1"), attack, build_damage(1, "Minion 1", "Minion 2"))
    assert [result.is_skipped for result in results] == [False, True, False]
    assert results[1].lines[0].text == "Skipped: Minion 1 is already out of the fight."
    assert campaign.get_resource("Minion 2", "Health") == 1
    expect_illegal_action("invalid_target", campaign.resolve_batch, attack)


def test_an_actor_that_fell_in_the_batch_is_skipped_but_can_be_healed(campaign):
    heal = {"type": "heal", "target": "Juno", "amount": 1}
    results = campaign.resolve_batch(
        build_damage(6, "Juno"), {"type": "attack", "actor": "Juno", "target": "Minion 1"}, heal
    )
    assert [result.is_skipped for result in results] == [False, True, False]
    assert campaign.get_sheet("Juno")["status"] == "active"


def test_records_round_trip_through_json_and_only_changed_ones_are_written(campaign):
    effect = Effect("marked", frozendict(tags=("a", frozendict(b=1))), "Minion 1", 3, variables={"X": 1})
    campaign.run_operation(lambda state: state.creatures["Juno"].effects.append(effect))
    state = campaign.load_state()
    assert state.creatures["Juno"].effects[0].definition == effect.definition
    assert dump_state(state) == campaign.records
    state.creatures["Juno"].hit_points = 1
    assert [change[:2] for change in list_changes(campaign.records, state)] == [(CREATURES, "Juno")]


def parry_attack(state, name="Juno"):
    creature = state.creatures[name]
    creature.money = state.dice.roll_die(6)
    if not state.confirm_reaction(creature, "Parry", "Parry the blow?"):
        creature.hit_points -= 1


@pytest.mark.parametrize(("answer", "expected_health"), [(True, 6), (False, 5)])
def test_a_reaction_pauses_without_changes_and_resumes_with_the_answer(campaign, answer, expected_health):
    paused = campaign.run_operation(parry_attack, [4])
    assert (paused.pending_reaction.creature_name, paused.changes, paused.dice) == ("Juno", [], [(6, 4)])
    assert campaign.run_operation(parry_attack, [4], [answer]).pending_reaction is None
    assert (campaign.get_resource("Juno", "Health"), campaign.get_sheet("Juno")["gold"]) == (expected_health, 4)


@pytest.mark.parametrize(
    ("name", "policies", "expected_health"),
    [("Juno", {"*": "auto"}, 6), ("Juno", {"*": "auto", "Parry": "never"}, 5), ("Minion 1", {}, 2)],
)
def test_a_reaction_with_a_policy_or_of_a_foe_never_pauses(campaign, name, policies, expected_health):
    campaign.run_operation(lambda state: state.creatures[name].reactions.update(policies))
    assert campaign.run_operation(lambda state: parry_attack(state, name), [1]).pending_reaction is None
    assert campaign.get_resource(name, "Health") == expected_health


@pytest.mark.parametrize(
    ("formula", "expected_maximum", "expected_average"),
    [("2d6+X", 17, 12), ("X/2d8", 16, 9), ("-d4+X*3/2", 3, 4), ("1dX+-1", 4, 2)],
)
def test_formulas_follow_the_grammar(formula, expected_maximum, expected_average):
    assert evaluate_formula(formula, {"X": 5}, lambda sides: sides) == expected_maximum
    assert compute_average(formula, {"X": 5}) == expected_average


@pytest.mark.parametrize("formula", ["", "d", "2d", "1/0", "d0", "201d6", "Y", "1234567", "(1)", "1+" * 200 + "1"])
def test_an_invalid_formula_is_rejected(formula):
    expect_illegal_action("invalid_formula", compute_average, formula)
