"""Expected values are worked out from the rule text in percentile.toml."""

from fractions import Fraction

import pytest

from tests.support.toml_rules import Campaign, expect_illegal_action, get_fact

NOTICE = {"actor": "Edith", "skill": "notice"}


@pytest.fixture
def campaign():
    campaign = Campaign("percentile")
    campaign.create_sheet(
        "Edith",
        abilities={"will": 60, "agility": 60},
        skills={"Notice": 60, "Fight": 50},
        equipment=["knife", "Pistol"],
    )
    return campaign


def test_a_default_sheet_has_derived_resources_and_the_starting_kit():
    sheet = Campaign("percentile").create_sheet("Edith", skills=["Persuade", "Latin"], **{"class": "Reporter"})
    assert sheet["hit_points"] == {"current": 10, "max": 10, "temporary": 0}
    assert sheet["resources"]["Sanity"] == {"current": 50, "max": 99}
    assert (sheet["skills"]["Persuade"], sheet["skills"]["Latin"], sheet["skills"]["Locks"]) == (70, 60, 5)
    assert (sheet["class"], sheet["inventory"], sheet["gold"]) == ("Reporter", {"Notebook": 1, "Flashlight": 1}, 50)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"abilities": {"Body": 91}}, "invalid_rating"),
        ({"abilities": {"Body": 90, "Will": 61}}, "budget_exceeded"),
        ({"abilities": {"Notice": 50}}, "unknown_rating"),
        ({"abilities": {"str": 50}}, "unknown_rating"),
        ({"skills": list("abcdefghi")}, "invalid_arguments"),
        ({"race": "Elf"}, "invalid_arguments"),
    ],
)
def test_an_illegal_sheet_is_rejected(arguments, code):
    expect_illegal_action(code, Campaign("percentile").create_sheet, "Edith", **arguments)


@pytest.mark.parametrize(
    ("difficulty", "expected_percentages"),
    [("regular", (1, 11, 18, 30, 39, 1)), ("hard", (1, 11, 18, 0, 65, 5)), ("extreme", (1, 11, 0, 0, 83, 5))],
)
def test_success_levels_at_rating_60_have_exact_probabilities(campaign, difficulty, expected_percentages):
    names = ("critical success", "extreme success", "hard success", "success", "failure", "fumble")
    expected = {name: Fraction(value, 100) for name, value in zip(names, expected_percentages, strict=True) if value}
    assert campaign.enumerate_outcomes(**NOTICE, options={"difficulty": difficulty}) == expected


@pytest.mark.parametrize(("bonus_dice", "expected"), [(1, Fraction(84, 100)), (-1, Fraction(36, 100))])
def test_an_extra_tens_die_has_the_exact_success_probability(campaign, bonus_dice, expected):
    """Every units digit has 6 successful tens digits out of 10, so the results are 1 - 0.4² and 0.6²."""
    outcomes = campaign.enumerate_outcomes(**NOTICE, options={"bonus_dice": bonus_dice})
    assert sum(value for name, value in outcomes.items() if "success" in name) == expected


@pytest.mark.parametrize(
    ("bonus_dice", "faces", "expected_total"),
    [(1, [74, 2], 24), (1, [74, 10], 4), (-1, [30, 10], 100), (1, [100, 3], 30), (5, [74, 9, 5], 54)],
)
def test_extra_tens_dice_share_the_units_digit(campaign, bonus_dice, faces, expected_total):
    result = campaign.resolve_action("check", faces, **NOTICE, options={"bonus_dice": bonus_dice})
    assert get_fact(result, "check")["total"] == expected_total


def test_a_check_reports_a_line_and_accepts_translated_and_unlisted_skills(campaign):
    lines = [
        campaign.resolve_action("check", [30], actor="Edith", skill=skill).lines[0].text for skill in ("察觉", "Juggle")
    ]
    assert lines == [
        "Edith rolls Notice 30 (rating 60): hard success.",
        "Edith rolls Juggle 30 (rating 20, unlisted skill): failure.",
    ]
    assert "hard" in expect_illegal_action("invalid_dc", campaign.resolve_action, "check", **NOTICE, dc=15).options


def test_a_failed_check_is_pushed_once_at_the_same_difficulty(campaign):
    campaign.resolve_action("check", [70], **NOTICE, options={"difficulty": "hard"})
    result = campaign.resolve_action("push", [31], actor="Edith")
    assert "comes true" in result.lines[-1].text
    for action_type in ("push", "spend"):
        expect_illegal_action("no_failed_check", campaign.resolve_action, action_type, actor="Edith")


@pytest.mark.parametrize(("face", "skill"), [(100, "Notice"), (10, "Notice"), (90, "Sanity"), (90, "Luck")])
def test_fumbles_successes_and_resource_rolls_cannot_be_pushed(campaign, face, skill):
    campaign.resolve_action("check", [70], **NOTICE)
    campaign.resolve_action("check", [face], actor="Edith", skill=skill)
    expect_illegal_action("no_failed_check", campaign.resolve_action, "push", actor="Edith")


def test_luck_pays_the_margin_of_failure(campaign):
    campaign.resolve_action("check", [73], **NOTICE)
    assert [(legal.label, legal.cost) for legal in campaign.list_legal_actions("Edith")] == [
        ("Push Notice", ""),
        ("Spend Luck", "13 Luck"),
    ]
    assert get_fact(campaign.resolve_action("spend", actor="Edith"), "check")["success"]
    assert campaign.get_resource("Edith", "Luck") == 37
    campaign.resolve_action("check", [98], **NOTICE)
    expect_illegal_action("insufficient_resource", campaign.resolve_action, "spend", actor="Edith")


@pytest.mark.parametrize(
    ("faces", "expected_sanity", "expected_conditions"), [([60], 59, []), ([61, 4], 56, []), ([61, 5], 55, ["shaken"])]
)
def test_a_sanity_save_costs_the_amount_of_its_outcome(campaign, faces, expected_sanity, expected_conditions):
    campaign.resolve_action("save", faces, actor="Edith", ability="sanity", amount="d6", options={"success_amount": 1})
    assert campaign.get_resource("Edith", "Sanity") == expected_sanity
    assert campaign.get_sheet("Edith")["conditions"] == expected_conditions


def test_sanity_conditions_penalize_skills_but_not_sanity_and_expire(campaign):
    campaign.resolve_action("damage", target="Edith", amount=31, damage_type="sanity")
    assert campaign.get_sheet("Edith")["conditions"] == ["shaken", "haunted"]
    assert get_fact(campaign.resolve_action("check", [15, 8], **NOTICE), "check")["total"] == 85
    assert get_fact(campaign.resolve_action("save", [29], actor="Edith", ability="Sanity"), "check")["success"]
    campaign.resolve_action("rest", kind="short")
    assert campaign.get_sheet("Edith")["conditions"] == ["haunted"]


@pytest.mark.parametrize(
    ("amounts", "faces", "expected"),
    [
        ([4], [], (6, "active", [])),
        ([5], [50], (5, "active", ["major wound"])),
        ([5], [51], (5, "active", ["major wound", "unconscious"])),
        ([4, 4, 4], [], (0, "stable", [])),
        ([4, 6], [], (0, "dying", ["major wound"])),
        ([10], [], (0, "dead", [])),
    ],
)
def test_wounds_depend_on_the_size_of_one_loss(campaign, amounts, faces, expected):
    campaign.resolve_batch(
        *({"type": "damage", "target": "Edith", "amount": amount} for amount in amounts), faces=faces
    )
    sheet = campaign.get_sheet("Edith")
    assert (sheet["hit_points"]["current"], sheet["status"], sheet["conditions"]) == expected


def test_a_dying_character_rolls_body_on_each_turn(campaign):
    campaign.start_encounter({"name": "Cultist"}, is_automatic=False)
    campaign.resolve_batch(*({"type": "damage", "target": "Edith", "amount": amount} for amount in (4, 6)))
    for face, expected_status in ((50, "dying"), (51, "dead")):
        campaign.resolve_batch({"type": "end_turn"}, {"type": "end_turn"}, faces=[face])
        assert campaign.get_sheet("Edith")["status"] == expected_status


@pytest.mark.parametrize(
    ("faces", "expected_winner"), [([50, 5], "Tom"), ([50, 25], "Edith"), ([61, 25], "Tom"), ([61, 26], None)]
)
def test_an_opposed_roll_compares_levels_then_ratings(campaign, faces, expected_winner):
    campaign.create_sheet("Tom", skills={"Sneak": 25})
    result = campaign.resolve_action("check", faces, **NOTICE, against="tom", options={"against_rating": "Sneak"})
    assert get_fact(result, "contest")["winner"] == expected_winner


@pytest.mark.parametrize(
    ("weapon", "faces", "expected_health"),
    [
        ("Knife", [51], 30),
        ("Knife", [50, 25], 30),
        ("Knife", [25, 25, 5], 27),
        ("Knife", [50, 26, 1], 30),
        ("Knife", [10, 90], 26),
        ("Pistol", [20, 9], 23),
    ],
)
def test_an_attack_must_beat_the_dodge_in_melee_and_armor_is_subtracted(campaign, weapon, faces, expected_health):
    campaign.start_encounter({"name": "monster"})
    campaign.resolve_action("attack", faces, target="Monster", weapon=weapon)
    assert campaign.get_resource("Monster", "Health") == expected_health


def test_a_custom_foe_plays_itself_and_its_numbers_are_private(campaign):
    ghoul = {"name": "Ghoul", "hit_points": 17, "abilities": {"Agility": 80}, "skills": {"Fight": 47}, "damage": "d4+1"}
    result = campaign.start_encounter(ghoul, faces=[41, 90, 2])
    assert campaign.get_resource("Edith", "Health") == 7
    assert "Ghoul rolls Fight 41 (rating 47): success." in result.to_json()["lines"]
    public_text = str(
        [item.to_json(is_public=True) for item in (result, campaign.resolve_action("damage", target="Ghoul", amount=1))]
    )
    assert "Ghoul loses 1 Health (wounded)." in public_text
    assert not any(number in public_text for number in ("41", "47", "17", "16"))


@pytest.mark.parametrize(
    ("monster", "code"),
    [
        ({"name": "Ghoul"}, "unknown_monster"),
        ({"name": "Ghoul", "hit_points": 5, "damage": "lots"}, "invalid_arguments"),
    ],
)
def test_an_invalid_foe_is_rejected(campaign, monster, code):
    expect_illegal_action(code, campaign.start_encounter, monster)


def test_trade_and_items_change_money_and_inventory(campaign):
    campaign.resolve_action("buy", actor="Edith", item="bandages", quantity=2)
    campaign.resolve_action("sell", actor="Edith", item="Pistol")
    campaign.resolve_action("damage", target="Edith", amount=3)
    campaign.resolve_action("use", actor="Edith", item="Bandages")
    sheet = campaign.get_sheet("Edith")
    assert (sheet["gold"], sheet["inventory"], sheet["hit_points"]["current"]) == (58, {"Knife": 1, "Bandages": 1}, 8)
    expect_illegal_action("insufficient_funds", campaign.resolve_action, "buy", actor="Edith", item="Rifle", quantity=2)
    expect_illegal_action(
        "insufficient_items", campaign.resolve_action, "sell", actor="Edith", item="Knife", quantity=2
    )


def test_an_update_clamps_hit_points_and_retains_other_resources(campaign):
    sheet = campaign.update_sheet("Edith", abilities={"Body": 30, "Will": 90}, override={"resources": {"luck": 7}})
    assert {name: value["current"] for name, value in sheet["resources"].items()} == {
        "Health": 6,
        "Sanity": 60,
        "Luck": 7,
    }


def test_references_and_rule_lookup(campaign):
    references = [campaign.resolve_reference("Edith", name) for name in ("WILL", "SANITY", "read people", "juggle")]
    assert references == ["60", "60", "1d100", None]
    assert campaign.ruleset.lookup_rule("pushed")[0].name == "Pushed rolls"
    assert "damage 3d6" in campaign.ruleset.lookup_rule("霰弹枪")[0].text
    assert campaign.ruleset.lookup_rule("fireball") == []
