"""Expected values are worked out from the rule text in 2d6.toml."""

from fractions import Fraction

import pytest

from tests.support.toml_rules import Campaign, expect_illegal_action, get_fact


@pytest.fixture
def campaign():
    campaign = Campaign("2d6")
    campaign.create_sheet("Juno", abilities={"Bold": 1, "Quick": 2})
    return campaign


@pytest.mark.parametrize(
    ("action", "expected_counts"),
    [
        ({"ability": "Warm"}, (15, 15, 6)),
        ({"ability": "Quick"}, (6, 15, 15)),
        ({"ability": "Warm", "advantage": True, "disadvantage": True}, (15, 15, 6)),
        ({"ability": "Warm", "advantage": True}, (42, 97, 77)),
        ({"ability": "Warm", "disadvantage": True}, (147, 58, 11)),
    ],
)
def test_outcomes_have_exact_probabilities(campaign, action, expected_counts):
    outcomes = campaign.enumerate_outcomes(actor="Juno", **action)
    probabilities = [outcomes[name] for name in ("miss", "partial success", "full success")]
    assert probabilities == [Fraction(count, sum(expected_counts)) for count in expected_counts]


def test_a_miss_earns_luck_which_buys_advantage(campaign):
    check = {"actor": "Juno", "ability": "Warm", "options": {"spend": True}}
    campaign.resolve_action("check", [1, 2, 3], **check)
    assert campaign.get_resource("Juno", "Luck") == 1
    assert get_fact(campaign.resolve_action("check", [1, 5, 5], **check), "check")["outcome"] == "full success"
    expect_illegal_action("insufficient_resource", campaign.resolve_action, "check", **check)
    expect_illegal_action("unknown_action_type", campaign.resolve_action, "push", actor="Juno")


def test_a_condition_modifies_only_its_approach(campaign):
    campaign.resolve_action("add_condition", target="Juno", condition="Exhausted")
    references = [campaign.resolve_reference("Juno", name) for name in ("quick", "bold", "warm", "QUICK")]
    assert references == ["2d6+1", "2d6+1", "2d6", "2"]
    assert get_fact(campaign.resolve_action("check", [4, 4], actor="Juno", ability="Quick"), "check")["total"] == 9


def test_four_harm_imposes_a_penalty_die_until_a_long_rest(campaign):
    campaign.resolve_action("damage", target="Juno", amount=4)
    assert get_fact(campaign.resolve_action("check", [6, 3, 4], actor="Juno", ability="Warm"), "check")["total"] == 7
    campaign.resolve_action("rest", kind="long")
    assert (campaign.get_resource("Juno", "Health"), campaign.get_sheet("Juno")["conditions"]) == (4, [])


@pytest.mark.parametrize(("faces", "expected_health"), [([4, 5], (6, 9)), ([3, 3], (4, 9)), ([2, 3], (3, 10))])
def test_an_attack_exchanges_harm_by_outcome(campaign, faces, expected_health):
    campaign.start_encounter({"name": "Terror"})
    campaign.resolve_action("attack", faces, target="Terror")
    assert (campaign.get_resource("Juno", "Health"), campaign.get_resource("Terror", "Health")) == expected_health


@pytest.mark.parametrize(("faces", "expected_health"), [([4, 4], 6), ([2, 3], 4), ([2, 2], 3)])
def test_the_target_rolls_on_the_turn_of_a_foe(campaign, faces, expected_health):
    campaign.start_encounter({"name": "Terror"})
    result = campaign.resolve_action("end_turn", faces)
    assert [roll.actor for roll in result.rolls] == ["Juno"]
    assert campaign.get_resource("Juno", "Health") == expected_health


def test_a_turn_has_one_move_and_one_action(campaign):
    campaign.start_encounter({"name": "Terror", "zone": "yard"}, zones=["gate", "yard", "keep"])
    assert [legal.label for legal in campaign.list_legal_actions("Juno")] == ["Move to yard", "End turn"]
    expect_illegal_action("out_of_range", campaign.resolve_action, "attack", target="Terror")
    expect_illegal_action("invalid_zone", campaign.resolve_action, "move", zone="keep")
    campaign.resolve_action("move", zone="yard")
    expect_illegal_action("not_your_turn", campaign.resolve_action, "attack", actor="Terror", target="Juno")
    campaign.resolve_action("attack", [6, 6], target="Terror")
    expect_illegal_action("action_spent", campaign.resolve_action, "attack", target="Terror")
    expect_illegal_action("move_spent", campaign.resolve_action, "move", zone="gate")


def test_tactics_approach_retreat_and_flee(campaign):
    foes = [{"name": "Archer"}, {"name": "Minion", "zone": "keep"}, {"name": "Soldier"}]
    campaign.start_encounter(*foes, zones=["gate", "yard", "keep"])
    campaign.resolve_batch({"type": "damage", "target": "Soldier", "amount": 2}, {"type": "end_turn"}, faces=[6, 6])
    creatures = campaign.load_state().creatures
    assert (creatures["Archer"].zone, creatures["Minion"].zone, creatures["Soldier"].status) == ("yard", "yard", "fled")
