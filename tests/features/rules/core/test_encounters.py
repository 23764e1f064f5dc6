import pytest

from rpd.features.rules.core.durations import parse_duration
from rpd.features.rules.core.encounters import MAX_AUTOMATIC_ROUNDS, add_foes, end_encounter
from rpd.features.rules.core.records import Effect
from tests.support.toml_rules import Campaign, expect_illegal_action


@pytest.fixture
def campaign():
    """The order by Agility is Hound (70), Edith (60), Cultist (50)."""
    campaign = Campaign("percentile")
    campaign.create_sheet("Edith", abilities={"Agility": 60})
    campaign.start_encounter({"name": "Cultist"}, {"name": "Hound"}, is_automatic=False)
    return campaign


def end_turn(campaign):
    campaign.resolve_action("end_turn")
    encounter = campaign.load_state().encounter
    return encounter.round, encounter.current


def test_turns_follow_initiative_and_omit_the_dead(campaign):
    assert [end_turn(campaign) for _ in range(3)] == [(1, "Edith"), (1, "Cultist"), (2, "Hound")]
    campaign.resolve_action("damage", target="Cultist", amount=10)
    assert [end_turn(campaign) for _ in range(2)] == [(2, "Edith"), (3, "Hound")]


def test_a_creature_cannot_end_the_turn_of_another(campaign):
    expect_illegal_action("not_your_turn", campaign.resolve_action, "end_turn", actor="Edith")
    campaign.resolve_action("end_turn", actor="hound")
    assert campaign.load_state().encounter.current == "Edith"


def test_added_foes_are_numbered_and_do_not_change_the_current_turn(campaign):
    end_turn(campaign)
    campaign.run_operation(lambda state: add_foes(state, [{"name": "Hound", "count": 2}]))
    encounter = campaign.load_state().encounter
    assert (encounter.order, encounter.current) == (["Hound", "Hound 2", "Hound 3", "Edith", "Cultist"], "Edith")
    expect_illegal_action("invalid_count", campaign.run_operation, lambda state: add_foes(state, [{"count": 96}]))


def test_foe_names_that_differ_only_in_case_are_numbered(campaign):
    for name in ("Rat", "rat", "RAT"):
        campaign.run_operation(lambda state, name=name: add_foes(state, [{"name": name, "hit_points": 1}]))
    assert {"Rat", "rat 2", "RAT 3"} < campaign.load_state().creatures.keys()


def test_a_duration_counts_the_turns_of_the_bearer(campaign):
    campaign.resolve_action("add_condition", target="Edith", condition="shaken", duration="2 rounds")
    conditions = [end_turn(campaign) and campaign.get_sheet("Edith")["conditions"] for _ in range(5)]
    assert conditions == [["shaken"]] * 4 + [[]]


def test_a_duration_on_the_clock_of_a_dead_creature_still_expires(campaign):
    effect = Effect("marked", rounds=1, clock_owner="Cultist")
    campaign.run_operation(lambda state: state.creatures["Edith"].effects.append(effect))
    campaign.resolve_action("damage", target="Cultist", amount=10)
    assert [end_turn(campaign) and campaign.get_sheet("Edith")["conditions"] for _ in range(2)] == [["marked"], []]


def test_ending_an_encounter_deletes_foes_and_a_rest_expires_shorter_durations(campaign):
    for condition, duration in (("wet", "1 hour"), ("cursed", "61 minutes"), ("scarred", None)):
        campaign.resolve_action("add_condition", target="Edith", condition=condition, duration=duration)
    campaign.run_operation(end_encounter)
    assert [list(records) for records in campaign.records.values()] == [["Edith"], ["Edith"], []]
    campaign.resolve_action("rest", kind="short")
    assert campaign.get_sheet("Edith")["conditions"] == ["cursed", "scarred"]
    expect_illegal_action("no_encounter", campaign.resolve_action, "end_turn")


def test_automatic_play_is_bounded_while_no_player_can_act():
    campaign = Campaign("2d6")
    campaign.create_sheet("Juno")
    campaign.resolve_action("add_condition", target="Juno", condition="trapped")
    campaign.start_encounter({"name": "Moth", "hit_points": 1, "damage": 0})
    assert campaign.load_state().encounter.round == 1 + MAX_AUTOMATIC_ROUNDS


@pytest.mark.parametrize("duration", [0, -1, "soon", "1.5 hours"])
def test_an_invalid_duration_is_rejected(duration):
    expect_illegal_action("invalid_duration", parse_duration, duration)
